"""ROS 2 nodes: parameters in, messages out. The only part that imports ROS."""
