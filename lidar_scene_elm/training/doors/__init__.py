"""Fitting and teaching the door ELM."""
