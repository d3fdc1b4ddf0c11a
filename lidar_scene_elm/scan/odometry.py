"""The robot's pose at the moment of a scan."""

from __future__ import annotations

import math
from collections import deque

from lidar_scene_elm.scan.messages import Odometry

_MAX_LATENESS = 0.5
_LONGEST_GAP, _LONGEST_DELAY = 1.0, 1.0  # seconds between two poses, and of a scan behind them
_SCANS_TO_BE_SURE = 5
_KEPT = 400
_MIN_BASELINE = 0.05
_JUMP_SPEED, _JUMP_TURN_RATE, _JUMP_METRES = 3.0, 6.0, 3.0


class OdometryBuffer:
    """Recent odometry, which answers only from what has already arrived."""

    def __init__(self) -> None:
        self._poses: deque[Odometry] = deque(maxlen=_KEPT)
        self._fresh = self._paired = False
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
        return self.at(stamp - self._offset)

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


def jumped(metres: float, turn: float, elapsed: float) -> bool:
    """Whether no robot could have moved so, or too far to follow."""
    too_far = metres > min(_JUMP_METRES, 0.2 + _JUMP_SPEED * elapsed)
    return too_far or abs(turn) > 0.2 + _JUMP_TURN_RATE * elapsed


def wrapped(angle: float) -> float:
    """The same angle within half a turn of zero."""
    return math.remainder(angle, math.tau)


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
