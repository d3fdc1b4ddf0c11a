"""Scans, odometry and frames, read straight from their serialised (CDR) form.

rclpy would first build each as nested Python objects. That adds to every label's latency, and
odometry can come a hundred times a second.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan

from lidar_scene_elm.scan.messages import (
    Odometry,
    Scan,
    StaticTransform,
    odometry_of,
    scan_of,
    stamped_transforms,
)

_PREFIX = 4  # bytes that name the encoding; alignment counts from their end
_ENCODINGS = {  # the byte order, and the alignment of a float64
    b"\0\0": (">", 8),
    b"\0\1": ("<", 8),
    b"\0\6": (">", 4),  # plain XCDR2
    b"\0\7": ("<", 4),
}
_UNREADABLE = (struct.error, ValueError, RuntimeError)


def read_scan(data: bytes) -> tuple[Scan, tuple[int, int]]:
    """The scan, and its exact stamp as seconds and nanoseconds. An unreadable one has no beams."""
    try:
        if not (encoding := _ENCODINGS.get(data[:2])):
            message = deserialize_message(data, LaserScan)
            return scan_of(message), (message.header.stamp.sec, message.header.stamp.nanosec)
        order = encoding[0]
        stamp, frame, at = _header(data, order, _PREFIX)
        at = _aligned(at, 4)
        first, _, step, *times, nearest, farthest, beams = struct.unpack_from(
            order + "7fI", data, at
        )
        ranges = np.frombuffer(data, order + "f4", beams, at + 32)
    except _UNREADABLE:
        return Scan(0.0, 0.0, 0.0, 0.0, 0.0, np.empty(0, np.float32)), (0, 0)
    seconds = stamp[0] + stamp[1] * 1e-9
    return Scan(seconds, first, step, nearest, farthest, ranges, frame, *times), stamp


def read_odometry(data: bytes) -> Odometry | None:
    """None if the message is unreadable."""
    try:
        if not (encoding := _ENCODINGS.get(data[:2])):
            return odometry_of(deserialize_message(data, OdometryMessage))
        stamp, frame, child, pose, _ = _stamped_pose(data, *encoding, _PREFIX)
    except _UNREADABLE:
        return None
    return Odometry.of(stamp, StaticTransform(frame, child, pose[:3], pose[3:]))


def read_transforms(data: bytes, message_type: type) -> list[tuple[float, StaticTransform]]:
    """The links of a TFMessage, with their stamps; none if it is unreadable."""
    order, alignment = _ENCODINGS.get(data[:2], ("", 0))
    try:
        if alignment != 8:
            return stamped_transforms(deserialize_message(data, message_type))
        links, at = [], _PREFIX + 4
        for _ in range(struct.unpack_from(order + "I", data, _PREFIX)[0]):
            stamp, parent, child, pose, at = _stamped_pose(data, order, alignment, at)
            links.append((stamp, StaticTransform(parent, child, pose[:3], pose[3:])))
    except _UNREADABLE:
        return []
    return links


def _stamped_pose(
    data: bytes, order: str, alignment: int, at: int
) -> tuple[float, str, str, Any, int]:
    """Odometry and TransformStamped start alike: a header, a child frame and seven numbers."""
    stamp, frame, at = _header(data, order, at)
    child, at = _text(data, order, at)
    at = _aligned(at, alignment)
    return (
        stamp[0] + stamp[1] * 1e-9,
        frame,
        child,
        struct.unpack_from(order + "7d", data, at),
        at + 56,
    )


def _header(data: bytes, order: str, at: int) -> tuple[tuple[int, int], str, int]:
    return struct.unpack_from(order + "iI", data, at), *_text(data, order, at + 8)


def _text(data: bytes, order: str, at: int) -> tuple[str, int]:
    start = _aligned(at, 4) + 4
    end = start + struct.unpack_from(order + "I", data, start - 4)[0]
    return data[start : end - 1].decode(errors="replace"), end  # it ends in a NUL


def _aligned(at: int, size: int) -> int:
    return at + (_PREFIX - at) % size
