"""Where the robot is and what it has seen: poses, motion, the remembered rear and the grid."""
