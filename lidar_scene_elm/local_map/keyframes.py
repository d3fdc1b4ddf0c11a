"""Which sweeps go into the local grid, and when a plan is drawn of it."""

from __future__ import annotations

import math

import numpy as np

from lidar_scene_elm.local_map.grid import LocalGrid
from lidar_scene_elm.local_map.plan import Plan
from lidar_scene_elm.motion.motion import AT_REST
from lidar_scene_elm.scan.rigid import Rigid, wrapped
from lidar_scene_elm.scan.ring import FAR, points_of
from lidar_scene_elm.scan.sweep import Pose, Sweep

# The grid is paid by the metre, not by the scan.
_UPDATE_METRES = 0.15  # between sweeps; closer ones hit the same cells
PLAN_METRES = 0.29  # between plans, so that every second sweep gives one
_METRES_PER_RADIAN = 0.4  # a turn shows a lidar with a blind side something new
_METRES_PER_SECOND = 0.12  # so that a robot which stands still notices a door being opened

# A robot that stands hurries when a wall near it goes away, since that may be a door's leaf.
_HURRIED_UPDATES, _HURRIED_SECONDS = 14, 0.15  # enough to clear the wall and confirm a door
_LEAF_REACH, _LEAF_METRES, _FURTHER = 2.5, 0.45, 0.4  # from the lidar; its width; the new range
_LEAF_DEPTH = 0.2  # metres beside the wall's faces that a leaf may have filled


class Keyframes:
    def __init__(self, plan_metres: float = PLAN_METRES) -> None:
        self._plan_metres = plan_metres
        self.clear()

    def clear(self) -> None:
        self.grid = LocalGrid()
        self._updated_at: Pose | None = None
        self._seconds, self._since_plan = 0.0, math.inf
        self._ring, self._hurried, self._checked = Sweep(0).ring, 0, 0.0

    def carry(self, frames: Rigid) -> None:
        if self._updated_at and frames != Rigid():
            self.grid.carry(frames)
            position, heading = frames.then(self._updated_at.of_the_ring)
            self._updated_at = self._updated_at._replace(position=position, heading=heading)

    def reopen(self, jambs: tuple[complex, complex], depth: float) -> None:
        """Take a leaf out of the grid at once, or its door would seem to have gone."""
        span, reach = jambs[1] - jambs[0], depth / 2 + _LEAF_DEPTH
        through = np.arange(-reach, reach, 0.03) * 1j * span / abs(span)
        self.grid.clear(jambs[0] + np.add.outer(through, np.linspace(0.1, 0.9, 60) * span))

    def add(self, sweep: Sweep, pose: Pose) -> Plan | None:
        self._seconds += min(sweep.elapsed, 10)
        driven, news = 0.0, math.inf
        if self._updated_at:
            driven = abs(pose.position - self._updated_at.position)
            turned = 0 if sweep.all_round else abs(wrapped(pose.heading - self._updated_at.heading))
            news = max(driven + _METRES_PER_RADIAN * turned, _METRES_PER_SECOND * self._seconds)
            if self._hurries(sweep, pose, self._updated_at, is_due=news >= _UPDATE_METRES):
                news = max(news, _UPDATE_METRES)
        if news < _UPDATE_METRES:
            return None
        self.grid.add(sweep, pose, driven)
        self._updated_at, self._seconds = pose, 0.0
        self._ring, self._hurried, self._checked = sweep.ring, max(self._hurried - 1, 0), 0.0
        self._since_plan += news
        if self._since_plan < self._plan_metres:
            return None
        self._since_plan = 0.0
        return self.grid.plan()

    def _hurries(self, sweep: Sweep, pose: Pose, was: Pose, is_due: bool) -> bool:
        if self._seconds - self._checked < _HURRIED_SECONDS and not is_due:
            return False
        self._checked = self._seconds
        if not self._hurried and was.of_the_ring.step_to(pose.of_the_ring).size < AT_REST:
            gone = (
                (self._ring < _LEAF_REACH)
                & (sweep.ring > self._ring + _FURTHER)
                & (sweep.ring < FAR)
            )
            points = was.of_the_ring(points_of(self._ring, gone))
            if math.radians(self._ring[gone] @ self.grid.are_walls(points)) > _LEAF_METRES:
                self._hurried = _HURRIED_UPDATES
        return self._hurried > 0
