"""How the lidar sits on the robot, from static frames and the user's overrides."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.scan.frames import BASE_NAMES, top_of_the_robot
from lidar_scene_elm.scan.messages import StaticTransform

_SAME_LINK = 0.01  # a mount that is repeated on /tf may tremble
_MOST_FRAMES = 30
_MAX_TILT = math.radians(45)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MountSettings(Settings):
    """Each mount_ value that is set overrides that part of what the static frames say."""

    base_frame: str = setting(
        "", "The robot's frame. Empty: base_link, base_footprint or the root of the static frames."
    )
    mount_yaw_deg: float | None = setting(
        None, "Bearing of the lidar's zero angle; left is positive.", (-360, 360), kind=float
    )
    mount_upside_down: bool | None = setting(
        None, "Whether the lidar's angles run clockwise seen from above.", kind=bool
    )
    mount_x: float | None = setting(
        None, "Metres that the lidar sits ahead of the robot's origin.", (-10, 10), kind=float
    )
    mount_y: float | None = setting(
        None, "Metres that the lidar sits left of the robot's origin.", (-10, 10), kind=float
    )
    ignore_within: float = setting(
        0.05, "Returns nearer than this, in metres, are the robot itself or error codes.", (0.01, 2)
    )


class Mount(NamedTuple):
    """A beam at lidar angle a has the bearing yaw + a on the robot; yaw - a if upside down."""

    yaw: float = 0.0
    upside_down: bool = False
    x: float = 0.0
    y: float = 0.0
    level: bool = True

    @property
    def handedness(self) -> int:
        return -1 if self.upside_down else 1


class MountFinder:
    """Collects static transforms and tells the mount of a lidar frame."""

    def __init__(self, settings: MountSettings) -> None:
        self._settings = settings
        self._links: dict[str, tuple[str, np.ndarray]] = {}
        self._mounts: dict[str, Mount] = {}
        self._warned = False

    def add(self, transform: StaticTransform) -> None:
        """Store one link. Like tf2, ignore an invalid one and let a repeated one replace."""
        size = math.hypot(*transform.rotation)
        if 0.5 < size < 2 and math.hypot(*transform.translation) < 1e8:
            link = (transform.parent.lstrip("/"), _matrix(transform, size))
            old = self._links.get(transform.child.lstrip("/"))
            if not (old and old[0] == link[0] and np.abs(old[1] - link[1]).max() < _SAME_LINK):
                self._links[transform.child.lstrip("/")], self._mounts = link, {}

    def mount(self, frame: str) -> Mount:
        if frame not in self._mounts:
            if len(self._mounts) > _MOST_FRAMES:
                self._mounts = {}
            self._mounts[frame] = self._overridden(self._from_frames(frame.lstrip("/")))
        return self._mounts[frame]

    def doubt(self, frame: str) -> str:
        """Why the mount of this frame is only a guess, if it is."""
        frames = {*self._links, *(parent for parent, _ in self._links.values())}
        if not frames or frame.lstrip("/") in frames or self._settings.mount_yaw_deg is not None:
            return ""
        return (
            f"the scans' frame {frame!r} is not in the TF tree, so the lidar is taken to face "
            f"ahead; the frames are {', '.join(sorted(frames)[:_MOST_FRAMES])}"
        )

    def _from_frames(self, frame: str) -> Mount:
        chain, lidar_in_root = self._to_root(frame)
        pose = np.linalg.solve(self._to_root(self._base_of(chain))[1], lidar_in_root)
        return Mount(
            yaw=math.atan2(pose[1, 0], pose[0, 0]),
            upside_down=bool(pose[2, 2] < 0),
            x=float(pose[0, 3]),
            y=float(pose[1, 3]),
            level=bool(abs(pose[2, 2]) > math.cos(_MAX_TILT)),
        )

    def _base_of(self, chain: list[str]) -> str:
        root = chain[-1]
        relatives = chain + [name for name in self._links if self._to_root(name)[0][-1] == root]
        given = self._settings.base_frame.lstrip("/")
        if given in relatives:
            return given
        # Only the whole name tells: a lidar's own description may have a lidar_base_link.
        base = next((name for name in relatives if name in BASE_NAMES), top_of_the_robot(chain))
        if given and len(chain) > 1 and not self._warned:
            self._warned = True
            _log.warning("no static frames lead to base_frame %r so far; using %r", given, base)
        return base

    def _to_root(self, frame: str) -> tuple[list[str], np.ndarray]:
        chain, pose = [frame], np.eye(4)
        while chain[-1] in self._links and self._links[chain[-1]][0] not in chain:
            parent, link = self._links[chain[-1]]
            chain.append(parent)
            pose = link @ pose
        return chain, pose

    def _overridden(self, mount: Mount) -> Mount:
        given = self._settings
        if given.mount_yaw_deg is not None:
            mount = mount._replace(yaw=math.radians(given.mount_yaw_deg), level=True)
        if given.mount_upside_down is not None:
            mount = mount._replace(upside_down=given.mount_upside_down, level=True)
        if given.mount_x is not None:
            mount = mount._replace(x=given.mount_x)
        if given.mount_y is not None:
            mount = mount._replace(y=given.mount_y)
        return mount


def _matrix(transform: StaticTransform, size: float) -> np.ndarray:
    x, y, z, w = (part / size for part in transform.rotation)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = transform.translation
    return matrix
