"""Lookups that dbgctl has lldb do, with no process, where LLVM's own tools are missing."""
