"""Several lidars, or several echoes, on one topic: their scans as those of one lidar."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.limits import MOST_LIDARS
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import DIRECTIONS, RING_SIZE

_FRESH_SECONDS, _SAME_MOMENT = 1.0, 0.02  # seconds: a lidar counts for so long; stamps are equal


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

    def merged(self, part: Part) -> Part:
        earlier = self._latest.get(part.frame)
        if earlier and earlier.stamp == part.stamp and _returns(part) < _returns(earlier) / 2:
            part = part._replace(ring=np.minimum(part.ring, earlier.ring))  # a further echo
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
    origin, turn = complex(part.mount.x, part.mount.y), 0.0
    if target.robot and part.robot:
        turn = part.robot.yaw - target.robot.yaw
        behind = complex(part.robot.x - target.robot.x, part.robot.y - target.robot.y)
        origin = origin * cmath.rect(1, turn) + behind * cmath.rect(1, -target.robot.yaw)
    origin -= complex(target.mount.x, target.mount.y)
    if not (origin or turn):
        return part.ring, part.visible
    points = (part.ring * DIRECTIONS)[part.ring < NO_RETURN] * cmath.rect(1, turn) + origin
    ring = np.full(RING_SIZE, NO_RETURN, np.float32)
    degrees = (np.angle(points, deg=True) + 450.5).astype(np.intp) % RING_SIZE
    np.minimum.at(ring, degrees, np.abs(points).astype(np.float32))
    return ring, np.roll(part.visible, round(math.degrees(turn))) | (ring < NO_RETURN)
