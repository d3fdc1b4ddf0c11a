"""Which sweeps go into the local grid, and when a look at it is due."""

from __future__ import annotations

import math

import numpy as np

from lidar_scene_elm.local_map.grid import LocalGrid
from lidar_scene_elm.local_map.window import Window, window_of
from lidar_scene_elm.motion.motion import AT_REST
from lidar_scene_elm.scan.rigid import Rigid, wrapped
from lidar_scene_elm.scan.ring import FAR, points_of
from lidar_scene_elm.scan.sweep import Sweep

# The grid is paid by the metre, not by the scan.
_UPDATE_METRES = 0.15  # between sweeps; closer ones hit the same cells
_METRES_PER_RADIAN = 0.4  # a turn shows a lidar with a blind side something new
_METRES_PER_SECOND = 0.12  # so that a robot which stands still notices a door being opened
_NEAR, _CHANGED_CELLS = 2.5, 30  # metres; so many cells there that are new make a look worth while

# A robot that stands hurries when a wall near it goes away, since that may be a door's leaf.
_HURRIED_UPDATES, _HURRIED_SECONDS = 14, 0.15  # enough to clear the wall and confirm a door
_LEAF_REACH, _LEAF_METRES, _FURTHER = 2.5, 0.45, 0.4  # from the lidar; its width; the new range
_LEAF_DEPTH = 0.2  # metres beside the wall's faces that a leaf may have filled

# A lift moves a robot while its poses and its scans stand still.
_RIDE_SECONDS, _OUT_OF_THE_LIFT = 3.0, 2.5  # of standing; metres after that


class Keyframes:
    """The grid's frame follows the scans' matches, so drifting odometry does not smear it."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.grid, self.onto_the_grid = LocalGrid(), Rigid()  # from the frame of the poses
        self._updated_at: Rigid | None = None
        self._seconds, self._since_a_look = 0.0, math.inf
        self._looked: tuple[complex, np.ndarray] | None = None  # from where, and at what floor
        self._ring, self._hurried, self._checked = Sweep(0).ring, 0, 0.0
        self._standing, self._since_a_ride, self._doubts = 0.0, math.inf, 0

    @property
    def is_elsewhere(self) -> bool:
        """Whether the robot has stood, and then found other walls than it had seen."""
        return self._doubts > 1

    def window(self, lidar: complex) -> Window:
        """Both are in the frame of the poses."""
        levels, pose = window_of(self.grid.evidence, self.grid.origin, self.onto_the_grid(lidar))
        return Window(levels, self.onto_the_grid.inverse().then(pose))

    def reopen(self, jambs: tuple[complex, complex], depth: float) -> None:
        """Take a leaf out of the grid at once, or its door would seem to have gone."""
        if not self._updated_at:
            return
        span, reach = jambs[1] - jambs[0], depth / 2 + _LEAF_DEPTH
        through = np.arange(-reach, reach, 0.03) * 1j * span / abs(span)
        leaf = jambs[0] + np.add.outer(through, np.linspace(0.1, 0.9, 60) * span)
        self.grid.clear(self.onto_the_grid(leaf))

    def add(self, sweep: Sweep, lidar: Rigid, look_metres: float) -> bool:
        """True if a look is due: after so many metres, or as long a wait in which it changed."""
        self._seconds += min(sweep.elapsed, 10)
        pose, driven, news = self.onto_the_grid.then(lidar), 0.0, math.inf
        if was := self._updated_at:
            driven = abs(pose.shift - was.shift)
            turned = 0 if sweep.all_round else abs(wrapped(pose.turn - was.turn))
            news = max(driven + _METRES_PER_RADIAN * turned, _METRES_PER_SECOND * self._seconds)
            if self._hurries(sweep, pose, was, is_due=news >= _UPDATE_METRES):
                news = max(news, _UPDATE_METRES)
        if news < _UPDATE_METRES:
            return False
        if was:  # until its first sweep, the grid is not even round the lidar
            self._watch_for_a_ride(sweep, pose, driven)
        self.grid.add(sweep.ring, pose, driven)
        self._updated_at, self._seconds = pose, 0.0
        self._ring, self._hurried, self._checked = sweep.ring, max(self._hurried - 1, 0), 0.0
        self._since_a_look += news
        if self._since_a_look < look_metres or self._shows_nothing_new(pose.shift):
            return False
        self._since_a_look, self._looked = 0.0, (pose.shift, self._floor_round(pose.shift))
        return True

    def _watch_for_a_ride(self, sweep: Sweep, pose: Rigid, driven: float) -> None:
        self._standing = (self._standing + self._seconds) * (driven < AT_REST)
        self._since_a_ride = 0.0 if self._standing > _RIDE_SECONDS else self._since_a_ride + driven
        may_have_ridden = self._since_a_ride < _OUT_OF_THE_LIFT and driven < 1
        differs = may_have_ridden and self.grid.contradicts(sweep.ring, pose)
        self._doubts = (self._doubts + 1) * differs

    def _shows_nothing_new(self, lidar: complex) -> bool:
        if not self._looked or self._hurried or abs(lidar - self._looked[0]) > _UPDATE_METRES:
            return False
        was, floor = self._looked
        return bool(np.count_nonzero(self._floor_round(was) != floor) < _CHANGED_CELLS)

    def _floor_round(self, lidar: complex) -> np.ndarray:
        return np.asarray(self.grid.around(lidar, _NEAR) < 0)

    def _hurries(self, sweep: Sweep, pose: Rigid, was: Rigid, is_due: bool) -> bool:
        if self._seconds - self._checked < _HURRIED_SECONDS and not is_due:
            return False
        self._checked = self._seconds
        if not self._hurried and was.step_to(pose).size < AT_REST:
            ring = sweep.ring
            gone = (self._ring < _LEAF_REACH) & (ring > self._ring + _FURTHER) & (ring < FAR)
            points = was(points_of(self._ring, gone))
            if math.radians(self._ring[gone] @ self.grid.are_walls(points)) > _LEAF_METRES:
                self._hurried = _HURRIED_UPDATES
        return self._hurried > 0
