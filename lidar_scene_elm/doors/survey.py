"""When the local grid is updated and searched for gaps: by the metre driven, not by the scan."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.doors.features import GapFrames, gap_features
from lidar_scene_elm.doors.gaps import find_gaps
from lidar_scene_elm.doors.grid import LocalGrid
from lidar_scene_elm.scan.odometry import wrapped
from lidar_scene_elm.scan.sweep import Pose, Sweep

REACH = 2.5
"""Metres round the lidar in which gaps are judged."""

_UPDATE_METRES, _LOOK_METRES = 0.15, 0.29
_METRES_PER_RADIAN = 0.4  # a turn shows a lidar with a blind side something new
_METRES_PER_SECOND = 0.12  # so that a robot which stands still notices a door being opened
_MOST_GAPS = 12


class Look(NamedTuple):
    """The gaps round the lidar at one moment."""

    features: np.ndarray
    frames: GapFrames
    reach: float  # metres within which no gap was left out


class Survey:
    def __init__(self, look_metres: float = _LOOK_METRES) -> None:
        self.grid, self._look_metres = LocalGrid(), look_metres
        self._updated_at: Pose | None = None
        self._seconds = 0.0
        self._since_look = math.inf

    def add(self, sweep: Sweep, pose: Pose) -> Look | None:
        """Take a sweep if it is due, and return the gaps if a look is due too."""
        self._seconds += min(sweep.elapsed, 10)
        driven, news = 0.0, math.inf
        if self._updated_at:
            driven = abs(pose.position - self._updated_at.position)
            turned = 0 if sweep.all_round else abs(wrapped(pose.heading - self._updated_at.heading))
            news = max(driven + _METRES_PER_RADIAN * turned, _METRES_PER_SECOND * self._seconds)
        if news < _UPDATE_METRES:
            return None
        self.grid.add(sweep, pose, driven)
        self._updated_at, self._seconds = pose, 0.0
        self._since_look += news
        if self._since_look < self._look_metres:
            return None
        self._since_look = 0.0
        plan = self.grid.plan()
        ends = find_gaps(plan, pose.position, REACH)
        distances = np.abs((ends[:, 0] + ends[:, 1]) / 2 - pose.position)
        nearest = distances.argsort()[:_MOST_GAPS]
        reach = distances[nearest[-1]] if len(ends) > _MOST_GAPS else REACH
        return Look(*gap_features(plan, ends[nearest], pose.position), reach)
