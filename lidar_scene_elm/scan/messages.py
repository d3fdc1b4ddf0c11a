"""What the core takes in, free of ROS types."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.scan.se2 import SE2

_SLOWEST_SCAN = 0.5  # seconds


class Scan(NamedTuple):
    """A LaserScan. Beam i points at angle_min + i * angle_increment in the lidar's frame."""

    stamp: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: np.ndarray
    frame: str = ""
    time_increment: float = 0.0
    scan_time: float = 0.0

    @property
    def seconds(self) -> float:
        """From its first beam to its last, by the header; 0 if that says nothing sensible."""
        share = min(abs(self.angle_increment) * len(self.ranges) / math.tau, 1)
        seconds = abs(self.time_increment) * len(self.ranges) or self.scan_time * share
        return seconds if 0 < seconds <= _SLOWEST_SCAN else 0.0


class Odometry(NamedTuple):
    """The robot's pose in the odometry frame."""

    stamp: float
    x: float
    y: float
    yaw: float
    frame: str = "odom"
    link: StaticTransform | None = None  # the whole pose, with the frame that it is the pose of

    @classmethod
    def of(cls, stamp: float, link: StaticTransform) -> Odometry:
        return cls(stamp, *link.translation[:2], yaw_of(*link.rotation), link.parent, link)

    @property
    def pose(self) -> SE2:
        return SE2(complex(self.x, self.y), self.yaw)


class StaticTransform(NamedTuple):
    """The pose of `child` in `parent`. The rotation is a quaternion (x, y, z, w)."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]


Event = Scan | Odometry | StaticTransform


def yaw_of(x: float, y: float, z: float, w: float) -> float:
    """The heading of a quaternion, which need not be normalised."""
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def quaternion_of(yaw: float) -> tuple[float, float, float, float]:
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


def scan_of(message: Any) -> Scan:
    """Convert a LaserScan of rclpy or of rosbags."""
    return Scan(
        _stamp_of(message),
        message.angle_min,
        message.angle_increment,
        message.range_min,
        message.range_max,
        np.asarray(message.ranges, np.float32),
        message.header.frame_id,
        message.time_increment,
        message.scan_time,
    )


def odometry_of(message: Any) -> Odometry:
    """Convert an Odometry message of rclpy or of rosbags."""
    pose = message.pose.pose
    return Odometry.of(_stamp_of(message), _link_of(message, pose.position, pose.orientation))


def _stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def stamped_transforms(message: Any) -> list[tuple[float, StaticTransform]]:
    """Convert a TFMessage of rclpy or of rosbags."""
    return [
        (_stamp_of(each), _link_of(each, each.transform.translation, each.transform.rotation))
        for each in message.transforms
    ]


def _link_of(message: Any, shift: Any, turn: Any) -> StaticTransform:
    frames = message.header.frame_id, message.child_frame_id
    return StaticTransform(*frames, (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w))
