"""Scans and odometry, read straight from their serialised (CDR) form.

rclpy would first build each as nested Python objects. That adds to every label's latency, and
odometry can come a hundred times a second.
"""

from __future__ import annotations

import struct

import numpy as np

from lidar_scene_elm.scan.messages import Odometry, Scan, yaw_of

_PREFIX = 4  # bytes that name the byte order; alignment counts from their end


def read_scan(data: bytes) -> tuple[Scan, tuple[int, int]]:
    """The scan, and its exact stamp as seconds and nanoseconds. A truncated one has no beams."""
    try:
        order, stamp, frame, at = _header(data)
        at = _aligned(at, 4)
        first, _, step, _, _, nearest, farthest, beams = struct.unpack_from(order + "7fI", data, at)
        ranges = np.frombuffer(data, order + "f4", beams, at + 32)
    except (struct.error, ValueError):
        return Scan(0.0, 0.0, 0.0, 0.0, 0.0, np.empty(0, np.float32)), (0, 0)
    return Scan(stamp[0] + stamp[1] * 1e-9, first, step, nearest, farthest, ranges, frame), stamp


def read_odometry(data: bytes) -> Odometry | None:
    """None if the message is truncated."""
    try:
        order, stamp, frame, at = _header(data)
        _child_frame, at = _text(data, order, at)
        x, y, _, *rotation = struct.unpack_from(order + "7d", data, _aligned(at, 8))
    except struct.error:
        return None
    return Odometry(stamp[0] + stamp[1] * 1e-9, x, y, yaw_of(*rotation), frame)


def _header(data: bytes) -> tuple[str, tuple[int, int], str, int]:
    order = "<" if data[1:2] == b"\x01" else ">"
    stamp = struct.unpack_from(order + "iI", data, _PREFIX)
    return order, stamp, *_text(data, order, _PREFIX + 8)


def _text(data: bytes, order: str, at: int) -> tuple[str, int]:
    start = _aligned(at, 4) + 4
    end = start + struct.unpack_from(order + "I", data, start - 4)[0]
    return data[start : end - 1].decode(errors="replace"), end  # it ends in a NUL


def _aligned(at: int, size: int) -> int:
    return at + (_PREFIX - at) % size
