"""`make bench`: dbgctl beside stock lldb, on one virtual phone in one run."""
