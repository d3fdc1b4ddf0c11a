"""Finding the robot on the map, its goals, and how fast it may go."""
