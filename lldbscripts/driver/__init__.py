"""Runs processes for the dbgctl command, from inside the lldb that it starts."""
