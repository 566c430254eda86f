"""All that runs inside lldb. Standard library only, Python 3.9, relative imports."""
