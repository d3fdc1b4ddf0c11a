"""Several lidars, or several echoes, on one topic: their scans as those of one lidar."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import MOST_LIDARS
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE, degrees_of, points_of
from lidar_scene_elm.scan.se2 import SE2

_FRESH_SECONDS, _SAME_MOMENT = 1.0, 0.02  # seconds: a lidar counts for so long; stamps are equal
_MOST_ECHOES = 5  # of one beam; more scans with that stamp are those of a frozen clock


class Part(NamedTuple):
    """One message's ring, round its own lidar, with bearings in the robot's frame."""

    frame: str
    stamp: float
    ring: np.ndarray
    visible: np.ndarray
    mount: Mount
    robot: Odometry | None


class Merger:
    """The result is centred on the lidar that was heard first."""

    def __init__(self) -> None:
        self._latest: dict[str, Part] = {}
        self._echoes = 0  # in a row

    def merged(self, part: Part) -> Part:
        earlier = self._latest.get(part.frame)
        is_an_echo = (
            earlier and earlier.stamp == part.stamp and _returns(part) < _returns(earlier) / 2
        )
        self._echoes = self._echoes + 1 if is_an_echo else 0
        if earlier and 0 < self._echoes < _MOST_ECHOES:
            part = part._replace(ring=np.minimum(part.ring, earlier.ring))
        if earlier or len(self._latest) < MOST_LIDARS:
            self._latest[part.frame] = part
        if len(self._latest) == 1:
            return part
        self._latest = {
            frame: each
            for frame, each in self._latest.items()
            if abs(part.stamp - each.stamp) < _FRESH_SECONDS
        }
        first = next(iter(self._latest.values()), part)
        target = part._replace(frame=first.frame, mount=first.mount)
        ring, visible = _seen_from(target, part)
        for other in (each for each in self._latest.values() if each is not part):
            more, also_visible = _seen_from(target, other)
            outdated = abs(other.stamp - part.stamp) > _SAME_MOMENT
            ring = np.where((ring < NO_RETURN) & outdated, ring, np.minimum(ring, more))
            visible = visible | also_visible
        return target._replace(ring=ring, visible=visible)


def _returns(part: Part) -> int:
    return int(np.count_nonzero(part.ring < NO_RETURN))


def _seen_from(target: Part, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """A part's ring and visible degrees, at the target's lidar and moment."""
    moved = target.robot.pose.between(part.robot.pose) if target.robot and part.robot else SE2()
    step = target.mount.offset.between(moved.compose(part.mount.offset))
    if not step.size:
        return part.ring, part.visible
    points = step(points_of(part.ring, part.ring < NO_RETURN))
    ring = np.full(RING_SIZE, NO_RETURN, np.float32)
    np.minimum.at(ring, degrees_of(points), np.abs(points).astype(np.float32))
    return ring, np.roll(part.visible, round(math.degrees(step.yaw))) | (ring < NO_RETURN)
