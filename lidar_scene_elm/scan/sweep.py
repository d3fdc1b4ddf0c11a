"""A sweep: what one scan measured, laid on the ring, with the pose from which it did."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import RING_SIZE


class Pose(NamedTuple):
    """The lidar in the odometry frame. `heading` is that of the ring's index 90."""

    position: complex
    heading: float
    frame: str = ""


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
