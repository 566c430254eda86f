"""dbgctl at the lldb prompt: the `dbg` commands and the automatic dump."""
