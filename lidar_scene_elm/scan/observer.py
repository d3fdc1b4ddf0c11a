"""From a stream of scans, odometry and static frames to cleaned rings."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.scan import blind
from lidar_scene_elm.scan.clean import clean
from lidar_scene_elm.scan.field import FieldOfView
from lidar_scene_elm.scan.lidar import SLIT_DEGREES, Lidar
from lidar_scene_elm.scan.memory import ScanMemory
from lidar_scene_elm.scan.merge import MOST_LIDARS, Merger, Part
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import Mount, MountFinder, MountSettings
from lidar_scene_elm.scan.odometry import OdometryBuffer
from lidar_scene_elm.scan.resample import NO_RETURN, in_millimetres, resample
from lidar_scene_elm.scan.ring import FAR, FRONT_SIZE, RING_SIZE, front_of
from lidar_scene_elm.scan.sweep import Pose, Sweep

NOMINAL_PERIOD = 0.1
"""Seconds assumed between scans whose stamps do not rise."""

_STAMP_JITTER = 0.5
_NO_TIME = 0.001
_MIN_VALID_SHARE = 0.05
_MIN_REAR_DEGREES = 50
_NOTHING = np.full(RING_SIZE, FAR, np.float32)
_NONE_BLIND = np.zeros(RING_SIZE, bool)
_MILLIMETRES = "the ranges seem to be in millimetres; a LaserScan's must be in metres"
_OTHER_CLOCK = "scans and odometry are stamped by different clocks, so they are paired by arrival"
_DEAD = "almost no beam has a valid return: the lidar is dead, covered or out of range"


class View(Enum):
    """Where the rear vector came from."""

    NONE = "none"
    FRONT = "front only"
    MEMORY = "rear from memory"
    LIDAR = "rear from lidar"


class _Observation(NamedTuple):
    ring: np.ndarray
    raw: np.ndarray  # the front vector before cleaning
    view: View
    elapsed: float  # seconds since the previous scan; infinite after a break in time
    valid_share: float = 0.0
    mount: Mount = Mount()  # from the lidar's angles to the ring's bearings
    position: complex | None = None  # of the lidar, in the odometry frame
    odometry_frame: str = ""
    problem: str = ""  # why the view is NONE


class Observation(_Observation):
    """One scan, ready to be classified. Users unpack its nine fields, so more are attributes."""

    sweep: Sweep | None = None

    @property
    def has_rear(self) -> bool:
        return self.view in (View.MEMORY, View.LIDAR)


class Observer:
    """Resamples, remembers and cleans. It never looks ahead in time."""

    def __init__(
        self,
        settings: MountSettings | None = None,
        convert: Callable[[np.ndarray], np.ndarray] | None = None,
        blind_bearings: str = blind.AUTO,
    ) -> None:
        """`convert` turns this lidar's uncleaned rings into another lidar's."""
        self._settings = settings or MountSettings()
        self._convert, self._stated = convert, blind.stated(blind_bearings)
        self._mounts = MountFinder(self._settings)
        self.odometry = OdometryBuffer()
        self._lidars: dict[str, Lidar] = {}
        self._merger, self._field, self._memory = Merger(), FieldOfView(), ScanMemory()
        self._stamp: float | None = None
        self._frame = ""
        self._unfollowed = 0.0  # seconds since the memory last moved

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self.odometry.add(event)
        else:
            self._mounts.add(event)

    def observe(self, scan: Scan) -> Observation:
        sweep = self.resample(scan)
        observation = self.clean(sweep, *self.remember(sweep))
        self.learn()
        return observation

    def resample(self, scan: Scan) -> Sweep:
        """Lay the scan on the ring through its mount, less the blind bearings, with its pose."""
        elapsed, lidar = self._advance(scan), self._lidar(scan.frame)
        try:
            ring, layout = resample(scan, lidar.mount, self._settings.ignore_within)
        except InputError as error:
            return Sweep(elapsed, problem=str(error))
        ring, visible = (
            np.roll(ring, layout.facing) if layout.facing else ring,
            layout.visible_on_the_robot,
        )
        robot = self.odometry.paired(scan.stamp, elapsed)
        own = Part(
            scan.frame, scan.stamp, *lidar.unblinded(ring, visible, elapsed), lidar.mount, robot
        )
        part = self._merger.merged(own)
        seen = max(int(np.count_nonzero(part.visible)), 1)
        valid_share = min(int(np.count_nonzero(part.ring < NO_RETURN)) / seen, 1.0)
        if valid_share < 0.5 and in_millimetres(scan):
            return Sweep(elapsed, valid_share=valid_share, problem=_MILLIMETRES)
        if valid_share < _MIN_VALID_SHARE:
            return Sweep(elapsed, part.ring, valid_share=valid_share, problem=_DEAD)
        covered = (visible, lidar.blind) if part is own else (part.visible, _NONE_BLIND)
        return self._sweep(part, self._field.facing(*covered), lidar.slits, elapsed, valid_share)

    def learn(self) -> None:
        """Look for blind bearings in the last scan. The label need not wait for this."""
        if self._frame in self._lidars and self._lidars[self._frame].learn():
            self._memory.forget()  # it holds a trail of the robot's own parts

    def remember(self, sweep: Sweep) -> tuple[np.ndarray, View]:
        """Fill what the lidar cannot see with points that odometry has carried along."""
        if sweep.problem:
            return sweep.ring, View.NONE
        if sweep.all_round:
            return sweep.ring, View.LIDAR
        ring, view = sweep.ring, View.FRONT
        if sweep.pose:
            self._memory.move_to(sweep.pose.position, sweep.pose.heading, self._unfollowed)
            self._unfollowed = 0.0
            ring = self._memory.complete(ring, sweep.visible)
            if np.count_nonzero(ring[FRONT_SIZE:] < NO_RETURN) >= _MIN_REAR_DEGREES:
                view = View.MEMORY
        if sweep.slits is not None:
            ring = np.where(
                sweep.slits, clean(np.where(sweep.slits, sweep.ring, ring), 2 * SLIT_DEGREES), ring
            )
        return ring, View.LIDAR if sweep.sees_both_sides else view

    def blind_bearings(self) -> str:
        """In the form of the setting of that name."""
        masks = [lidar.blind for lidar in self._lidars.values()]
        return blind.as_text(np.any([_NONE_BLIND, *masks], axis=0))

    def doubts(self) -> list[str]:
        """What a user should hear about the frames and the clocks."""
        doubts = [self._mounts.doubt(frame) for frame in self._lidars]
        return [each for each in doubts if each][:1] + [_OTHER_CLOCK] * self.odometry.other_clock

    @staticmethod
    def clean(sweep: Sweep, ring: np.ndarray, view: View) -> Observation:
        """Repair the dropouts of the completed ring."""
        position, frame = (
            (sweep.pose.position, sweep.pose.robot.frame) if sweep.pose else (None, "")
        )
        observation = Observation(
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
        observation.sweep = sweep
        return observation

    def _lidar(self, frame: str) -> Lidar:
        mount, lidar = self._mounts.mount(frame), self._lidars.get(frame)
        if lidar and lidar.mount == mount:
            return lidar
        if lidar or len(self._lidars) >= MOST_LIDARS:
            self._lidars, self._merger, self._field = {}, Merger(), FieldOfView()
            self._memory.forget()
        return self._lidars.setdefault(frame, Lidar(mount, self._stated))

    def _sweep(
        self, part: Part, facing: int, slits: np.ndarray | None, elapsed: float, valid_share: float
    ) -> Sweep:
        ring, visible, mount, turn = part.ring, part.visible, part.mount, math.radians(facing)
        if facing:
            ring, visible = np.roll(ring, -facing), np.roll(visible, -facing)
            slits = None if slits is None else np.roll(slits, -facing)
            mount = mount._replace(yaw=mount.yaw - turn)
        if self._convert:
            ring = self._convert(ring)
        pose = None
        if robot := part.robot:
            offset = complex(mount.x, mount.y) * cmath.rect(1, robot.yaw)
            pose = Pose(complex(robot.x, robot.y) + offset, robot.yaw + turn, robot)
        all_round = np.count_nonzero(visible) == RING_SIZE
        return Sweep(
            elapsed, ring, visible, all_round, valid_share, mount, pose, "", part.frame, slits
        )

    def _advance(self, scan: Scan) -> float:
        previous, stamp, same_lidar = self._stamp, scan.stamp, scan.frame == self._frame
        self._stamp, self._frame = stamp, scan.frame
        if previous is None or not stamp > previous - _STAMP_JITTER:
            self._memory.forget()
            return math.inf
        elapsed = stamp - previous if stamp > previous else NOMINAL_PERIOD
        if not same_lidar and stamp <= previous:
            self._stamp, elapsed = previous, _NO_TIME
        self._unfollowed += elapsed
        return elapsed
