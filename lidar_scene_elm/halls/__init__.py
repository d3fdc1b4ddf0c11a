"""Room or corridor, by the floor round the robot."""
