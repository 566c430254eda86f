"""Doubles for the parts of Android that the virtual phone lacks. docs/support.md lists them."""
