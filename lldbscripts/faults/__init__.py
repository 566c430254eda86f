"""Telling a crash from a fault that the process survives."""
