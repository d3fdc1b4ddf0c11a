"""Where the lidar is: odometry, scan matching, and which of them to believe."""
