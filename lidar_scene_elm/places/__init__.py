"""Named places and their doors, from a map. Free of ROS."""
