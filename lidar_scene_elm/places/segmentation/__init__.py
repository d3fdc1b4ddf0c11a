"""Cutting a map into places and doors."""
