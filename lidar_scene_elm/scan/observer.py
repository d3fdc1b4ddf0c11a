"""From a stream of scans, odometry and static frames to cleaned rings."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.scan.clean import clean
from lidar_scene_elm.scan.memory import ScanMemory
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import Mount, MountFinder, MountSettings
from lidar_scene_elm.scan.odometry import OdometryBuffer
from lidar_scene_elm.scan.resample import NO_RETURN, resample
from lidar_scene_elm.scan.ring import FAR, FRONT_SIZE, RING_SIZE, front_of
from lidar_scene_elm.scan.sweep import Pose, Sweep

NOMINAL_PERIOD = 0.1
"""Seconds assumed between scans whose stamps do not rise."""

_STAMP_JITTER = 0.5
_MIN_VALID_SHARE = 0.05
_MIN_REAR_DEGREES = 50
_NOTHING = np.full(RING_SIZE, FAR, np.float32)
_DEAD = "almost no beam has a valid return: the lidar is dead, covered or out of range"


class View(Enum):
    """Where the rear vector came from."""

    NONE = "none"
    FRONT = "front only"
    MEMORY = "rear from memory"
    LIDAR = "rear from lidar"


class Observation(NamedTuple):
    """One scan, ready to be classified."""

    ring: np.ndarray
    raw: np.ndarray  # the front vector before cleaning
    view: View
    elapsed: float  # seconds since the previous scan; infinite after a break in time
    valid_share: float = 0.0
    mount: Mount = Mount()  # from the lidar's angles to the ring's bearings
    position: complex | None = None  # of the lidar, in the odometry frame
    odometry_frame: str = ""
    problem: str = ""  # why the view is NONE

    @property
    def has_rear(self) -> bool:
        return self.view in (View.MEMORY, View.LIDAR)


class Observer:
    """Resamples, remembers and cleans. It never looks ahead in time."""

    def __init__(
        self,
        settings: MountSettings | None = None,
        convert: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        """`convert` turns this lidar's uncleaned rings into another lidar's."""
        self._settings = settings or MountSettings()
        self._convert = convert
        self._mounts = MountFinder(self._settings)
        self._odometry = OdometryBuffer()
        self._memory = ScanMemory()
        self._mount = Mount()
        self._stamp: float | None = None
        self._unfollowed = 0.0  # seconds since the memory last moved

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self._odometry.add(event)
        else:
            self._mounts.add(event)

    def observe(self, scan: Scan) -> Observation:
        sweep = self.resample(scan)
        return self.clean(sweep, *self.remember(sweep))

    def resample(self, scan: Scan) -> Sweep:
        """Lay the scan on the ring through its mount, and find its pose."""
        elapsed = self._advance(scan.stamp)
        mount = self._mounts.mount(scan.frame)
        if mount != self._mount:
            self._mount = mount
            self._memory.forget()
        try:
            ring, layout = resample(scan, mount, self._settings.ignore_within)
        except InputError as error:
            return Sweep(elapsed, problem=str(error))
        valid_share = min(int(np.count_nonzero(ring < NO_RETURN)) / layout.degrees_seen, 1.0)
        if valid_share < _MIN_VALID_SHARE:
            return Sweep(elapsed, ring, valid_share=valid_share, problem=_DEAD)
        if self._convert:
            ring = self._convert(ring)
        facing, pose = math.radians(layout.facing), None
        if robot := self._odometry.at(scan.stamp):
            offset = complex(mount.x, mount.y) * cmath.rect(1, robot.yaw)
            pose = Pose(complex(robot.x, robot.y) + offset, robot.yaw + facing, robot.frame)
        mount = mount._replace(yaw=mount.yaw - facing) if facing else mount
        return Sweep(elapsed, ring, layout.visible, layout.all_round, valid_share, mount, pose)

    def remember(self, sweep: Sweep) -> tuple[np.ndarray, View]:
        """Fill what the lidar cannot see with points that odometry has carried along."""
        if sweep.problem:
            return sweep.ring, View.NONE
        if sweep.all_round:
            return sweep.ring, View.LIDAR
        if sweep.pose is None:
            return sweep.ring, View.FRONT
        self._memory.move_to(sweep.pose.position, sweep.pose.heading, self._unfollowed)
        self._unfollowed = 0.0
        ring = self._memory.complete(sweep.ring, sweep.visible)
        known = np.count_nonzero(ring[FRONT_SIZE:] < NO_RETURN)
        return ring, View.MEMORY if known >= _MIN_REAR_DEGREES else View.FRONT

    @staticmethod
    def clean(sweep: Sweep, ring: np.ndarray, view: View) -> Observation:
        """Repair the dropouts of the completed ring."""
        position, _, frame = sweep.pose or (None, None, "")
        return Observation(
            _NOTHING if sweep.problem else clean(ring),
            front_of(sweep.ring),
            view,
            sweep.elapsed,
            sweep.valid_share,
            sweep.mount,
            position,
            frame,
            sweep.problem,
        )

    def _advance(self, stamp: float) -> float:
        previous, self._stamp = self._stamp, stamp
        if previous is None or not stamp > previous - _STAMP_JITTER:
            self._memory.forget()
            return math.inf
        elapsed = stamp - previous if stamp > previous else NOMINAL_PERIOD
        self._unfollowed += elapsed
        return elapsed
