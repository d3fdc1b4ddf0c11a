"""The nodes as processes on loopback, and a recording played to them."""
