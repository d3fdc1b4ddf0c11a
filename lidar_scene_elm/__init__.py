"""Room, doorway or corridor, from a 2D lidar."""
