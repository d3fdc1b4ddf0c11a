"""The places of a map, with their names and the doors between them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, SCENE_CLASSES, usual_name
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.occupancy_grid import Layout
from lidar_scene_elm.maps.paint import OWN_CLASS, UNPAINTED
from lidar_scene_elm.places.navigation.localisation import ROBOT_RADIUS
from lidar_scene_elm.places.navigation.speed import SpeedSettings

MOST_ID = 2**16 - 1
NARROWEST_DOOR = 0.3  # metres, of a door that a user draws or paints
RED = SCENE_CLASSES.index(DOORWAY)
Window = tuple[slice, slice]
Pose = tuple[float, float, float]  # x, y and yaw

# Metres beyond the wall's face, and shares of the width, at which a door's sides are read.
_BEYOND, _ACROSS = np.arange(0.2, 0.6, 0.1), np.linspace(-0.3, 0.3, 5)
AROUND = np.concatenate(
    [[0], np.outer(np.arange(1, 7) / 6, np.exp(1j * np.arange(12) * np.pi / 6)).ravel()]
)
"""A point, and then rings round it out to 1, the nearest first."""

_ROOMS = ("#a8e0b8", "#f5e6a3", "#f6c9b4", "#cfe8a0", "#f3c6d8", "#9fdcd0", "#e3d2b4")
_BY_CLASS = {ROOM: _ROOMS, CORRIDOR: ("#9cc7f0", "#74a9e4", "#c4e0fa", "#8fb4d0")}
_OWN_CLASSES = ("#d0b4ee", "#b897e0", "#e4d4f7")


class Segments(NamedTuple):
    """Places before they have names."""

    ids: np.ndarray  # of the map's size: each cell's place, from 1; 0 for none
    kinds: dict[int, str]
    doors: list[Door]  # in the map's frame


class Place(NamedTuple):
    id: int
    name: str
    kind: str  # its class
    area: float
    pose: Pose  # where a robot is sent
    own_kind: bool = False  # the user has set the class, so an updated map does not change it
    speed: float | None = None  # in percent, where the user has set one for this place
    own_pose: bool = False

    def percent(self, speeds: SpeedSettings) -> float:
        return self.speed or speeds.percent_of(self.kind)

    def with_a_fitting_name(self, among: Places) -> Place:
        """An automatic name follows the class, unless the user has given that name to another."""
        name = usual_name(self.kind, self.id)
        others = (place.name for place in among.by_id.values() if place.id != self.id)
        is_taken = name in map(str.casefold, [*others, *among.marks, *among.doors_by_name()])
        return self if self.own_name or is_taken else self._replace(name=name)

    @property
    def own_name(self) -> bool:
        return self.name not in (usual_name(ROOM, self.id), usual_name(CORRIDOR, self.id))


class Passage(NamedTuple):
    door: Door
    places: tuple[int, int]  # the ids before and behind it


class DoorName(NamedTuple):
    text: str
    after: tuple[str, ...] | None = None  # the places that gave it; None if the user did
    former: tuple[str, ...] = ()  # names that still find the door


class KeepOut(NamedTuple):
    name: str
    corners: tuple[complex, ...]


class Spot(NamedTuple):
    name: str
    pose: Pose


class Places(NamedTuple):
    ids: np.ndarray  # as in Segments; row 0 is at the layout's origin
    layout: Layout
    frame: str
    by_id: dict[int, Place]
    passages: list[Passage]
    last_id: int = 0  # the latest given out, so that a lost place's name is not soon used again
    door_names: Mapping[int, DoorName] = {}  # never changed in place; by the door's id
    last_door_id: int = 0
    keepouts: tuple[KeepOut, ...] = ()
    free: np.ndarray | None = None  # the map's free cells, once `ids` cover the furniture too
    spots: tuple[Spot, ...] = ()
    robot_radius: float = ROBOT_RADIUS  # by which the saved keep-out mask is grown
    walls: np.ndarray | None = None  # the map's occupied cells, where they are known

    def at(self, point: complex, within: float = 0.0) -> Place | None:
        """The place at a point, or else the nearest one `within` so many metres."""
        ids = self.layout.sample(self.ids, point + within * AROUND)
        return self.by_id.get(int(ids[(ids > 0).argmax()]))

    @property
    def kinds(self) -> dict[int, str]:
        return {number: place.kind for number, place in self.by_id.items()}

    @property
    def doors(self) -> list[Door]:
        return [door for door, _ in self.passages]

    def changed(self, place: Place) -> Places:
        """With this in place of the one that has its id."""
        return self._replace(by_id=self.by_id | {place.id: place.with_a_fitting_name(self)})

    def doors_by_name(self) -> dict[str, Door]:
        return {self.door_names[d.id].text: d for d in self.doors if d.id in self.door_names}

    @property
    def marks(self) -> list[str]:
        """The names of the spots and the zones."""
        return [*(spot.name for spot in self.spots), *(zone.name for zone in self.keepouts)]

    def door_named(self, name: str) -> Door | None:
        """By its name, or else by one that it had."""
        earlier = (d for d in self.doors if name in self.door_names.get(d.id, DoorName("")).former)
        return self.doors_by_name().get(name) or next(earlier, None)

    def without_furniture(self) -> Places:
        return (
            self
            if self.free is None
            else self._replace(ids=np.where(self.free, self.ids, 0), free=None)
        )

    def named(self, name: str) -> Place | None:
        return self.by_name().get(name)

    def by_name(self) -> dict[str, Place]:
        """An automatic name follows its place's class, and the former one still finds it."""
        automatic = [place for place in self.by_id.values() if not place.own_name]
        former = {usual_name(kind, p.id): p for p in automatic for kind in (ROOM, CORRIDOR)}
        former = {name: place for name, place in former.items() if name not in self.marks}
        return former | {place.name: place for place in self.by_id.values()}

    def summary(self) -> str:
        counts = {"place": len(self.by_id), "door": len(self.passages)}
        return " and ".join(f"{n} {name}{'' if n == 1 else 's'}" for name, n in counts.items())

    def neighbours(self) -> dict[int, set[int]]:
        """Through a door, or across a cut without one."""
        pairs = {passage.places for passage in self.passages} | touching(self.ids)
        found: dict[int, set[int]] = {number: set() for number in self.by_id}
        for first, second in pairs:
            found[first].add(second)
            found[second].add(first)
        return found

    def lookup(self, values: dict[int, int], default: int, kind: type = np.int8) -> np.ndarray:
        """Each cell's value, by its place."""
        table: np.ndarray = np.full(MOST_ID + 1, default, kind)
        table[list(values)] = list(values.values())
        return table[self.ids]

    def paint(self) -> np.ndarray:
        """Each cell's index in SCENE_CLASSES, or OWN_CLASS, or UNPAINTED."""
        paint = self.lookup({n: colour_of(p.kind) for n, p in self.by_id.items()}, UNPAINTED)
        for door, window, offsets, beside in self.round_doors(1.0):
            paint[window][beside & door.in_doorway(offsets)] = RED
        return paint if self.free is None else np.where(self.free, paint, np.int8(UNPAINTED))

    def round_doors(self, reach: float) -> Iterator[tuple[Door, Window, np.ndarray, np.ndarray]]:
        """For each door a window of cells, their offsets from it, and which lie in its places."""
        for door, sides in self.passages:
            window, points = self.layout.window(self.ids.shape, door.position, reach + door.width)
            yield (
                door,
                window,
                door.offset(points),
                (self.ids[window] == sides[0]) | (self.ids[window] == sides[1]),
            )


