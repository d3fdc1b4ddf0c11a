"""How the robot has moved, and whether its poses jump or stand still."""

from __future__ import annotations

import cmath
import math

import numpy as np

from lidar_scene_elm.scan.resample import changed_ranges
from lidar_scene_elm.scan.rigid import wrapped
from lidar_scene_elm.scan.sweep import Pose, Sweep

_SPACING_METRES, _COURSE_METRES = 3.0, 0.15  # of driving, over which each is averaged

# A jump is more than any indoor robot can do.
_JUMP_SPEED, _JUMP_TURN_RATE = 3.0, 6.0  # m/s and rad/s
_JUMP_METRES = 3.0  # however long it took, since little of the old view is left

# Poses are stuck if they rest while the scans change.
AT_REST = 0.02  # metres and radians together: the noise of a parked robot's odometry
_SECONDS_BETWEEN_CHECKS = 0.5  # a comparison costs a few numpy calls
_SAME_RANGE = 0.2  # metres, well above any lidar's noise
_UNEXPLAINED_SHARE = 0.6  # of the ranges; people who pass change fewer


class Motion:
    """Since the start, or since the last break in the odometry."""

    def __init__(self, sweep: Sweep, pose: Pose) -> None:
        self.pose, self.driven, self.turned = pose, 0.0, 0.0
        self.spacing = 0.0  # metres between scans, weighted by the metre
        self.stuck = False  # the scans change, but the odometry does not
        self._mount, self._way = sweep.true_mount, 0.05 + 0j  # the way is in the robot's frame
        self._rest: tuple[float, np.ndarray] = (0.0, sweep.ring)
        self._unchecked = 0.0

    @property
    def course(self) -> complex:
        """The direction of travel, which need not be the robot's heading."""
        return cmath.rect(1, self.pose.robot.yaw + cmath.phase(self._way))

    def follow(self, sweep: Sweep, pose: Pose, elapsed: float) -> bool:
        """False if the pose does not continue the earlier ones."""
        if pose.changeover and sweep.true_mount == self._mount and elapsed < math.inf:
            self._resume(sweep, pose)
        before, now = self.pose.robot, pose.robot
        shift, turn = complex(now.x - before.x, now.y - before.y), wrapped(now.yaw - before.yaw)
        step, same_frames = abs(shift), (now.frame, sweep.true_mount) == (before.frame, self._mount)
        if elapsed == math.inf or not same_frames or jumped(step, turn, elapsed):
            return False
        self.pose, self.driven, self.turned = pose, self.driven + step, self.turned + abs(turn)
        if step:
            self.spacing += (step - self.spacing) * step / min(self.driven, _SPACING_METRES)
            self._way *= math.exp(-step / _COURSE_METRES)
            self._way += shift * cmath.rect(1, turn / 2 - now.yaw)
        return self._check_rest(sweep, elapsed)

    def _resume(self, sweep: Sweep, pose: Pose) -> None:
        """Go on from a pose of another source."""
        self.pose, self.stuck, self._rest = pose, False, (self.driven + self.turned, sweep.ring)

    def _check_rest(self, sweep: Sweep, elapsed: float) -> bool:
        if self.driven + self.turned > self._rest[0] + AT_REST:
            self._rest, self._unchecked = (self.driven + self.turned, sweep.ring), 0.0
            return not self.stuck
        self._unchecked += elapsed
        if self._unchecked > _SECONDS_BETWEEN_CHECKS and not self.stuck:
            self._unchecked = 0.0
            self.stuck = changed_throughout(self._rest[1], sweep.ring, sweep.visible)
        return True


def jumped(metres: float, turn: float, elapsed: float) -> bool:
    """Whether no robot could have moved so, or too far to follow."""
    too_far = metres > min(_JUMP_METRES, 0.2 + _JUMP_SPEED * elapsed)
    return too_far or abs(turn) > 0.2 + _JUMP_TURN_RATE * elapsed


def driven_along(places: np.ndarray) -> np.ndarray:
    """Metres up to each position. Unknown ones are NaN, and a jump counts little."""
    steps = np.nan_to_num(np.abs(np.diff(places, prepend=places[0])))
    return np.minimum(steps, _JUMP_METRES).cumsum()


def changed_throughout(before: np.ndarray, ring: np.ndarray, visible: np.ndarray) -> bool:
    """Whether more of a ring has changed than people who pass could explain."""
    changed, compared = changed_ranges(before, ring, _SAME_RANGE, visible)
    return changed > _UNEXPLAINED_SHARE * compared
