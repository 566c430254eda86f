"""Finding a process on a device, and an identity that may debug it."""
