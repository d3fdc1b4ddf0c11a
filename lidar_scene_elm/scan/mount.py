"""How the lidar sits on the robot, from static frames and the user's overrides."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.scan.frames import FrameTree, is_valid, matrix_of, on_the_floor
from lidar_scene_elm.scan.messages import Odometry, StaticTransform
from lidar_scene_elm.scan.se2 import SE2

_SAME_LINK = 0.01  # metres or radians; a mount that is repeated on /tf may tremble
_MOST_FRAMES = 30  # that are remembered, or named in a message
_MAX_TILT = math.radians(45)  # beyond it a lidar sees floor and ceiling, not walls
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

    @property
    def offset(self) -> SE2:
        """From the robot to the lidar, whose ring has the robot's bearings."""
        return SE2(complex(self.x, self.y))


class MountFinder:
    """Collects static transforms and tells the mount of a lidar frame."""

    def __init__(self, settings: MountSettings) -> None:
        self._settings = settings
        self._tree = FrameTree()
        self._mounts: dict[str, Mount] = {}
        self._tracked: tuple[str, np.ndarray | None] | None = None  # a frame, and the base in it
        self._warned = False

    def add(self, transform: StaticTransform) -> None:
        old = self._tree.links.get(transform.child.lstrip("/"))
        if not (old and _is_same(old.transform, transform)) and self._tree.add(transform):
            self._mounts, self._tracked = {}, None

    def mount(self, frame: str) -> Mount:
        if frame not in self._mounts:
            if len(self._mounts) > _MOST_FRAMES:
                self._mounts = {}
            self._mounts[frame] = self._overridden(self._from_frames(frame.lstrip("/")))
        return self._mounts[frame]

    def of_the_base(self, odometry: Odometry) -> Odometry:
        """The robot's pose, where the odometry is that of another frame, such as a camera's."""
        if not (link := odometry.link):
            return odometry
        if not self._tracked or self._tracked[0] != link.child:
            base = self._tree.base_of(link.child, self._settings.base_frame.lstrip("/"))
            pose = self._tree.pose(base, link.child)
            straight_above = np.allclose(pose[:2], np.eye(4)[:2])
            self._tracked = link.child, None if straight_above else pose
        if self._tracked[1] is None or not is_valid(link):
            return odometry
        x, y, yaw = on_the_floor(matrix_of(link) @ self._tracked[1])
        return Odometry(odometry.stamp, x, y, yaw, odometry.frame)

    def sensor_of_the_odometry(self) -> str:
        """Its child frame, unless that is as good as the robot's."""
        return self._tracked[0] if self._tracked and self._tracked[1] is not None else ""

    def doubt(self, frame: str) -> str:
        """Why the mount of this frame is only a guess, if it is."""
        frames = self._tree.frames()
        if not frames or frame.lstrip("/") in frames or self._settings.mount_yaw_deg is not None:
            return ""
        return (
            f"the scans' frame {frame!r} is not in the TF tree, so the lidar is taken to face "
            f"ahead; the frames are {', '.join(sorted(frames)[:_MOST_FRAMES])}"
        )

    def _from_frames(self, frame: str) -> Mount:
        given = self._settings.base_frame.lstrip("/")
        base = self._tree.base_of(frame, given)
        if given not in ("", base) and frame in self._tree.links and not self._warned:
            self._warned = True
            _log.warning("no static frames lead to base_frame %r so far; using %r", given, base)
        pose = self._tree.pose(frame, base)
        x, y, yaw = on_the_floor(pose)
        return Mount(yaw, bool(pose[2, 2] < 0), x, y, bool(abs(pose[2, 2]) > math.cos(_MAX_TILT)))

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


def _is_same(old: StaticTransform, new: StaticTransform) -> bool:
    if old.parent.lstrip("/") != new.parent.lstrip("/") or not is_valid(new):
        return False
    return bool(np.abs(matrix_of(old) - matrix_of(new)).max() < _SAME_LINK)
