"""How well a model does, and what a report shows of it."""
