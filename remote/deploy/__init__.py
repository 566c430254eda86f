"""What dbgctl puts on a device, and takes away again: lldb-server, programs, their files."""
