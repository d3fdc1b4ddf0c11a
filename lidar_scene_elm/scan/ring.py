"""The ring: 360 ranges, one a degree, centred on the lidar, with bearings in the robot's frame.

Index 0 is right, 90 ahead, 180 left and 270 behind. Its halves are the two 181-vectors.
"""

from __future__ import annotations

import numpy as np

RING_SIZE = 360
FRONT_SIZE = 181
BEARINGS = np.radians(np.arange(RING_SIZE) - 90.0)
DIRECTIONS = np.exp(1j * BEARINGS).astype(np.complex64)

FAR = 10.0
"""Cleaned ranges end here, in metres. The value itself means that no surface was found."""


def front_of(ring: np.ndarray) -> np.ndarray:
    """Right, through ahead, to left."""
    return ring[..., :FRONT_SIZE]


def degrees_of(points: np.ndarray) -> np.ndarray:
    """The index of each point's bearing."""
    return (np.arctan2(points.imag, points.real) * (180 / np.pi) + 450.5).astype(
        np.intp
    ) % RING_SIZE


def points_of(ring: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Round the lidar, for the degrees that are marked."""
    return np.asarray((ring * DIRECTIONS)[chosen])


def between(before: np.ndarray, after: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    """Ranges part of the way from one beam to another.

    Two ranges on one surface are blended. Across a jump the nearer beam in angle is copied,
    because a blend would be a surface that is not there.
    """
    step = after - before
    one_surface = np.abs(step) < 0.2 * np.minimum(before, after)
    return before + step * np.where(one_surface, fraction, fraction > 0.501)
