"""Points seen over the last few metres, which fill what the lidar cannot see."""

from __future__ import annotations

import cmath
import math

import numpy as np

from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import FAR, degrees_of, points_of

_KEPT_METRES = 8  # of driving, after which drift has moved a point
MAX_POINTS = 1200  # each is moved at every scan
_METRES_PER_RADIAN = 0.25  # turning wears the odometry's accuracy too
_STORE_EVERY_METRES, _STORE_EVERY_RADIANS = 0.15, math.radians(10)  # closer scans add nothing
_SAME_SURFACE = 0.2  # metres behind a return, within which a point is that surface again
_CREEP_SPEED, _CREEP_TURN_RATE = 0.003, math.radians(0.3)  # per second: parked odometry drifts so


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
        self._pose: Rigid | None = None
        self._driven = 0.0
        self._shift_since_store, self._turn_since_store = 0j, 0.0

    def move_to(self, position: complex, heading: float, elapsed: float) -> None:
        """Carry the points along with the lidar's pose in the odometry frame."""
        pose = Rigid(position, heading)
        shift, turn = (self._pose or pose).step_to(pose)
        if abs(shift) > _CREEP_SPEED * elapsed or abs(turn) > _CREEP_TURN_RATE * elapsed:
            self._points -= shift
            self._points *= cmath.rect(1, -turn)
            self._driven += abs(shift) + _METRES_PER_RADIAN * abs(turn)
            self._shift_since_store += shift
            self._turn_since_store += turn
        self._pose = pose

    def carry(self, frames: Rigid) -> None:
        """The poses go on in another frame."""
        self._pose = self._pose and frames.then(self._pose)

    def complete(self, ring: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """Return the uncleaned `ring` with remembered ranges where it is not `visible`."""
        distances, degrees = np.abs(self._points), degrees_of(self._points)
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
        fresh = points_of(ring, ring < FAR)
        self._points = np.concatenate([self._points[keep], fresh])[-MAX_POINTS:]
        now = np.full(len(fresh), self._driven)
        self._stored_at = np.concatenate([self._stored_at[keep], now])[-MAX_POINTS:]
        self._shift_since_store, self._turn_since_store = 0j, 0.0
