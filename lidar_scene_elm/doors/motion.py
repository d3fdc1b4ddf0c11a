"""How the robot has moved, as far as the doors depend on it."""

from __future__ import annotations

import cmath
import math

import numpy as np

from lidar_scene_elm.scan.memory import changed_throughout
from lidar_scene_elm.scan.odometry import jumped, wrapped
from lidar_scene_elm.scan.sweep import Pose, Sweep

_SPACING_METRES, _COURSE_METRES = 3.0, 0.15  # of driving, over which each is averaged
_AT_REST, _SECONDS_BETWEEN_CHECKS = 0.02, 0.5


class Motion:
    """Since the start, or since the last break in the odometry."""

    def __init__(self, sweep: Sweep, pose: Pose) -> None:
        self.pose, self.driven, self.turned = pose, 0.0, 0.0
        self.spacing = 0.0  # metres between scans, weighted by the metre
        self.stuck = False  # the scans change, but the odometry does not
        self._mount, self._way = sweep.mount, 0.05 + 0j  # the way is in the robot's frame
        self._rest: tuple[float, np.ndarray] = (0.0, sweep.ring)
        self._unchecked = 0.0

    @property
    def course(self) -> complex:
        """The direction of travel, which need not be the robot's heading."""
        return cmath.rect(1, self.pose.robot.yaw + cmath.phase(self._way))

    def follow(self, sweep: Sweep, pose: Pose, elapsed: float) -> bool:
        """False if the pose does not continue the earlier ones."""
        before, now = self.pose.robot, pose.robot
        shift, turn = complex(now.x - before.x, now.y - before.y), wrapped(now.yaw - before.yaw)
        step, same_frames = abs(shift), (now.frame, sweep.mount) == (before.frame, self._mount)
        if elapsed == math.inf or not same_frames or jumped(step, turn, elapsed):
            return False
        self.pose, self.driven, self.turned = pose, self.driven + step, self.turned + abs(turn)
        if step:
            self.spacing += (step - self.spacing) * step / min(self.driven, _SPACING_METRES)
            self._way *= math.exp(-step / _COURSE_METRES)
            self._way += shift * cmath.rect(1, turn / 2 - now.yaw)
        return self._check_rest(sweep, elapsed)

    def _check_rest(self, sweep: Sweep, elapsed: float) -> bool:
        if self.driven + self.turned > self._rest[0] + _AT_REST:
            self._rest, self._unchecked = (self.driven + self.turned, sweep.ring), 0.0
            return not self.stuck
        self._unchecked += elapsed
        if self._unchecked > _SECONDS_BETWEEN_CHECKS and not self.stuck:
            self._unchecked = 0.0
            self.stuck = changed_throughout(self._rest[1], sweep.ring, sweep.visible)
        return True
