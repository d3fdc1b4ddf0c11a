"""A lidar that dips towards the floor, which then seems to be a wall that moves along with it."""

from __future__ import annotations

import cmath
import math
from collections import deque

import numpy as np

from lidar_scene_elm.scan.ring import DIRECTIONS, NO_RETURN
from lidar_scene_elm.scan.se2 import SE2

_APART = 0.3  # metres and radians together, between the scans that are kept
_KEPT, _FEWEST, _PER_CHECK = 120, 20, 5  # scans
_LEAST_SPREAD = 0.12  # of their headings; until the robot turns, a wall beside it moves along too
_FARTHEST = 7.0  # metres to the floor
_NOISE, _SHARE = 0.07, 0.015  # metres, and of the range, within which a return is the floor's
_LEAST_HITS, _LEAST_DEGREES = 4, 25  # that end there at one bearing; and such bearings
_MOST_BEYOND = 0.002  # of the returns at those bearings


class Tilt:
    """The floor is a straight line round the lidar, where many beams end and none passes."""

    def __init__(self) -> None:
        self._rings: deque[np.ndarray] = deque(maxlen=_KEPT)
        self._headings: deque[complex] = deque(maxlen=_KEPT)
        self._last, self._count = SE2(math.inf), 0
        self._floor: np.ndarray | None = None  # metres at each degree, less the noise
        self.doubt = ""

    def levelled(self, ring: np.ndarray) -> np.ndarray:
        """Without the returns from the floor."""
        return (
            ring
            if self._floor is None
            else np.where(ring < self._floor, ring, np.float32(NO_RETURN))
        )

    def learn(self, ring: np.ndarray, pose: SE2) -> bool:
        """From a ring that is not levelled. True if a tilt has just been found."""
        if abs(pose.xy - self._last.xy) + abs(pose.yaw - self._last.yaw) < _APART:
            return False
        self._last, self._count = pose, self._count + 1
        self._rings.append(ring)
        self._headings.append(cmath.rect(1, 2 * pose.yaw))
        if self._count % _PER_CHECK or self._count < _FEWEST:
            return False
        if self._floor is not None:
            if _passes(np.array(self._rings)[-_FEWEST:], self._floor):  # someone has mended it
                self._floor, self.doubt = None, ""
            return False
        has_turned = abs(sum(self._headings)) < (1 - _LEAST_SPREAD) * len(self._headings)
        if has_turned and (dip := _dip(np.array(self._rings))):
            self._floor = _ranges_of(dip) * (1 - _SHARE) - _NOISE
            self.doubt = (
                f"the lidar is tilted, and sees the floor {1 / abs(dip):.1f} m away at "
                f"{round(math.degrees(cmath.phase(dip)))}° from ahead: level it"
            )
        return self._floor is not None


def _dip(rings: np.ndarray) -> complex:
    """Towards the floor's nearest point, and one over its distance; 0 if there is none."""
    returns = np.where(rings < NO_RETURN, rings, 0)
    farthest = returns.max(axis=0)
    hits = np.count_nonzero(returns > farthest * (1 - _SHARE) - _NOISE, axis=0)
    bounded = (hits >= _LEAST_HITS) & (farthest > 0) & (farthest < _FARTHEST)
    for tolerance in (0.2, 0.05, 0.025):  # of the range; each round leaves out what is off the line
        if np.count_nonzero(bounded) < _LEAST_DEGREES:
            return 0j
        beams = np.column_stack([DIRECTIONS.real, DIRECTIONS.imag]) * farthest[:, None]
        line = np.linalg.lstsq(beams[bounded], np.ones(np.count_nonzero(bounded)), rcond=None)[0]
        bounded &= np.abs(beams @ line - 1) < tolerance
    dip = complex(*line) * (1 + _SHARE)  # the farthest returns lie beyond it by their noise
    is_floor = np.count_nonzero(bounded) >= _LEAST_DEGREES and not _passes(rings, _ranges_of(dip))
    return dip if is_floor else 0j


def _ranges_of(dip: complex) -> np.ndarray:
    return np.asarray(1 / np.maximum((DIRECTIONS * dip.conjugate()).real, 1 / NO_RETURN))


def _passes(rings: np.ndarray, floor: np.ndarray) -> bool:
    rings, floor = rings[:, floor < _FARTHEST], floor[floor < _FARTHEST]
    beyond = (rings > floor * (1 + 5 * _SHARE) + 3 * _NOISE) & (rings < NO_RETURN)
    return bool(np.count_nonzero(beyond) > _MOST_BEYOND * rings.size)
