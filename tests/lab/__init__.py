"""The test lab: the virtual phone, the real runtimes, and the fixtures that hand them out."""
