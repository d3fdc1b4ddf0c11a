"""The local map: how the robot has moved, what it has seen on the way, and when that is news."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.local_map.grid import LocalGrid
from lidar_scene_elm.local_map.memory import ScanMemory
from lidar_scene_elm.local_map.window import Window, window_of
from lidar_scene_elm.scan.blind import SLIT_DEGREES
from lidar_scene_elm.scan.resample import changed_ranges
from lidar_scene_elm.scan.ring import FAR, FRONT_SIZE, NO_RETURN, RING_SIZE, clean
from lidar_scene_elm.scan.se2 import AT_REST, SE2
from lidar_scene_elm.scan.sweep import Observation, Sweep, View

_KEYFRAME_METRES, _INFERENCE_METRES = 0.15, 0.42  # between grid updates, and runs of the CNN
_METRES_PER_RADIAN = 0.4  # a turn shows a lidar with a blind side something new
_PARKED_SECONDS = 0.25  # between the keyframes of a robot that stands, so that it sees a door open
_NEAR, _CHANGED_CELLS = 2.5, 12  # metres; a leaf changes so many cells there, for the CNN to see
_NEW_SCENE_CELLS = 1000  # 2.5 m², which no passer-by changes
_SPACING_METRES, _COURSE_METRES = 3.0, 0.08  # of driving, over which each is averaged
_SAME_RANGE, _CHANGED_SHARE = 0.2, 0.6  # metres; of a ring, which is more than people change
_MIN_REAR_DEGREES = 50  # with fewer, the front ELM is the better reader
_NOTHING = np.full(RING_SIZE, FAR, np.float32)


class MapUpdate(NamedTuple):
    reset: bool = False  # the poses have broken, so nothing that was seen before has a place
    needs_inference: bool = False
    is_new_scene: bool = False  # round a robot that has not driven


class LocalMap:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.grid, self.memory = LocalGrid(), ScanMemory()
        self._robot: SE2 | None = None  # when it last moved by more than the noise
        self._yaw = 0.0
        self.driven = self.spacing = 0.0  # metres: since the reset, and between scans
        self._way = 0.05 + 0j  # recent steps, in the robot's frame
        self._keyframe: SE2 | None = None
        self._rest, self._rest_ring, self._rest_seconds = SE2(), _NOTHING, 0.0
        self._since_inference, self._contradictions = math.inf, 0
        self._inferred_at = complex(math.inf)
        self._free_masks = [np.empty(0, bool)] * 2  # there: at the last inference; at the first

    @property
    def course(self) -> complex:
        """The direction of travel, which need not be the robot's heading."""
        return cmath.rect(1, self._yaw + cmath.phase(self._way))

    def window(self, centre: complex) -> Window:
        self.grid.recentre(centre)  # the last keyframe may be an earlier scan
        return window_of(self.grid.evidence, self.grid.origin, centre)

    def update(self, sweep: Sweep) -> MapUpdate:
        if not (pose := sweep.pose):
            return MapUpdate()
        if reset := pose.reset or self._contradictions > 1:
            self.reset()
        self._move_to(pose.robot.pose)
        keyframe = sweep.previous or sweep
        if not (metres := self._add_a_keyframe(keyframe, (keyframe.pose or pose).of_the_ring)):
            return MapUpdate(reset)
        self._since_inference += metres
        if self._since_inference < _INFERENCE_METRES:
            return MapUpdate(reset)
        self._since_inference = 0.0
        return MapUpdate(reset, *self._changes(pose.position))

    def observe(self, sweep: Sweep) -> Observation:
        """The ring, with remembered points where the lidar cannot see."""
        if sweep.problem:
            return Observation(sweep, _NOTHING, View.NONE)
        if sweep.all_round:
            return Observation(sweep, sweep.ring, View.LIDAR)
        ring, view = sweep.ring, View.FRONT
        if sweep.pose:
            ring = self.memory.complete(ring, sweep.visible, sweep.pose.of_the_ring)
            if np.count_nonzero(ring[FRONT_SIZE:] < NO_RETURN) >= _MIN_REAR_DEGREES:
                view = View.MEMORY
        if sweep.slits is not None:
            bridged = clean(np.where(sweep.slits, sweep.ring, ring), 2 * SLIT_DEGREES)
            ring = np.where(sweep.slits, bridged, ring)
        return Observation(sweep, ring, View.LIDAR if sweep.sees_both_sides else view)

    def _move_to(self, robot: SE2) -> None:
        self._robot, self._yaw = self._robot or robot, robot.yaw
        shift, turn = self._robot.between(robot)
        if (step := abs(shift)) > AT_REST:
            self._robot, self.driven = robot, self.driven + step
            self.spacing += (step - self.spacing) * step / min(self.driven, _SPACING_METRES)
            self._way *= math.exp(-step / _COURSE_METRES)
            self._way += shift * cmath.rect(1, -turn / 2)
        elif abs(turn) > AT_REST:
            self._robot = robot

    def _add_a_keyframe(self, sweep: Sweep, pose: SE2) -> float:
        """If one is due. Returns the metres that it counts for, or 0."""
        step = self._keyframe.between(pose) if self._keyframe else SE2(_KEYFRAME_METRES)
        metres = abs(step.xy) + (0 if sweep.all_round else _METRES_PER_RADIAN * abs(step.yaw))
        self._rest_seconds += sweep.elapsed
        if not self._keyframe or self._rest.between(pose).size > AT_REST:
            self._rest, self._rest_ring, self._rest_seconds = pose, sweep.ring, 0.0
        if metres < _KEYFRAME_METRES and self._rest_seconds < _PARKED_SECONDS:
            return 0.0
        is_elsewhere = self._keyframe and metres < 1 and self._is_elsewhere(sweep.ring, pose)
        self._contradictions = self._contradictions + 1 if is_elsewhere else 0
        self.grid.add(sweep.ring, pose, abs(step.xy))
        self._keyframe, self._rest_seconds = pose, 0.0
        return max(metres, _KEYFRAME_METRES)

    def _is_elsewhere(self, ring: np.ndarray, pose: SE2) -> bool:
        """As after a ride in a lift, or when the robot was carried or its poses went wrong."""
        changed, compared = changed_ranges(self._rest_ring, ring, _SAME_RANGE)
        if changed > _CHANGED_SHARE * compared:
            return True
        is_due = changed or self._contradictions or not self._since_inference  # it takes time
        return bool(is_due) and self.grid.contradicts(ring, pose)

    def _changes(self, lidar: complex) -> tuple[bool, bool]:
        """Whether the CNN has something new to read, and whether that is a new scene."""
        if abs(lidar - self._inferred_at) > _KEYFRAME_METRES:
            self._inferred_at, self._free_masks = lidar, [self.grid.around(lidar, _NEAR) < 0] * 2
            return True, False
        free = self.grid.around(self._inferred_at, _NEAR) < 0
        lately, in_all = (np.count_nonzero(free != each) for each in self._free_masks)
        if lately < _CHANGED_CELLS:
            return False, False
        is_new_scene = bool(in_all > _NEW_SCENE_CELLS)
        self._free_masks = [free, free if is_new_scene else self._free_masks[1]]
        return True, is_new_scene
