"""Repair of the degrees that have no return."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import FAR, RING_SIZE, between, front_of
from lidar_scene_elm.scan.sweep import Observation, Sweep, View

MAX_DROPOUT = 8
"""A run of up to this many degrees without a return is a dropout; a longer one is open space."""

_NEAREST = 0.05  # metres; the features divide by ranges
_NOTHING = np.full(RING_SIZE, FAR, np.float32)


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


def observation_of(sweep: Sweep, ring: np.ndarray, view: View) -> Observation:
    """`ring` is the sweep's, with what memory could add to it."""
    pose = sweep.pose
    observation = Observation(
        _NOTHING if sweep.problem else clean(ring),
        front_of(sweep.ring),
        view,
        sweep.elapsed,
        sweep.valid_share,
        sweep.mount,
        pose.position if pose else None,
        pose.robot.frame if pose else "",
        sweep.problem,
    )
    observation.sweep = sweep
    return observation
