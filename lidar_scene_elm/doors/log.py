"""Every door of a drive, including those that the tracker has since forgotten."""

from __future__ import annotations

from lidar_scene_elm.doors.door import Door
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
