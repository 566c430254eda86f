"""The dbgctl command: its options, scenario files and output."""
