"""Scenario files: read, checked and resolved into a plan."""
