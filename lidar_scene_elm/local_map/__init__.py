"""What the lidar has seen over the last metres of driving."""
