"""Places and events without a map. A place is known again by the trail that the robot left in it.

This is no SLAM. A name holds as long as the poses have not drifted by the width of a doorway.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN, usual_name
from lidar_scene_elm.doors.tracks import Tracks

Event = dict[str, object]

_STEP, _TRAIL_POINTS = 0.1, 1500  # metres between points, and how many are kept
_SAME_POSITION = 0.6  # metres from an earlier point
_SETTLED = 15  # points of a place, after which another class means another place
_AT_THE_DOOR = 1.5  # metres from its middle


def place_event(what: str, name: str, number: int, kind: str) -> Event:
    return {"event": what, "name": name, "id": number, "class": kind}


class Visits:
    """A place ends at a doorway, and where the class changes."""

    def __init__(self, tracks: Tracks) -> None:
        self.name, self._tracks = UNKNOWN, tracks
        self._id = self._last_id = self._count = 0
        self._points, self._ids = np.zeros(_TRAIL_POINTS, complex), np.zeros(_TRAIL_POINTS, int)
        self._votes: dict[int, Counter[str]] = {}  # for each place's class, by its id
        self._label = self._kind = UNKNOWN
        self._open_to: dict[int, int] = {}  # the place that each one borders on without a door
        self._shut: set[int] = set()
        self.reset()

    def reset(self) -> None:
        """The poses have jumped. The robot keeps its place, and knows no earlier one again."""
        self._points[:], self._last = math.inf, complex(math.inf)
        self._votes = {n: votes for n, votes in self._votes.items() if n == self._id}

    def update(self, label: str, position: complex | None) -> Iterator[Event]:
        if self._shut != self._tracks.shut:
            for number in (each.id for each in self._tracks.doors):
                if (number in self._shut) != (is_shut := number in self._tracks.shut):
                    yield {"event": "shut" if is_shut else "opened", "name": f"door_{number}"}
            self._shut = set(self._tracks.shut)
        has_moved = position is None or abs(position - self._last) > _STEP
        if label == UNKNOWN or (label == self._label and not has_moved):
            return
        was, self._label = self._label, label
        self._last = at = complex(math.nan) if position is None else position
        if label == DOORWAY:
            return
        if position is None:
            self._last = complex(math.inf)
        doors = (d for d in self._tracks.doors if abs(d.position - at) < _AT_THE_DOOR)
        door = min(doors, key=lambda each: abs(each.position - at), default=None)
        apart = np.abs(self._points - at)
        if door:  # only the trail on this side of it counts
            near = np.flatnonzero(apart < _SAME_POSITION)
            apart[near[door.offset(self._points[near]).real * door.offset(at).real < 0]] = math.inf
        if was == DOORWAY or not self._id:
            number = (
                int(self._ids[apart.argmin()]) if apart.min() < _SAME_POSITION else self._new_id()
            )
        else:
            number = self._place_without_a_door(apart, label)
        self._votes.setdefault(number, Counter())[label] += 1
        slot, self._count = self._count % _TRAIL_POINTS, self._count + 1
        self._points[slot], self._ids[slot] = self._last, number
        kind = self._class_of(number)
        name = usual_name(kind, number)
        if number != self._id:
            if self._id:
                yield place_event("left", self.name, self._id, self._kind)
            if door and self._id and was == DOORWAY:
                yield {"event": "passed", "name": f"door_{door.id}", "from": self.name, "to": name}
            yield place_event("entered", name, number, kind)
        self._id, self.name, self._kind = number, name, kind

    def _place_without_a_door(self, apart: np.ndarray, label: str) -> int:
        """`apart` is the robot's distance from each point of the trail."""
        apart[self._ids == self._id] = math.inf
        other = int(self._ids[apart.argmin()])
        is_known = apart.min() < _SAME_POSITION and self._class_of(other) == label
        is_settled = self._votes[self._id].total() >= _SETTLED
        if label == self._kind or not is_settled:
            if not (is_known and other < self._id):
                return self._id
            self._ids[self._ids == self._id] = other  # it came into a known place by another way
        elif not is_known:
            other = self._open_to.get(self._id, 0)
            if other not in self._votes or self._class_of(other) != label:
                other = self._new_id()
            self._open_to |= {self._id: other, other: self._id}
        return other

    def _new_id(self) -> int:
        """Places that have left the trail are forgotten."""
        self._votes = {n: votes for n, votes in self._votes.items() if n in self._ids}
        self._open_to = {n: other for n, other in self._open_to.items() if n in self._votes}
        self._last_id += 1
        return self._last_id

    def _class_of(self, number: int) -> str:
        return self._votes[number].most_common(1)[0][0]
