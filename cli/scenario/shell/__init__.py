"""A device command line as a scenario."""
