"""scene_speed_limit, and what it takes from a map."""
