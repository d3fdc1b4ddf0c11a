"""The ring: 360 ranges, one a degree, centred on the lidar, with bearings in the robot's frame.

Index 0 is right, 90 ahead, 180 left and 270 behind. Its halves are the two 181-vectors.
"""

from __future__ import annotations

import numpy as np

RING_SIZE = 360
FRONT_SIZE = 181
BEARINGS = np.radians(np.arange(RING_SIZE) - 90.0)
DIRECTIONS = np.exp(1j * BEARINGS).astype(np.complex64)

NO_RETURN = 1000.0
"""Stands for every spelling of "no return", and for bearings that the lidar does not see."""

FAR = 10.0
"""Cleaned ranges end here, in metres. The value itself means that no surface was found."""

MAX_DROPOUT = 8
"""A run of up to this many degrees without a return is a dropout; a longer one is open space."""

_NEAREST = 0.05  # metres; the features divide by ranges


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


def clean(ring: np.ndarray, max_dropout: int = MAX_DROPOUT) -> np.ndarray:
    """Return a ring of finite ranges up to FAR, with dropouts filled from their neighbours."""
    cleaned = np.minimum(ring, FAR)
    np.maximum(cleaned, _NEAREST, out=cleaned)
    missing = ring >= NO_RETURN
    holes = missing.nonzero()[0]
    if 0 < len(holes) < RING_SIZE:
        known = (~missing).nonzero()[0]
        slot = known.searchsorted(holes)
        before, after = known[slot - 1], known.take(slot, mode="wrap")
        width = (after - before - 1) % RING_SIZE + 1
        filled = between(cleaned[before], cleaned[after], (holes - before) % RING_SIZE / width)
        cleaned[holes] = np.where(width <= max_dropout + 1, filled, FAR)
    return cleaned
