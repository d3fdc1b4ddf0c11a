"""Doors as objects: a local grid, its gaps, their features, and tracks. Needs numpy only."""
