"""Raw messages as a node takes them. rclpy reads the rare encodings, and nothing is raised."""

from __future__ import annotations

import numpy as np
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan

from lidar_scene_elm.scan import cdr, messages
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform

_UNREADABLE = (*cdr.UNREADABLE, RuntimeError)


def read_scan(data: bytes) -> tuple[Scan, tuple[int, int]]:
    """The scan, and its exact stamp as seconds and nanoseconds. An unreadable one has no beams."""
    try:
        if data[:2] in cdr.ENCODINGS:
            return cdr.scan_in(data)
        message = deserialize_message(data, LaserScan)
        return messages.scan_of(message), (message.header.stamp.sec, message.header.stamp.nanosec)
    except _UNREADABLE:
        return Scan(0.0, 0.0, 0.0, 0.0, 0.0, np.empty(0, np.float32)), (0, 0)


def read_odometry(data: bytes) -> Odometry | None:
    """None if the message is unreadable."""
    try:
        if data[:2] in cdr.ENCODINGS:
            return cdr.odometry_in(data)
        return messages.odometry_of(deserialize_message(data, OdometryMessage))
    except _UNREADABLE:
        return None


def read_transforms(data: bytes, message_type: type) -> list[tuple[float, StaticTransform]]:
    """The links of a TFMessage, with their stamps; none if it is unreadable."""
    try:
        if data[:2] in cdr.XCDR1:
            return cdr.transforms_in(data)
        return messages.stamped_transforms(deserialize_message(data, message_type))
    except _UNREADABLE:
        return []