def colour_of(kind: str) -> int:
    return SCENE_CLASSES.index(kind) if kind in SCENE_CLASSES else OWN_CLASS


def sides_of(door: Door, ids: np.ndarray, layout: Layout) -> tuple[int, int] | None:
    """The place before a door and the one behind it. With the same on both sides, it is no door."""
    patch = np.add.outer(door.depth / 2 + _BEYOND, 1j * door.width * _ACROSS).ravel() * door.through
    counts = [
        np.bincount(layout.sample(ids, door.position + side * patch), minlength=2)
        for side in (-1, 1)
    ]
    before, behind = (int(each[1:].argmax()) + 1 if each[1:].any() else 0 for each in counts)
    return (before, behind) if before and behind and before != behind else None


def touching(ids: np.ndarray) -> set[tuple[int, int]]:
    pairs: set[tuple[int, int]] = set()
    for one, other in ((ids[1:], ids[:-1]), (ids[:, 1:], ids[:, :-1])):
        meet = (one != other) & (one > 0) & (other > 0)
        pairs |= set(zip(one[meet].tolist(), other[meet].tolist(), strict=True))
    return pairs


def place_colours(places: Places) -> dict[int, str]:
    """Neighbours differ. A place prefers the tint of its id, so that an edit recolours few."""
    colours: dict[int, str] = {}
    for number, others in places.neighbours().items():
        tints = _BY_CLASS.get(places.by_id[number].kind, _OWN_CLASSES)
        first, taken = number % len(tints), {colours.get(other) for other in others}
        choices = (*tints[first:], *tints[:first], *_ROOMS)
        colours[number] = next((tint for tint in choices if tint not in taken), choices[0])
    return colours
