"""A sweep: what one scan measured, laid on the ring, with the pose from which it did."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import RING_SIZE

_BOTH_SIDES_DEGREES = 300


class Pose(NamedTuple):
    """The lidar in the odometry frame. `heading` is that of the ring's index 90."""

    position: complex
    heading: float
    robot: Odometry


class Sweep(NamedTuple):
    """Nothing in it is remembered or repaired."""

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

    @property
    def sees_both_sides(self) -> bool:
        """Whether one scan shows enough of a door that the lidar stands in."""
        return self.all_round or int(np.count_nonzero(self.visible)) >= _BOTH_SIDES_DEGREES
