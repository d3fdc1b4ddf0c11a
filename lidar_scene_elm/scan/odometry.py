"""The robot's pose at the moment of a scan."""

from __future__ import annotations

import math
from collections import deque

from lidar_scene_elm.scan.messages import Odometry

_MAX_LATENESS = 0.5
_KEPT = 400
_MIN_BASELINE = 0.05


class OdometryBuffer:
    """Recent odometry, which answers only from what has already arrived."""

    def __init__(self) -> None:
        self._poses: deque[Odometry] = deque(maxlen=_KEPT)

    def add(self, pose: Odometry) -> None:
        if not abs(pose.stamp) + abs(pose.x) + abs(pose.y) + abs(pose.yaw) < 1e10:
            return
        if self._poses and pose.stamp < self._poses[-1].stamp:
            self._poses.clear()
        self._poses.append(pose)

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


def wrapped(angle: float) -> float:
    """The same angle within half a turn of zero."""
    return math.remainder(angle, math.tau)


def _along(first: Odometry, second: Odometry, stamp: float) -> Odometry:
    if second.stamp == first.stamp:
        return second
    share = (stamp - first.stamp) / (second.stamp - first.stamp)
    return Odometry(
        stamp,
        first.x + share * (second.x - first.x),
        first.y + share * (second.y - first.y),
        first.yaw + share * wrapped(second.yaw - first.yaw),
        second.frame,
    )
