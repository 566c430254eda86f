"""Finding lldb, lldb-server and LLVM's tools on Linux, macOS and Windows."""
