"""Whether something has just failed, so that the robot should not trust what it seems to know."""

from __future__ import annotations

import math

from lidar_scene_elm.motion.odometry_check import stands_still
from lidar_scene_elm.motion.poses import PoseEstimator
from lidar_scene_elm.scan.se2 import AT_REST
from lidar_scene_elm.scan.sweep import HOLD_SECONDS, Pose, Sweep

_RECOVERY_METRES = 3.0  # of driving, in which the doors round the robot are found again
_LONGEST_DEGENERATE = 1.0  # seconds for which the last speed is a fair guess
_GAP_PERIODS = 2.5  # of the usual time between poses


class Caution:
    """What a robot never had is no failure: a lidar alone draws no caution."""

    def __init__(self) -> None:
        self.reason, self._metres_left = "", 0.0
        self._last: Pose | None = None
        self._has_driven = False  # until then a reset loses nothing
        self._since_a_pose, self._period, self._degenerate_seconds = 0.0, math.inf, 0.0

    def update(self, sweep: Sweep, poses: PoseEstimator, was_reset: bool) -> str:
        """The reason, or an empty text."""
        self._since_a_pose += sweep.elapsed
        if failure := self._last and self._failure(sweep, poses, was_reset):
            self.reason, self._metres_left = failure, _RECOVERY_METRES
        elif self._last and sweep.pose:
            self._metres_left -= (step := abs(sweep.pose.position - self._last.position))
            self._has_driven |= step > AT_REST and not was_reset
            self.reason = self.reason if self._metres_left > 0 else ""
        if sweep.pose:
            self._last, self._period, self._since_a_pose = sweep.pose, self._since_a_pose, 0.0
        return self.reason

    def _failure(self, sweep: Sweep, poses: PoseEstimator, was_reset: bool) -> str:
        if (step := poses.increment) and not step.degenerate:
            if stands_still(step.odometry, step.scans):
                return "the odometry stands still"
            if stands_still(step.scans, step.odometry):
                return "the scans stand still"
        is_degenerate = sweep.pose and sweep.pose.is_degenerate and not sweep.pose.odometry
        self._degenerate_seconds = (
            self._degenerate_seconds + min(sweep.elapsed, 1) if is_degenerate else 0.0
        )
        if self._degenerate_seconds > _LONGEST_DEGENERATE:
            return "the scans cannot tell how far the robot drives"
        if self._period == math.inf:  # the first poses, or the first after time has turned back
            return ""
        if poses.odometry.has_stopped and not sweep.problem:
            return "the odometry has stopped"
        if self._since_a_pose > max(HOLD_SECONDS, _GAP_PERIODS * self._period):
            return "scans or poses were missing"
        return "the poses have jumped" if was_reset and self._has_driven else ""
