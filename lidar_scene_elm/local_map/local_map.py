"""The local map: how the robot has moved, and what it has seen on the way."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.local_map.keyframes import Keyframes
from lidar_scene_elm.local_map.memory import ScanMemory
from lidar_scene_elm.motion.motion import Motion
from lidar_scene_elm.scan.blind import SLIT_DEGREES
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import FAR, FRONT_SIZE, NO_RETURN, RING_SIZE, clean
from lidar_scene_elm.scan.sweep import Observation, Sweep, View

_MIN_REAR_DEGREES = 50  # with fewer, the front ELM is the better reader
_NOTHING = np.full(RING_SIZE, FAR, np.float32)


class LocalMap:
    """For each sweep: `follow`, which is quick, then `observe` and `update_grid`."""

    def __init__(self) -> None:
        self.motion: Motion | None = None
        self.restarted = False  # at the last sweep, so nothing that was seen before has a place
        self.memory, self.keyframes = ScanMemory(), Keyframes()
        self._unfollowed = 0.0  # seconds since the last pose
        self._in_the_grid = False

    def follow(self, sweep: Sweep) -> None:
        self._unfollowed += sweep.elapsed
        self.restarted = self._in_the_grid = False
        if not (pose := sweep.pose):
            return
        follows = self.motion and self.motion.follow(sweep, pose, self._unfollowed)
        if not (self.motion and follows) or self.keyframes.is_elsewhere:
            self.motion, self.restarted = Motion(sweep, pose), True
            self.keyframes.clear()
        elif pose.changeover and pose.changeover.spoiled:
            self.keyframes.clear()
            self.memory.forget()
        elif pose.changeover:
            self._shift_the_grid(pose.changeover.frames.inverse())
            self.memory.carry(pose.changeover.frames)
        elif pose.slip:
            self._shift_the_grid(pose.slip)
        if self.restarted or self.motion.stuck:
            self.memory.forget()
        if not sweep.all_round or len(self.memory):
            self.memory.move_to(pose.position, pose.heading, self._unfollowed)
        self._unfollowed = 0.0

    def observe(self, sweep: Sweep) -> Observation:
        """The ring, with remembered points where the lidar cannot see."""
        if sweep.problem:
            return Observation(sweep, _NOTHING, View.NONE)
        if sweep.all_round:
            return Observation(sweep, sweep.ring, View.LIDAR)
        ring, view = sweep.ring, View.FRONT
        if sweep.pose:
            ring = self.memory.complete(ring, sweep.visible)
            if np.count_nonzero(ring[FRONT_SIZE:] < NO_RETURN) >= _MIN_REAR_DEGREES:
                view = View.MEMORY
        if sweep.slits is not None:
            bridged = clean(np.where(sweep.slits, sweep.ring, ring), 2 * SLIT_DEGREES)
            ring = np.where(sweep.slits, bridged, ring)
        return Observation(sweep, ring, View.LIDAR if sweep.sees_both_sides else view)

    def update_grid(self, sweep: Sweep, look_metres: float) -> bool:
        """True if a look at the grid is due. A sweep counts once."""
        if not (sweep.pose and self.motion) or self.motion.stuck or self._in_the_grid:
            return False
        self._in_the_grid = True
        if sweep.previous and not self.restarted:
            sweep = sweep.previous
        assert sweep.pose
        return self.keyframes.add(sweep, sweep.pose.of_the_ring, look_metres)

    def _shift_the_grid(self, change: Rigid) -> None:
        self.keyframes.onto_the_grid = self.keyframes.onto_the_grid.then(change)
