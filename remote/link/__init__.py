"""The connections between dbgctl, lldb and lldb-server."""
