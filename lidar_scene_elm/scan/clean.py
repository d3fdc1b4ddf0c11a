"""Repair of the degrees that have no return."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import FAR, RING_SIZE, between

MAX_DROPOUT = 8
"""A run of up to this many degrees without a return is a dropout; a longer one is open space."""

_NEAREST = 0.05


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
