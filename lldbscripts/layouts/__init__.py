"""How the runtimes' objects lie in memory, with or without debug info.

Every reader checks what it finds, and returns None for what does not fit. None imports lldb.
"""
