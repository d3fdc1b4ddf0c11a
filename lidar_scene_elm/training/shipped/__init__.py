"""How the shipped model is made, from simulated buildings alone."""
