"""From the scans of a robot's lidars to sweeps."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from lidar_scene_elm.base.errors import MOST_LIDARS, InputError
from lidar_scene_elm.scan import blind
from lidar_scene_elm.scan.blind import FieldOfView, Lidar
from lidar_scene_elm.scan.merge import Merger, Part
from lidar_scene_elm.scan.messages import Odometry, Scan
from lidar_scene_elm.scan.mount import MountFinder, MountSettings
from lidar_scene_elm.scan.resample import in_millimetres, resample
from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE
from lidar_scene_elm.scan.sweep import NOMINAL_PERIOD, Sweep

_STAMP_JITTER = 0.5  # seconds that a stamp may fall back; more is a bag that starts again
_NO_TIME = 0.001  # seconds between two lidars that share a stamp
_MIN_VALID_SHARE = 0.05  # of the degrees; the walls of any building return more
_NONE_BLIND = np.zeros(RING_SIZE, bool)
_MILLIMETRES = "the ranges seem to be in millimetres; a LaserScan's must be in metres"
DEAD = "almost no beam has a valid return: the lidar is dead, covered or out of range"


class Lidars:
    """All that publish on one topic, which is usually one."""

    def __init__(
        self,
        settings: MountSettings,
        convert: Callable[[np.ndarray], np.ndarray] | None = None,
        blind_bearings: str = blind.AUTO,
    ) -> None:
        """`convert` turns this lidar's uncleaned rings into another lidar's."""
        self.mounts, self._ignore_within = MountFinder(settings), settings.ignore_within
        self._convert, self._stated = convert, blind.stated(blind_bearings)
        self._lidars: dict[str, Lidar] = {}
        self._merger, self._field = Merger(), FieldOfView()
        self._stamp: float | None = None
        self._frame = ""

    def sweep(self, scan: Scan, odometry_at: Callable[[float, float], Odometry | None]) -> Sweep:
        """Lay the scan on the ring through its mount, less the blind bearings.

        `odometry_at` takes the stamp and the seconds since the last scan.
        """
        if np.ndim(scan.ranges) != 1:
            raise InputError(
                "a Scan holds one row of ranges; for many rows, use load_model().predict(ranges)"
            )
        clock = self._stamp, self._frame
        elapsed, lidar = self._advance(scan), self._lidar(scan.frame)
        try:
            ring, layout = resample(scan, lidar.mount, self._ignore_within)
        except InputError as error:
            if elapsed == math.inf:  # an unreadable message turns no clock back
                (self._stamp, self._frame), elapsed = clock, NOMINAL_PERIOD
            return Sweep(elapsed, problem=str(error))
        visible, robot = layout.visible, odometry_at(scan.stamp, elapsed)
        own = Part(
            scan.frame, scan.stamp, *lidar.unblinded(ring, visible, elapsed), lidar.mount, robot
        )
        part = self._merger.merged(own)
        seen = max(int(np.count_nonzero(part.visible)), 1)
        valid_share = min(int(np.count_nonzero(part.ring < NO_RETURN)) / seen, 1.0)
        if valid_share < 0.5 and in_millimetres(scan):
            return Sweep(elapsed, valid_share=valid_share, problem=_MILLIMETRES)
        if valid_share < _MIN_VALID_SHARE:
            return Sweep(elapsed, part.ring, valid_share=valid_share, problem=DEAD)
        covered = (visible, lidar.blind) if part is own else (part.visible, _NONE_BLIND)
        facing = self._field.facing(*covered)
        sweep = self._sweep(part, facing, lidar.slits, elapsed, valid_share)
        if part is own and (seconds := scan.seconds):
            order = np.roll(layout.order, -facing) if facing else layout.order
            return sweep._replace(seconds=seconds, beam_order=order)
        return sweep

    def update_self_filter(self) -> bool:
        """Look for blind bearings in the last scan. True if some show the robot's own parts."""
        return self._frame in self._lidars and self._lidars[self._frame].learn()

    def blind_bearings(self) -> str:
        """In the form of the setting of that name."""
        masks = [lidar.blind for lidar in self._lidars.values()]
        return blind.as_text(np.any([_NONE_BLIND, *masks], axis=0))

    def warnings(self) -> list[str]:
        return [doubt for doubt in map(self.mounts.doubt, self._lidars) if doubt][:1]

    def _lidar(self, frame: str) -> Lidar:
        mount, lidar = self.mounts.mount(frame), self._lidars.get(frame)
        if lidar and lidar.mount == mount:
            return lidar
        if lidar or len(self._lidars) >= MOST_LIDARS:
            self._lidars, self._merger, self._field = {}, Merger(), FieldOfView()
        return self._lidars.setdefault(frame, Lidar(mount, self._stated))

    def _sweep(
        self, part: Part, facing: int, slits: np.ndarray | None, elapsed: float, valid_share: float
    ) -> Sweep:
        ring, visible, mount, turn = part.ring, part.visible, part.mount, math.radians(facing)
        if facing:
            ring, visible = np.roll(ring, -facing), np.roll(visible, -facing)
            slits = None if slits is None else np.roll(slits, -facing)
            mount = mount._replace(yaw=mount.yaw - turn)
        return Sweep(
            elapsed,
            self._convert(ring) if self._convert else ring,
            visible,
            np.count_nonzero(visible) == RING_SIZE,
            valid_share,
            mount,
            frame=part.frame,
            slits=slits,
            stamp=part.stamp,
            odometry=part.robot,
            facing=turn,
        )

    def _advance(self, scan: Scan) -> float:
        previous, stamp, same_lidar = self._stamp, scan.stamp, scan.frame == self._frame
        self._stamp, self._frame = stamp, scan.frame
        if previous is None or not stamp > previous - _STAMP_JITTER:
            return math.inf
        if not same_lidar and stamp <= previous:
            self._stamp = previous
            return _NO_TIME
        return stamp - previous if stamp > previous else NOMINAL_PERIOD
