"""Scans, odometry and frames, read straight from their serialised (CDR) form.

rclpy and rosbags would first build each as nested Python objects. That adds to every label's
latency, and odometry can come a hundred times a second. Bad bytes raise one of `UNREADABLE`.
"""

from __future__ import annotations

import struct

import numpy as np

from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform

UNREADABLE = (struct.error, ValueError, KeyError)
_PREFIX = 4  # bytes that name the encoding; alignment counts from their end
XCDR1 = {b"\0\0": (">", 8), b"\0\1": ("<", 8)}  # the byte order, and the alignment of a float64
ENCODINGS = XCDR1 | {b"\0\6": (">", 4), b"\0\7": ("<", 4)}  # and plain XCDR2


def scan_in(data: bytes) -> tuple[Scan, tuple[int, int]]:
    """The scan, and its exact stamp as seconds and nanoseconds."""
    order = ENCODINGS[data[:2]][0]
    stamp, frame, at = _header(data, order, _PREFIX)
    at = _aligned(at, 4)
    first, _, step, *times, nearest, farthest, beams = struct.unpack_from(order + "7fI", data, at)
    ranges = np.frombuffer(data, order + "f4", beams, at + 32)
    seconds = stamp[0] + stamp[1] * 1e-9
    return Scan(seconds, first, step, nearest, farthest, ranges, frame, *times), stamp


def odometry_in(data: bytes) -> Odometry:
    return Odometry.of(*_stamped_pose(data, _PREFIX)[:2])


def transforms_in(data: bytes) -> list[tuple[float, StaticTransform]]:
    """The links of a TFMessage in XCDR1, with their stamps."""
    links, at = [], _PREFIX + 4
    for _ in range(struct.unpack_from(XCDR1[data[:2]][0] + "I", data, _PREFIX)[0]):
        stamp, link, at = _stamped_pose(data, at)
        links.append((stamp, link))
    return links


def _stamped_pose(data: bytes, at: int) -> tuple[float, StaticTransform, int]:
    """Odometry and TransformStamped start alike: a header, a child frame and seven numbers."""
    order, alignment = ENCODINGS[data[:2]]
    stamp, frame, at = _header(data, order, at)
    child, at = _text(data, order, at)
    pose = struct.unpack_from(order + "7d", data, at := _aligned(at, alignment))
    return stamp[0] + stamp[1] * 1e-9, StaticTransform(frame, child, pose[:3], pose[3:]), at + 56


def _header(data: bytes, order: str, at: int) -> tuple[tuple[int, int], str, int]:
    return struct.unpack_from(order + "iI", data, at), *_text(data, order, at + 8)


def _text(data: bytes, order: str, at: int) -> tuple[str, int]:
    start = _aligned(at, 4) + 4
    end = start + struct.unpack_from(order + "I", data, start - 4)[0]
    return data[start : end - 1].decode(errors="replace"), end  # it ends in a NUL


def _aligned(at: int, size: int) -> int:
    return at + (_PREFIX - at) % size
