"""The steps of a scan as objects of their own, as programs of earlier releases drive them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from lidar_scene_elm.doors import tracking
from lidar_scene_elm.doors.judge import NearbyGaps, nearby_gaps
from lidar_scene_elm.doors.schedule import SceneSchedule
from lidar_scene_elm.learn.model import Head
from lidar_scene_elm.scan.blind import AUTO
from lidar_scene_elm.scan.clean import observation_of
from lidar_scene_elm.scan.lidars import Lidars
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.rigid import wrapped
from lidar_scene_elm.scan.sweep import Observation, Pose, Sweep, View
from lidar_scene_elm.world import memory
from lidar_scene_elm.world.grid_updater import PLAN_METRES, GridUpdater
from lidar_scene_elm.world.motion import changed_throughout, jumped
from lidar_scene_elm.world.odometry import OdometryBuffer
from lidar_scene_elm.world.poses import PoseSource
from lidar_scene_elm.world.world import World

Pace, Look = SceneSchedule, NearbyGaps


class Observer:
    def __init__(
        self,
        settings: MountSettings | None = None,
        convert: Callable[[np.ndarray], np.ndarray] | None = None,
        blind_bearings: str = AUTO,
    ) -> None:
        self._lidars = Lidars(settings or MountSettings(), convert, blind_bearings)
        self._world = World()

    @classmethod
    def sharing(cls, lidars: Lidars, poses: PoseSource | None = None) -> Observer:
        """Its world is its own, since it may run ahead of the pipeline that gets its results."""
        observer = cls()
        observer._lidars, observer._world = lidars, World(poses)
        return observer

    @property
    def odometry(self) -> OdometryBuffer:
        return self._world.poses.odometry

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self.odometry.add(self._lidars.mounts.of_the_base(event))
        else:
            self._lidars.mounts.add(event)

    def observe(self, scan: Scan) -> Observation:
        sweep = self.resample(scan)
        observation = self.clean(sweep, *self.remember(sweep))
        self.learn()
        return observation

    def resample(self, scan: Scan) -> Sweep:
        sweep = self._world.poses.located(self._lidars.sweep(scan, self.odometry.paired))
        self._world.poses.check(sweep)
        return sweep

    def remember(self, sweep: Sweep) -> tuple[np.ndarray, View]:
        self._world.follow(sweep)
        return self._world.completed(sweep)

    clean = staticmethod(observation_of)

    def learn(self) -> None:
        if self._lidars.learn():
            self._world.memory.forget()

    def blind_bearings(self) -> str:
        return self._lidars.blind_bearings()

    def doubts(self) -> list[str]:
        return self._lidars.doubts() + self._world.poses.doubts()


class ScanMemory(memory.ScanMemory):
    """It notices jumps and frozen odometry by itself."""

    def forget(self) -> None:
        super().forget()
        self._rest: tuple[float, np.ndarray] | None = None

    def move_to(self, position: complex, heading: float, elapsed: float) -> None:
        was, faced = self._pose or (position, heading)
        if jumped(abs(position - was), wrapped(heading - faced), elapsed):
            self.forget()
        super().move_to(position, heading, elapsed)

    def complete(self, ring: np.ndarray, visible: np.ndarray) -> np.ndarray:
        driven, before = self._rest or (math.nan, ring)
        if driven == self._driven and changed_throughout(before, ring, visible):
            self.forget()
        if not self._rest or driven != self._driven:
            self._rest = (self._driven, ring)
        return super().complete(ring, visible)


class Survey:
    def __init__(self, look_metres: float = PLAN_METRES) -> None:
        self._updater = GridUpdater(look_metres)
        self.grid = self._updater.grid

    def add(self, sweep: Sweep, pose: Pose) -> NearbyGaps | None:
        plan = self._updater.add(sweep, pose)
        return nearby_gaps(plan, pose.position) if plan else None


class DoorTracker(tracking.DoorTracker):
    """It keeps a world of its own."""

    def __init__(self, elm: Head) -> None:
        super().__init__(elm, World())

    def follow(self, sweep: Sweep) -> None:
        self._world.follow(sweep)
        super().follow(sweep)

    def look(self, sweep: Sweep) -> None:
        self.judge(self._world.update_grid(sweep))
