"""Every door of a drive, and each change of its state, though the tracker has forgotten it."""

from __future__ import annotations

from collections.abc import Iterable

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.register import KnownDoor
from lidar_scene_elm.doors.tracks import Tracks


class DoorLog:
    def __init__(self) -> None:
        self._first_seen: dict[int, float] = {}
        self._doors: dict[int, Door] = {}

    def follow(self, time: float, tracks: Tracks) -> None:
        for door in tracks.doors:
            self._first_seen.setdefault(door.id, time)
            self._doors[door.id] = door
        for number in tracks.withdrawn:
            self._doors.pop(number, None)

    def rows(self) -> list[tuple[float, Door]]:
        """When each was first announced, and its last state. Withdrawn ones are left out."""
        return [(self._first_seen[number], door) for number, door in sorted(self._doors.items())]


class StateLog:
    def __init__(self) -> None:
        self.rows: list[tuple[float, KnownDoor]] = []  # when first known, and at each change
        self._last: dict[int, int] = {}  # each door's last row, by its id

    def follow(self, time: float, doors: Iterable[KnownDoor]) -> None:
        for known in doors:
            number = self._last.get(known.door.id)
            if number is None or self.rows[number][1].shut != known.shut:
                self._last[known.door.id] = len(self.rows)
                self.rows.append((time, known))
            elif known.name and not self.rows[number][1].name:
                self.rows[number] = (self.rows[number][0], known)
