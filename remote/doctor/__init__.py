"""Checking each link from this computer to a process on the device, by really using it."""
