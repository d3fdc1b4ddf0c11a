"""Points seen over the last few metres, which fill what the lidar cannot see."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.scan.ring import FAR, degrees_of, points_of
from lidar_scene_elm.scan.se2 import SE2

_KEPT_METRES = 8  # of driving, after which drift has moved a point
MAX_POINTS = 1200  # each is moved at every scan
_METRES_PER_RADIAN = 0.25  # turning wears the poses' accuracy too
_STORE_EVERY = 0.17  # metres and radians together; closer scans add nothing
_SAME_SURFACE = 0.2  # metres behind a return, within which a point is that surface again


class ScanMemory:
    """Points age by the distance driven and not by the clock, so standing forgets nothing."""

    def __init__(self) -> None:
        self.points = np.empty(0, np.complex64)  # in the frame of the last scan that was stored
        self._ages = np.empty(0, np.float32)  # metres
        self._pose: SE2 | None = None

    def complete(self, ring: np.ndarray, visible: np.ndarray, pose: SE2) -> np.ndarray:
        """Return the uncleaned `ring` with remembered ranges where it is not `visible`."""
        back = pose.between(self._pose or pose)
        points = back(self.points)
        distances, degrees = np.abs(points), degrees_of(points)
        completed = ring.copy()
        np.minimum.at(completed, degrees, distances)
        np.copyto(completed, ring, where=visible)

        if back.size >= _STORE_EVERY or not self._pose:
            ages = self._ages + abs(back.xy) + _METRES_PER_RADIAN * abs(back.yaw)
            # What the lidar sees again is replaced, and what it sees through has walked away.
            is_hidden = distances > np.where(visible, ring + _SAME_SURFACE, 0)[degrees]
            kept, fresh = is_hidden & (ages < _KEPT_METRES), points_of(ring, ring < FAR)
            self.points = np.concatenate([points[kept], fresh])[-MAX_POINTS:]
            ages = np.concatenate([ages[kept], np.zeros(len(fresh), np.float32)])
            self._ages = ages[-MAX_POINTS:]
            self._pose = pose
        return completed
