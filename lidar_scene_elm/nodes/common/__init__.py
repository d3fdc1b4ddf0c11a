"""What several nodes need of ROS: its runtime, parameters, TF, diagnostics and markers."""
