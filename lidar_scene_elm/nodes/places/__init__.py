"""scene_places, with its markers and its work on the live map."""
