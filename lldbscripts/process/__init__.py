"""The stopped process, read through lldb, and its memory map."""
