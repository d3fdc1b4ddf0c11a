"""Bags, label files and scan tables."""
