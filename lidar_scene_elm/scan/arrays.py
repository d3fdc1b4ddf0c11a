"""Rows of ranges from a user's array, as scans."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.ring import FRONT_SIZE

ROW_SECONDS = 3600.0
"""Between the stamps of rows, which may be in any order, so that nothing joins them."""

_FINEST_STEP = math.radians(0.05)


def scans_of(ranges: ArrayLike, angles: ArrayLike | None) -> list[Scan]:
    """`angles` are radians from straight ahead, left positive, in any order."""
    try:
        rows = np.clip(np.array(ranges, float, ndmin=2), -1e9, 1e9).astype(np.float32)
        bearings = np.radians(np.arange(-90, 91)) if angles is None else np.asarray(angles, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"ranges and angles must be arrays of numbers: {error}") from error
    if rows.ndim != 2 or rows.shape[1:] != bearings.shape or len(bearings) < 2:
        raise InputError(
            f"ranges of the shape {rows.shape} do not fit {bearings.size} angles; give a row for "
            f"each scan, with {FRONT_SIZE} ranges from right to left or with each beam's angle"
        )
    if not np.abs(bearings).max() < 1.01 * math.tau:
        raise InputError("angles must be finite radians; np.radians converts degrees")
    first, step, beams = _evenly_spaced(bearings)
    rows = np.where(beams >= 0, rows[:, beams], np.float32(np.nan))
    return [Scan(n * ROW_SECONDS, first, step, 0.0, math.inf, row) for n, row in enumerate(rows)]


def _evenly_spaced(angles: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The first angle, the step, and the nearest beam to each step, or -1 for none."""
    steps = np.diff(angles)
    if steps[0] and np.ptp(steps) < 0.01 * abs(steps[0]):
        return float(angles[0]), float(steps.mean()), np.arange(len(angles))
    around = np.sort(angles % math.tau)
    gaps = np.diff(around, prepend=around[-1] - math.tau)
    first, step = around[gaps.argmax()], max(float(np.median(gaps)), _FINEST_STEP)
    offsets = (angles % math.tau - first) % math.tau
    order, wanted = offsets.argsort(), np.arange(0, offsets.max() + step / 2, step)
    beams = order[np.interp(wanted, offsets[order], np.arange(len(order))).round().astype(int)]
    return float(first), step, np.where(abs(offsets[beams] - wanted) < 2 * step, beams, -1)
