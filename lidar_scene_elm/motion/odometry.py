"""The robot's pose at the moment of a scan."""

from __future__ import annotations

import itertools
import math
from collections import deque

from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.se2 import wrapped

_MAX_LATENESS = 0.5  # seconds that a pose is carried on; by then a robot may have turned
_LONGEST_GAP = 1.0  # seconds between two poses that are joined by a line
_LONGEST_DELAY = 1.0  # seconds that a scan may lag its poses; more means two clocks
_SCANS_TO_BE_SURE = 5  # of two clocks, since one odd stamp proves nothing
_KEPT = 400  # poses: two seconds of the fastest odometry
_PERIODS = 3  # that must all be long, for odometry to be slow
_MIN_BASELINE = 0.05  # seconds over which a speed is measured


class OdometryBuffer:
    """Recent odometry, which answers only from what has already arrived."""

    def __init__(self) -> None:
        self._poses: deque[Odometry] = deque(maxlen=_KEPT)
        self._fresh = self._paired = False
        self.has_stopped = False  # by the last scan; slow odometry only pauses
        self._offset, self._scans_apart = 0.0, 0

    @property
    def other_clock(self) -> bool:
        return self._scans_apart >= _SCANS_TO_BE_SURE

    def add(self, pose: Odometry) -> None:
        if not abs(pose.stamp) + abs(pose.x) + abs(pose.y) + abs(pose.yaw) < 1e10:
            return
        if self._poses and pose.stamp < self._poses[-1].stamp:
            self._poses.clear()
        self._poses.append(pose)
        self._fresh = True

    def paired(self, stamp: float, period: float) -> Odometry | None:
        """The pose for a scan that has just arrived. Across two clocks, it is the newest one."""
        if self._fresh and abs(stamp) < math.inf:
            self._fresh, behind = False, stamp - self._poses[-1].stamp
            in_step = -_LONGEST_DELAY <= behind <= _MAX_LATENESS + min(period, 2 * _LONGEST_GAP)
            self._offset, self._scans_apart = (
                (0.0, 0) if in_step else (behind, self._scans_apart + 1)
            )
            self._paired = True
        pose = self.at(stamp := stamp - self._offset)
        silence = stamp - self._poses[-1].stamp if self._poses and not pose else 0.0
        self.has_stopped = silence > 0 and silence > _MAX_LATENESS + 2 * self.period()
        return pose

    def period(self) -> float:
        """Seconds between poses: the least of the last few, so that a pause does not count."""
        if len(self._poses) <= _PERIODS:
            return 0.0
        stamps = [self._poses[-number].stamp for number in range(1, _PERIODS + 2)]
        return min(later - earlier for later, earlier in itertools.pairwise(stamps))

    def is_well_past(self, stamp: float) -> bool:
        """Whether a scan needs no newer pose, by the clocks as they were at the last one."""
        newest = self._poses[-1].stamp if self._paired else -math.inf
        return newest > stamp - self._offset + _MAX_LATENESS

    def at(self, stamp: float) -> Odometry | None:
        """Interpolate, or extrapolate a little; None if there is no odometry near that time."""
        if not self._poses:
            return None
        newest = self._poses[-1]
        if stamp > newest.stamp:
            if stamp - newest.stamp > _MAX_LATENESS:
                return None
            # Two messages in a burst would give a wild speed.
            older = (p for p in reversed(self._poses) if newest.stamp - p.stamp >= _MIN_BASELINE)
            return _along(next(older, newest), newest, stamp)
        later = newest
        for pose in reversed(self._poses):
            if pose.stamp <= stamp:
                return _along(pose, later, stamp)
            later = pose
        return later if later.stamp - stamp <= _MAX_LATENESS else None


def _along(first: Odometry, second: Odometry, stamp: float) -> Odometry | None:
    if not 0 < second.stamp - first.stamp <= _LONGEST_GAP + 1e-3:  # no line is known between them
        nearest = min(second, first, key=lambda pose: abs(pose.stamp - stamp))
        return nearest if abs(nearest.stamp - stamp) <= _MAX_LATENESS else None
    share = (stamp - first.stamp) / (second.stamp - first.stamp)
    return Odometry(
        stamp,
        first.x + share * (second.x - first.x),
        first.y + share * (second.y - first.y),
        first.yaw + share * wrapped(second.yaw - first.yaw),
        second.frame,
    )
