"""The process that owns lldb, the link and the server, and outlives the command line."""
