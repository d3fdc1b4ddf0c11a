"""What happens to a robot among places, each thing once. The node and `events` share this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from lidar_scene_elm.doors.leaf import OPEN, SHUT
from lidar_scene_elm.places.places import Place, Places
from lidar_scene_elm.visits import Event, place_event

_AT_THE_DOOR = 1.5  # metres from its middle; a robot that turns up further away has not passed it


def _event(what: str, place: Place) -> Event:
    return place_event(what, place.name, place.id, place.kind)


class Events:
    """A place holds while the pose is unknown, so a pause of the localiser is no event."""

    def __init__(self) -> None:
        self._place: Place | None = None
        self._floor = ""
        self._shut: set[int] = set()  # ids

    def on_floor(self, name: str) -> Iterator[Event]:
        if name != self._floor:
            if self._place:
                yield _event("left", self._place)
            self._floor, self._place, self._shut = name, None, set()
            yield {"event": "floor", "name": name}

    def at(self, places: Places, number: int, position: complex | None) -> Iterator[Event]:
        """`number` is the id of the robot's place; 0 for none."""
        old = self._place and places.by_id.get(self._place.id, self._place)
        if position is None:
            return
        self._place = new = places.by_id.get(number)
        if (old and old.id) == (new and new.id):
            return
        if old:
            yield _event("left", old)
        if old and new:
            doors = [door for door, sides in places.passages if set(sides) == {old.id, new.id}]
            door = min(doors, key=lambda each: abs(each.position - position), default=None)
            if door and abs(door.position - position) < _AT_THE_DOOR + door.width / 2:
                name = places.door_names[door.id].text
                yield {"event": "passed", "name": name, "from": old.name, "to": new.name}
        if new:
            yield _event("entered", new)

    def of_doors(self, places: Places, states: Mapping[str, str]) -> Iterator[Event]:
        """A door that is first seen open has not opened."""
        for name, state in states.items():
            door = places.door_named(name) if state in (OPEN, SHUT) else None
            if door and (state == SHUT) != (door.id in self._shut):
                self._shut ^= {door.id}
                yield {
                    "event": "shut" if state == SHUT else "opened",
                    "name": places.door_names[door.id].text,
                }
