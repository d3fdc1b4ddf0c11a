"""All that the pipeline knows of where the robot is and what it has seen."""

from __future__ import annotations

import math

import numpy as np

from lidar_scene_elm.scan.blind import SLIT_DEGREES
from lidar_scene_elm.scan.clean import clean, observation_of
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.rigid import Rigid, wrapped
from lidar_scene_elm.scan.ring import FRONT_SIZE
from lidar_scene_elm.scan.sweep import Observation, Pose, Sweep, View
from lidar_scene_elm.world.grid import LocalGrid
from lidar_scene_elm.world.memory import ScanMemory
from lidar_scene_elm.world.motion import Motion
from lidar_scene_elm.world.plan import Plan
from lidar_scene_elm.world.poses import PoseSource

_MIN_REAR_DEGREES = 50  # with fewer, the front ELM is the better reader

# The grid is paid by the metre, not by the scan.
_UPDATE_METRES = 0.15  # between sweeps; closer ones hit the same cells
PLAN_METRES = 0.29  # between plans, so that every second sweep gives one
_METRES_PER_RADIAN = 0.4  # a turn shows a lidar with a blind side something new
_METRES_PER_SECOND = 0.12  # so that a robot which stands still notices a door being opened


class World:
    """For each sweep: `follow`, which is quick, then `observe` and `update_grid`."""

    def __init__(self, poses: PoseSource | None = None) -> None:
        self.poses = poses or PoseSource()
        self.motion: Motion | None = None
        self.restarted = False  # at the last sweep, so nothing that was seen before has a place
        self.memory, self.grid = ScanMemory(), GridUpdater()
        self.plan: Plan | None = None  # if the last sweep gave one
        self._unfollowed = 0.0  # seconds since the last pose
        self._in_the_grid = False

    def follow(self, sweep: Sweep) -> None:
        self._unfollowed += sweep.elapsed
        self.restarted, self.plan, self._in_the_grid = False, None, False
        if not (pose := sweep.pose):
            return
        if not (self.motion and self.motion.follow(sweep, pose, self._unfollowed)):
            self.motion, self.restarted = Motion(sweep, pose), True
            self.grid.clear()
        elif pose.changeover and pose.changeover.spoiled:
            self.grid.clear()
            self.memory.forget()
        elif pose.changeover:
            self.grid.carry(pose.changeover.frames)
            self.memory.carry(pose.changeover.frames)
        if self.restarted or self.motion.stuck:
            self.memory.forget()
        if not sweep.all_round or len(self.memory):
            self.memory.move_to(pose.position, pose.heading, self._unfollowed)
        self._unfollowed = 0.0

    def observe(self, sweep: Sweep) -> Observation:
        return observation_of(sweep, *self.completed(sweep))

    def completed(self, sweep: Sweep) -> tuple[np.ndarray, View]:
        """The ring, with remembered points where the lidar cannot see."""
        if sweep.problem:
            return sweep.ring, View.NONE
        if sweep.all_round:
            return sweep.ring, View.LIDAR
        ring, view = sweep.ring, View.FRONT
        if sweep.pose:
            ring = self.memory.complete(ring, sweep.visible)
            if np.count_nonzero(ring[FRONT_SIZE:] < NO_RETURN) >= _MIN_REAR_DEGREES:
                view = View.MEMORY
        if sweep.slits is not None:
            bridged = clean(np.where(sweep.slits, sweep.ring, ring), 2 * SLIT_DEGREES)
            ring = np.where(sweep.slits, bridged, ring)
        return ring, View.LIDAR if sweep.sees_both_sides else view

    def update_grid(self, sweep: Sweep) -> Plan | None:
        """Return a plan of the surroundings when one is due. A sweep counts once."""
        if not (sweep.pose and self.motion) or self.motion.stuck or self._in_the_grid:
            return None
        self._in_the_grid, self.plan = True, self.grid.add(sweep, sweep.pose)
        return self.plan


class GridUpdater:
    """Decides which sweeps go into the local grid, and when a plan is drawn of it."""

    def __init__(self, plan_metres: float = PLAN_METRES) -> None:
        self._plan_metres = plan_metres
        self.clear()

    def clear(self) -> None:
        self.grid = LocalGrid()
        self._updated_at: Pose | None = None
        self._seconds, self._since_plan = 0.0, math.inf

    def carry(self, frames: Rigid) -> None:
        if self._updated_at and frames != Rigid():
            self.grid.carry(frames)
            position, heading = frames.then(Rigid(*self._updated_at[:2]))
            self._updated_at = self._updated_at._replace(position=position, heading=heading)

    def add(self, sweep: Sweep, pose: Pose) -> Plan | None:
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
        self._since_plan += news
        if self._since_plan < self._plan_metres:
            return None
        self._since_plan = 0.0
        return self.grid.plan()
