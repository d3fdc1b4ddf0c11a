"""The doors round a moving robot: from sweeps to tracks, and from tracks to answers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import Enum
from typing import Protocol

from lidar_scene_elm.doors.candidates import Verdicts
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.tracks import Tracks
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.scan.sweep import Sweep

_WIDEST_SPACING = 0.45  # metres between scans; beyond it a door is passed before it is judged
_CLOSE, _SCENE_REACH = 1.6, 0.2  # metres from a door's middle, and beyond its band
_NEXT_TO_NOTHING = 0.01  # a probability that cannot change the label
_TRUST_IN_A_SCAN, _TRUST_IN_A_LOOK = 0.8, 0.9  # with sparse scans, neither alone is certain
_RUN_UP_METRES, _METRES_PER_RADIAN = 0.7, 0.2  # until a lidar with a blind side has seen round
_CARRIED_SECONDS = 2.0  # in which the scans take over from frozen odometry, if they can
_UNMOVED_METRES = 0.3  # one who starts in a doorway sees its wall edge-on, and doubts the door


class DoorwaySource(Enum):
    """What decides whether the label is doorway."""

    DOORS = "tracked doors"
    NO_ODOMETRY = "scene ELM: no odometry"
    STUCK = "scene ELM: the odometry stands still while the scans change"
    SPARSE = "scene ELM: the scans are too far apart"
    STARTING = "scene ELM: just started"
    MODEL = "scene ELM: the model has no door ELM"


class DoorFinder(Protocol):
    look_metres: float
    """Of driving between two looks."""

    def look(self, lidar: complex) -> Verdicts:
        """At the local grid round the lidar."""


class DoorTracker:
    """For each sweep that the local map has followed: `follow`, then any questions and `judge`."""

    def __init__(self, finder: DoorFinder | None, local_map: LocalMap) -> None:
        """Without a finder it finds no doors."""
        self.finder, self.tracks, self._map = finder, Tracks(), local_map
        self.verdicts: Verdicts | None = None  # if the last sweep was worth a look
        self.source, self._has_judged = DoorwaySource.STARTING, False
        self._stuck_seconds = 0.0

    def follow(self, sweep: Sweep) -> None:
        self.verdicts = None
        if not (sweep.pose and (motion := self._map.motion)):
            self.source = DoorwaySource.NO_ODOMETRY
            if sweep.elapsed == math.inf:
                self.tracks.forget()
            return
        if self._map.restarted:
            self._has_judged = False
            self.tracks.forget()
            if sweep.sees_both_sides:  # so that a robot which starts in a doorway says so at once
                self.judge(sweep)
        elif change := sweep.pose.changeover:
            self.tracks.change_over(change, sweep.pose.position, motion.driven)
            if change.spoiled and sweep.sees_both_sides:
                self.judge(sweep)
        run_up = motion.driven + _METRES_PER_RADIAN * motion.turned
        self._stuck_seconds = (self._stuck_seconds + min(sweep.elapsed, 1)) * motion.stuck
        if motion.stuck:
            self.source = DoorwaySource.STUCK
            self.tracks.near = []  # the scans may yet take over, and then the doors are still known
            if self._stuck_seconds > _CARRIED_SECONDS:
                self.tracks.forget()
        elif motion.spacing > _WIDEST_SPACING:
            self.source = DoorwaySource.SPARSE
            self.judge(sweep)  # before the label, since the last look was from elsewhere
        elif self._has_judged and (sweep.sees_both_sides or run_up > _RUN_UP_METRES):
            self.source = DoorwaySource.DOORS
        else:
            self.source = DoorwaySource.STARTING

    def judge(self, sweep: Sweep) -> None:
        """Add the sweep to the grid. If a look is due, its verdicts go to the tracks."""
        is_due = self._map.update_grid(sweep, self.finder.look_metres if self.finder else math.inf)
        if is_due and self.finder and (motion := self._map.motion):
            self.verdicts, self._has_judged = self.finder.look(motion.pose.position), True
            self.tracks.add(self.verdicts, motion.pose.position, motion.driven)

    def doorway(self, scene_probability: float) -> float | None:
        """The probability that the lidar is in a doorway; None where the tracks cannot tell.

        The scene ELM's probability counts only close to a tracked door, whose depth it sees better.
        With sparse scans it counts everywhere, and the few looks at a door only support it.
        """
        motion = self._map.motion
        if self.source not in (DoorwaySource.DOORS, DoorwaySource.SPARSE) or not motion:
            return None
        lidar, tracked, widened = motion.pose.position, 0.0, 0.0
        for door in self._open_doors_at(lidar):
            tracked = max(tracked, door.confidence * door.holds(lidar))
            widened = max(widened, scene_probability * door.holds(lidar, _SCENE_REACH))
        if self.source is DoorwaySource.SPARSE:
            return 1 - (1 - _TRUST_IN_A_SCAN * scene_probability) * (1 - _TRUST_IN_A_LOOK * tracked)
        if motion.driven < _UNMOVED_METRES:  # neither ELM is sure yet, so they support each other
            return 1 - (1 - tracked) * (1 - widened)
        return max(tracked, widened)

    def is_between_doors(self, margin: float = 0.0) -> bool:
        """Whether the tracks say that this is no doorway, whatever the scene ELM says.

        With a `margin`, that holds for so many metres further too.
        """
        return self.source is DoorwaySource.DOORS and self._is_clear(margin)

    def starts_clear_of_doors(self) -> bool:
        """The same before the run-up, which a robot that is parked never makes."""
        return self.source is DoorwaySource.STARTING and self._has_judged and self._is_clear(0.0)

    def _is_clear(self, margin: float) -> bool:
        if not (motion := self._map.motion):
            return False
        lidar = motion.pose.position
        close = self._open_doors_at(lidar)
        return all(door.holds(lidar, _SCENE_REACH + margin) < _NEXT_TO_NOTHING for door in close)

    def _open_doors_at(self, lidar: complex) -> Iterator[Door]:
        near, shut, motion = self.tracks.near, self.tracks.shut, self._map.motion
        if motion and motion.driven < _UNMOVED_METRES:
            near = [*near, *self.tracks.doubtful]
        return (
            door for door in near if abs(door.position - lidar) < _CLOSE and door.id not in shut
        )
