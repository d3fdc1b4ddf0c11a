"""Fitting and teaching the place ELM."""
