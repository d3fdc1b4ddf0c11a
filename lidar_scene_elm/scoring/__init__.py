"""A model's answers beside the truth."""
