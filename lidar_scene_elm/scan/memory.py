"""Points seen over the last few metres, which fill what the lidar cannot see."""

from __future__ import annotations

import cmath
import math

import numpy as np

from lidar_scene_elm.scan.odometry import jumped, wrapped
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import DIRECTIONS, FAR, RING_SIZE

MAX_POINTS = 1200
_KEPT_METRES = 8.0
_METRES_PER_RADIAN = 0.25  # turning wears the odometry's accuracy too
_STORE_EVERY_METRES = 0.15
_STORE_EVERY_RADIANS = math.radians(10)
_SAME_SURFACE = 0.2
_CREEP_SPEED, _CREEP_TURN_RATE = 0.003, math.radians(0.3)
_UNEXPLAINED_SHARE = 0.6


class ScanMemory:
    """A bounded cloud of points, held as complex numbers in the lidar's present frame.

    Points age by the distance driven and not by the clock, so standing still forgets nothing.
    """

    def __init__(self) -> None:
        self.forget()

    def __len__(self) -> int:
        return len(self._points)

    def forget(self) -> None:
        self._points = np.empty(0, np.complex64)
        self._stored_at = np.empty(0, np.float64)
        self._ring_at_rest: np.ndarray | None = None  # the first since the odometry last moved
        self._pose: tuple[complex, float] | None = None
        self._driven = 0.0
        self._shift_since_store, self._turn_since_store = 0j, 0.0

    def move_to(self, position: complex, heading: float, elapsed: float) -> None:
        """Carry the points along with the lidar's pose in the odometry frame."""
        previous = self._pose or (position, heading)
        shift = (position - previous[0]) * cmath.rect(1, -previous[1])
        turn = wrapped(heading - previous[1])
        if jumped(abs(shift), turn, elapsed):
            self.forget()
        # Slower than this is a parked robot's odometry creeping.
        elif abs(shift) > _CREEP_SPEED * elapsed or abs(turn) > _CREEP_TURN_RATE * elapsed:
            self._points -= shift
            self._points *= cmath.rect(1, -turn)
            self._driven += abs(shift) + _METRES_PER_RADIAN * abs(turn)
            self._shift_since_store += shift
            self._turn_since_store += turn
            self._ring_at_rest = None
        self._pose = (position, heading)

    def complete(self, ring: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """Return the uncleaned `ring` with remembered ranges where it is not `visible`."""
        # Frozen odometry, or a robot that is being carried.
        if self._ring_at_rest is not None and changed_throughout(self._ring_at_rest, ring, visible):
            self.forget()
        if self._ring_at_rest is None:
            self._ring_at_rest = ring

        distances = np.abs(self._points)
        bearings = np.arctan2(self._points.imag, self._points.real)
        degrees = (bearings * (180 / math.pi) + 450.5).astype(np.intp) % RING_SIZE
        completed = ring.copy()
        np.minimum.at(completed, degrees, distances)
        np.copyto(completed, ring, where=visible)

        moved, turned = abs(self._shift_since_store), abs(self._turn_since_store)
        if moved >= _STORE_EVERY_METRES or turned >= _STORE_EVERY_RADIANS or not len(self):
            # What the lidar sees again is replaced, and what it sees through has walked away.
            seen_up_to = np.where(visible, ring + _SAME_SURFACE, 0)
            self._store(ring, keep=distances > seen_up_to[degrees])
        return completed

    def _store(self, ring: np.ndarray, keep: np.ndarray) -> None:
        keep &= self._stored_at > self._driven - _KEPT_METRES
        fresh = (ring * DIRECTIONS)[ring < FAR]
        self._points = np.concatenate([self._points[keep], fresh])[-MAX_POINTS:]
        now = np.full(len(fresh), self._driven)
        self._stored_at = np.concatenate([self._stored_at[keep], now])[-MAX_POINTS:]
        self._shift_since_store, self._turn_since_store = 0j, 0.0


def changed_throughout(before: np.ndarray, ring: np.ndarray, visible: np.ndarray) -> bool:
    """Whether more of a ring has changed than people who pass could explain."""
    both = visible & (ring < NO_RETURN) & (before < NO_RETURN)
    changed = both & (np.abs(ring - before) > _SAME_SURFACE)
    return bool(np.count_nonzero(changed) > _UNEXPLAINED_SHARE * np.count_nonzero(both))
