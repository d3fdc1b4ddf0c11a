"""What the nodes and commands that need ROS do where there is none."""

from __future__ import annotations

from importlib.util import find_spec

from lidar_scene_elm.base.errors import InputError


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise InputError("this needs rclpy: source your ROS 2 setup, or run `make venv`")
