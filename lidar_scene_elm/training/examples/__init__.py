"""Training scans: how they are stored, read back and held out."""
