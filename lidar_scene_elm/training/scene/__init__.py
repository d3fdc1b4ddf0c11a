"""Fitting the scene ELMs."""
