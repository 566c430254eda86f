"""Probes: breakpoints that record a call and go on."""
