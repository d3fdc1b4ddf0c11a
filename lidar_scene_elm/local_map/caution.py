"""Whether something has just failed, so that the robot should not trust what it seems to know."""

from __future__ import annotations

import math

from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.motion.poses import ODOMETRY, PoseSource
from lidar_scene_elm.scan.sweep import Sweep

_RECOVERY_METRES = 3.0  # of driving, in which the doors round the robot are found again
_LONGEST_BLIND = 1.0  # seconds for which the last speed is a fair guess
_LONGEST_GAP, _GAP_PERIODS = 0.45, 2.5  # seconds without a pose; or so many of the usual period


class Caution:
    """What a robot never had is no failure: a lidar alone draws no caution."""

    def __init__(self, poses: PoseSource, local_map: LocalMap) -> None:
        self._poses, self._map, self.reason = poses, local_map, ""
        self._since_a_pose, self._period, self._blind = 0.0, math.inf, 0.0
        self._had_odometry = False
        self._metres_left, self._driven = 0.0, 0.0

    def follow(self, sweep: Sweep) -> None:
        """For a sweep that the local map has just followed."""
        self._since_a_pose += sweep.elapsed
        if not (motion := self._map.motion):
            return
        if failure := self._failure(sweep):
            self.reason, self._metres_left = failure, _RECOVERY_METRES
        elif self.reason:
            self._metres_left -= max(motion.driven - self._driven, 0)
            self.reason *= self._metres_left > 0
        self._driven = motion.driven
        self._had_odometry |= self._poses.source == ODOMETRY
        if sweep.pose:
            self._period, self._since_a_pose = self._since_a_pose, 0.0

    def _failure(self, sweep: Sweep) -> str:
        local_map, change = self._map, sweep.pose and sweep.pose.changeover
        if self._poses.is_frozen() or (local_map.motion and local_map.motion.stuck):
            return "the odometry stands still"
        self._blind = (self._blind + min(sweep.elapsed, 1)) * self._poses.is_blind
        if self._blind > _LONGEST_BLIND:
            return "the scans cannot tell how far the robot drives"
        if self._period == math.inf:  # the first poses, or the first after time has turned back
            return ""
        if self._had_odometry and not sweep.problem and not self._poses.has_odometry(sweep):
            return "the odometry has stopped"
        if self._since_a_pose > max(_LONGEST_GAP, _GAP_PERIODS * self._period):
            return "scans or poses were missing"
        return "the poses have jumped" if local_map.restarted or (change and change.spoiled) else ""
