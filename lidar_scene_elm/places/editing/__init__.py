"""The owner's edits, and what each does to the places."""
