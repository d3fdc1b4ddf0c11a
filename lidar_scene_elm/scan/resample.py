"""A scan of any geometry, laid on the ring."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from lidar_scene_elm.base.errors import MAX_BEAMS, InputError
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE, between

MIN_FIELD_OF_VIEW = 140  # degrees; a narrower view misses a corridor's walls
_MAX_STEP = 10  # degrees; a larger one is taken for degrees in place of radians
_FARTHEST_LIDAR = 100.0  # metres
_LIMIT = 0.05  # metres; some drivers write range_max for "no return", and add noise to it
_ALL_ROUND = 345  # degrees; cheap lidars drop a few at the seam
# Beams exactly between two degrees are common, and must not change sides with rounding error.
_ROUNDING = 0.51
_EMPTY_RING = np.full(RING_SIZE, NO_RETURN, np.float32)


class BeamLayout:
    """Which beams feed which degree of the ring, for one scan geometry and mount."""

    def __init__(self, angle_min: float, increment: float, beams: int, mount: Mount) -> None:
        step = math.degrees(increment) * mount.handedness
        _check(angle_min, step, beams, mount)
        first = (math.degrees(mount.yaw + angle_min * mount.handedness) + 90) % RING_SIZE
        span = abs(step) * (beams - 1)
        start = first if step > 0 else first - span
        self.all_round = span + abs(step) >= _ALL_ROUND
        self.visible = self._visible(start, span, step)
        along = (np.arange(RING_SIZE) - first) * math.copysign(1, step) + _ROUNDING
        self.order = np.minimum(along % RING_SIZE / (span + 1), 1).astype(np.float32)

        self._sparse = abs(step) > 1.001
        if self._sparse:
            self._find_neighbours(first, step, beams)
        else:
            degrees = np.floor(first + _ROUNDING + step * np.arange(beams))
            self._degree_of_beam = degrees.astype(np.intp) % RING_SIZE

    def _visible(self, start: float, span: float, step: float) -> np.ndarray:
        reach = RING_SIZE if self.all_round else max(abs(step) / 2, _ROUNDING)
        return (np.arange(RING_SIZE) - start + reach) % RING_SIZE <= span + 2 * reach

    def _find_neighbours(self, first: float, step: float, beams: int) -> None:
        per_turn = RING_SIZE / abs(step)
        position = ((np.arange(RING_SIZE) - first) / step) % per_turn
        self._before = np.minimum(position.astype(np.intp), beams - 1)
        self._after = (self._before + 1) % beams
        at_seam = self._after == 0
        self._fraction = (position - self._before) / np.where(
            at_seam, max(per_turn - beams + 1, 1e-6), 1
        )

    def resample(self, ranges: np.ndarray) -> np.ndarray:
        """A dense scan gives each degree its nearest return, so that no thin jamb is lost."""
        if self._sparse:
            ring = between(ranges[self._before], ranges[self._after], self._fraction)
            return np.where(self.visible, np.minimum(ring, NO_RETURN), NO_RETURN).astype(np.float32)
        ring = _EMPTY_RING.copy()
        np.minimum.at(ring, self._degree_of_beam, ranges)
        return ring


_cached_layout = lru_cache(maxsize=8)(BeamLayout)


def resample(scan: Scan, mount: Mount, ignore_within: float) -> tuple[np.ndarray, BeamLayout]:
    """Return the scan as an uncleaned ring, or raise InputError if its geometry is unusable."""
    layout = _cached_layout(scan.angle_min, scan.angle_increment, len(scan.ranges), mount)
    ranges = np.asarray(scan.ranges, np.float32)
    returned = _returns_of(scan, ranges, ignore_within)
    return layout.resample(np.where(returned, ranges, _EMPTY_RING[0])), layout


def _returns_of(scan: Scan, ranges: np.ndarray, ignore_within: float) -> np.ndarray:
    """Which of these ranges of the scan are of a surface."""
    nearest, farthest = ignore_within, NO_RETURN / 2
    # Limits that make no sense, such as 0..0 from a driver that never set them, are not applied.
    if scan.range_min < scan.range_max and scan.range_max > nearest:
        nearest, farthest = max(nearest, scan.range_min), min(farthest, scan.range_max - _LIMIT)
    return (ranges >= min(nearest, farthest)) & (ranges < farthest)


def changed_ranges(
    before: np.ndarray, ring: np.ndarray, metres: float, among: np.ndarray | bool = True
) -> tuple[int, int]:
    """How many degrees differ by more than `metres`, of how many with a return in both."""
    both = (np.maximum(before, ring) < NO_RETURN) & among
    changed = both & (np.abs(ring - before) > metres)
    return int(np.count_nonzero(changed)), int(np.count_nonzero(both))


def in_millimetres(scan: Scan) -> bool:
    """Whether the ranges are far past any lidar's limit, and sensible as thousandths."""
    ranges = np.asarray(scan.ranges)
    values = ranges[(ranges > 0) & (ranges < 1000 * _FARTHEST_LIDAR)]
    limit = 2 * (scan.range_max if 0 < scan.range_max < _FARTHEST_LIDAR else _FARTHEST_LIDAR)
    if np.count_nonzero(values > limit) < 10:
        return False
    values = np.unique(values)  # a driver may write one large value for every lost beam
    return len(values) > 20 and bool(np.median(values) > limit)


def _check(angle_min: float, step: float, beams: int, mount: Mount) -> None:
    if beams > MAX_BEAMS:
        raise InputError(f"the scan has {beams} beams; the limit is {MAX_BEAMS}")
    if beams == 0:
        raise InputError("the scan has no beams")
    if not (abs(angle_min) < 100 and 0 < abs(step) <= _MAX_STEP):
        raise InputError("the scan's angle_min or angle_increment is unusable; are they radians?")
    if abs(step) * beams < MIN_FIELD_OF_VIEW:
        raise InputError(
            f"the field of view is too narrow: {abs(step) * beams:.0f} degrees, "
            f"where {MIN_FIELD_OF_VIEW} are needed"
        )
    if not mount.level:
        raise InputError("the static frames say that the lidar is tilted by more than 45 degrees")
