"""When the scene ELM reads a scan: often enough for the label, and seldom before it goes out."""

from __future__ import annotations

import math
from enum import Enum, auto

from lidar_scene_elm.doors.tracking import DoorTracker
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.sweep import Sweep
from lidar_scene_elm.world.motion import AT_REST, Motion

_SHORTEST_PERIOD, _LONGEST_PERIOD = 0.08, 0.5  # seconds between readings
_DUE_METRES = 0.2  # between readings; closer scans are near copies
_STALE_METRES, _STALE_SECONDS = 0.45, 1.0  # an older reading may be of another place
_LATE = 1.5  # times the last period, from which a scan has been lost
_SPEEDING_UP = 1.3  # times its usual step, that a robot may go by the next scan


class Reading(Enum):
    BEFORE_THE_LABEL = auto()
    AFTER_THE_LABEL = auto()  # and so for the next one
    NONE = auto()


class SceneSchedule:
    """Between doors the label is an average over seconds, which one scan later is as good."""

    def __init__(self) -> None:
        self._seconds, self._pose = math.inf, Rigid()  # since the last reading, and at it

    def settled_seconds(self, period: float, tracker: DoorTracker, motion: Motion | None) -> float:
        """A scan that comes within these is sure to lie between doors too.

        `period` is the time between the last two. After a longer gap the robot may be anywhere.
        """
        if not motion:
            return 0.0
        step = _SPEEDING_UP * motion.spacing
        is_fresh = abs(motion.pose.position - self._pose.shift) + step < _STALE_METRES
        if not (is_fresh and tracker.is_between_doors(step)):
            return 0.0
        return min(_STALE_SECONDS - self._seconds, _LATE * period)

    def reading(self, sweep: Sweep, tracker: DoorTracker) -> Reading:
        """For a sweep that the tracker has just followed."""
        self._seconds += sweep.elapsed
        if sweep.problem:
            self._seconds = math.inf
            return Reading.BEFORE_THE_LABEL
        if self._seconds < _SHORTEST_PERIOD:
            return Reading.NONE
        pose, reading = sweep.pose.of_the_ring if sweep.pose else Rigid(), Reading.BEFORE_THE_LABEL
        step = self._pose.step_to(pose)
        metres, is_parked = abs(step.shift), step.size < AT_REST
        if is_parked and self._seconds < _LONGEST_PERIOD and tracker.starts_clear_of_doors():
            return Reading.NONE
        if self._seconds < _STALE_SECONDS and metres < _STALE_METRES and tracker.is_between_doors():
            if self._seconds < _LONGEST_PERIOD and metres < _DUE_METRES:
                return Reading.NONE
            reading = Reading.AFTER_THE_LABEL
        self._seconds, self._pose = 0.0, pose
        return reading
