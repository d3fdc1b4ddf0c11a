"""Every door of a drive, and each change of its state, though the tracker has forgotten it."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.registry import KnownDoor


class DoorLog:
    """All are in the frame of the poses, and withdrawn ones are left out."""

    def __init__(self) -> None:
        self._first_seen: dict[int, float] = {}
        self._doors: dict[int, KnownDoor] = {}
        self._changes: list[tuple[float, KnownDoor]] = []

    def add(self, time: float, doors: Iterable[KnownDoor], withdrawn: Collection[int]) -> None:
        for number in withdrawn:
            self._doors.pop(number, None)
        for known in doors:
            self._first_seen.setdefault(number := known.door.id, time)
            if number not in self._doors or self._doors[number].state != known.state:
                self._changes.append((time, known))
            self._doors[number] = known

    def rows(self) -> list[tuple[float, Door]]:
        """When each was first announced, and its last shape."""
        return [(self._first_seen[n], known.door) for n, known in sorted(self._doors.items())]

    def changes(self) -> list[tuple[float, KnownDoor]]:
        """When each was first known, and each change of its state."""
        return [
            (time, known._replace(name=known.name or last.name))
            for time, known in self._changes
            if (last := self._doors.get(known.door.id))
        ]
