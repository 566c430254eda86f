"""Turning a stopped process into plain data."""
