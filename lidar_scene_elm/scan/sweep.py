"""One scan on its way: a sweep is what it measured, and an observation what the ELM reads."""

from __future__ import annotations

import cmath
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE, clean, front_of
from lidar_scene_elm.scan.se2 import SE2

NOMINAL_PERIOD = 0.1
"""Seconds assumed between scans whose stamps do not rise."""

HOLD_SECONDS = 0.5
"""For which the last label outlasts unusable scans."""

_BOTH_SIDES_DEGREES = 300  # with fewer, the blind sector can hide a whole jamb


class Pose(NamedTuple):
    """The lidar's, in the frame of the poses. `heading` is that of the ring's index 90."""

    position: complex
    heading: float
    robot: Odometry  # the base's pose in the same frame, which TF does not know
    odometry: Odometry | None = None  # the same by the odometry, while that is trusted
    reset: bool = False  # it does not continue the earlier poses
    is_degenerate: bool = False  # the scans show no motion in one direction, as between bare walls

    def into(self, localise: Callable[[Odometry], SE2 | None]) -> SE2 | None:
        """From the poses' frame to a map's, given the same for the frame of a robot's pose."""
        known = self.odometry or self.robot
        onto = localise(known)
        return onto and self.robot.pose.align_to(onto.compose(known.pose))

    @property
    def of_the_ring(self) -> SE2:
        return SE2(self.position, self.heading)


class Sweep(NamedTuple):
    """A scan laid on the ring. Nothing in it is remembered or repaired."""

    elapsed: float  # seconds since the previous scan; infinite after a break in time
    ring: np.ndarray = np.full(RING_SIZE, NO_RETURN, np.float32)
    visible: np.ndarray = np.zeros(RING_SIZE, bool)  # the degrees that the lidar looks at
    all_round: bool = False
    valid_share: float = 0.0
    mount: Mount = Mount()
    pose: Pose | None = None
    problem: str = ""  # why the scan is unusable
    frame: str = ""  # of the lidar that `mount` describes
    slits: np.ndarray | None = None  # the blind degrees, where their sector is narrow
    stamp: float = 0.0
    odometry: Odometry | None = None  # what it says of the robot at that stamp
    facing: float = 0.0  # radians from the robot's heading to the ring's index 90
    seconds: float = 0.0  # that the scan took, if its header says
    beam_order: np.ndarray | None = None  # of each degree, from 0 for the first beam to 1
    previous: Sweep | None = None  # deskewed in hindsight, which the grid prefers to this one

    def in_own_frame(self, point: complex) -> complex:
        """A point of the poses' frame, in the scan's."""
        assert self.pose
        seen = (point - self.pose.position) * cmath.rect(1, -self.pose.heading - self.mount.yaw)
        return seen.conjugate() if self.mount.upside_down else seen

    @property
    def true_mount(self) -> Mount:
        """On the robot, whichever way the ring faces."""
        return self.mount._replace(yaw=round(self.mount.yaw + self.facing, 6))

    @property
    def sees_both_sides(self) -> bool:
        """Whether one scan shows enough of a door that the lidar stands in."""
        return self.all_round or int(np.count_nonzero(self.visible)) >= _BOTH_SIDES_DEGREES


class View(Enum):
    """Where the rear vector came from."""

    NONE = "none"
    FRONT = "front only"
    MEMORY = "rear from memory"
    LIDAR = "rear from lidar"


@dataclass
class Observation:
    """One scan, ready to be classified."""

    sweep: Sweep
    completed: np.ndarray  # its ring, with what memory could add to it
    view: View

    @cached_property
    def ring(self) -> np.ndarray:
        """Cleaned, which the scans that nobody reads are spared."""
        return clean(self.completed)

    @property
    def has_rear(self) -> bool:
        return self.view in (View.MEMORY, View.LIDAR)

    @property
    def raw(self) -> np.ndarray:
        """The front vector before cleaning."""
        return front_of(self.sweep.ring)

    @property
    def position(self) -> complex | None:
        """Of the lidar, in the frame of the poses."""
        return self.sweep.pose.position if self.sweep.pose else None
