"""From recordings to models and scores."""
