"""Running the nodes as processes and playing recordings to them, on loopback only."""
