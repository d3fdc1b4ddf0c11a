"""When a scan's label is due, and whether the scene ELM reads the scan."""

from __future__ import annotations

import math
from collections.abc import Callable

from lidar_scene_elm.doors.tracking import DoorTracker
from lidar_scene_elm.motion.motion import AT_REST, Motion
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.sweep import Sweep

_SHORTEST_PERIOD, _LONGEST_PERIOD = 0.08, 0.5  # seconds between readings
_DUE_METRES = 0.2  # between readings; closer scans are near copies
_STALE_METRES, _STALE_SECONDS = 0.45, 1.0  # an older reading may be of another place
_LATE = 1.5  # times the last period, from which a scan has been lost
_SPEEDING_UP = 1.3  # times its usual step, that a robot may go by the next scan


class Schedule:
    """Between doors the label is an average over seconds, which one scan later is as good.

    So the label is due at the first of three moments: at a glance, if the robot is sure to be
    between doors; once the pose shows that it is; or when the scene ELM has read the scan.
    """

    def __init__(self, tracker: DoorTracker, may_wait: Callable[[], bool]) -> None:
        """`may_wait` tells whether a label can rest on the scene ELM's last reading."""
        self._tracker, self._may_wait = tracker, may_wait
        self._seconds, self._pose = math.inf, Rigid()  # since the last reading, and at it
        self._settled_seconds = 0.0  # within which the next scan lies between doors too
        self.start()

    @property
    def is_settled(self) -> bool:
        return self._settled_seconds > 0

    def start(self) -> None:
        self.elapsed, self.is_between_doors = math.inf, False
        self._is_due = self._is_taken = self._reads = False

    def glance(self, elapsed: float) -> None:
        """At a scan that is sure to be usable."""
        if not self._is_due and elapsed < self._settled_seconds and self._may_wait():
            self.elapsed, self.is_between_doors, self._is_due = elapsed, True, True

    def follow(self, sweep: Sweep) -> None:
        """For a sweep that the tracker has just followed."""
        self.elapsed, (reads, is_urgent) = sweep.elapsed, self._reading(sweep)
        is_urgent |= not self._may_wait()
        self._reads = reads or is_urgent
        self._is_due |= not is_urgent

    def take_the_reading(self) -> bool:
        """Whether the scene ELM reads this scan. After that, the label is due in any case."""
        self._is_due = True
        return self._reads

    def take_the_label(self) -> bool:
        """True once for each scan."""
        is_new, self._is_taken = self._is_due and not self._is_taken, self._is_due
        return is_new

    def finish(self, motion: Motion | None) -> None:
        """After a longer gap than the last one, the robot may be anywhere."""
        self._settled_seconds = 0.0
        if motion:
            step = _SPEEDING_UP * motion.spacing
            is_fresh = abs(motion.pose.position - self._pose.shift) + step < _STALE_METRES
            if is_fresh and self._tracker.is_between_doors(step):
                self._settled_seconds = min(_STALE_SECONDS - self._seconds, _LATE * self.elapsed)

    def _reading(self, sweep: Sweep) -> tuple[bool, bool]:
        """Whether the scene ELM reads it, and whether the label must wait for that."""
        self._seconds = math.inf if sweep.problem else self._seconds + sweep.elapsed
        if sweep.problem or self._seconds < _SHORTEST_PERIOD:
            return bool(sweep.problem), bool(sweep.problem)
        pose, seconds = sweep.pose.of_the_ring if sweep.pose else Rigid(), self._seconds
        step, tracker = self._pose.step_to(pose), self._tracker
        metres, is_parked = abs(step.shift), step.size < AT_REST
        can_wait = seconds < _STALE_SECONDS and metres < _STALE_METRES
        can_wait = can_wait and tracker.is_between_doors()
        is_a_copy = can_wait and metres < _DUE_METRES
        if seconds < _LONGEST_PERIOD and (
            is_a_copy or (is_parked and tracker.starts_clear_of_doors())
        ):
            return False, False
        self._seconds, self._pose = 0.0, pose
        return True, not can_wait
