"""What a stopped process shows about an address or a fault. It is read, never run."""
