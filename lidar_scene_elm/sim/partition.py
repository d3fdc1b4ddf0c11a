"""A footprint divided into rectangles, with the doors and openings between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.sim.building import FREE, Box
from lidar_scene_elm.sim.site import CORRIDOR, NARROWEST_DOOR, Site

# Lengths are in metres. A pair is a range to draw from.
_MARGIN = 0.6  # of solid ground round the footprint
_CORNER_CHANCE, _JAMB = 0.55, (0.0, 0.2)  # of a door in a corner, and the wall that it leaves there
_DOORS_APART = 0.6  # between middles, so that two doors in one corner stay two


class Space(NamedTuple):
    """Between the middles of its walls."""

    low: complex
    high: complex
    kind: int

    @property
    def size(self) -> complex:
        return self.high - self.low

    @property
    def area(self) -> float:
        return self.size.real * self.size.imag

    def cut(self, at: float, upright: bool) -> tuple[Space, Space]:
        """At that distance from its low corner, by a line along y if `upright`."""
        if upright:
            end, start = complex(self.low.real + at, self.high.imag), self.low + at
        else:
            end, start = complex(self.high.real, self.low.imag + at), self.low + 1j * at
        return self._replace(high=end), self._replace(low=start)


class Partition(Site):
    """Add all spaces, then join them. `connect` gives a door to each that still lacks a way in."""

    def __init__(self, rng: np.random.Generator, size: complex, wall: float) -> None:
        super().__init__(rng, size + 2 * _MARGIN * (1 + 1j))
        self.wall = wall
        self.spaces: list[Space] = []
        self._groups: dict[Space, set[Space]] = {}

    def add(self, *spaces: Space) -> None:
        for space in spaces:
            self.spaces.append(space)
            self._groups[space] = {space}
            self.carve(self.inside(space), space.kind)

    def inside(self, space: Space) -> Box:
        middle, size = (space.low + space.high) / 2 + _MARGIN * (1 + 1j), space.size
        return Box(middle, 1, size.real - self.wall, size.imag - self.wall)

    def wall_between(self, one: Space, other: Space) -> Box | None:
        """The stretch that both have free floor beside. Its left side faces `other`."""
        low = complex(max(one.low.real, other.low.real), max(one.low.imag, other.low.imag))
        high = complex(min(one.high.real, other.high.real), min(one.high.imag, other.high.imag))
        span, middle = high - low, (low + high) / 2
        length = max(span.real, span.imag) - self.wall
        if one == other or abs(min(span.real, span.imag)) > 1e-6 or length <= 0:
            return None
        direction = 1 if span.real > span.imag else 1j
        side = 1 if (((other.low + other.high) / 2 - middle) / direction).imag > 0 else -1
        return Box(middle + _MARGIN * (1 + 1j), side * direction, length, self.wall)

    def neighbours(self, space: Space, least: float) -> list[Space]:
        """Those that share so many metres of wall with it, in random order."""
        walls = ((other, self.wall_between(space, other)) for other in self.spaces)
        found = [other for other, wall in walls if wall and wall.length >= least]
        return [found[number] for number in self.rng.permutation(len(found))]

    def are_joined(self, one: Space, other: Space) -> bool:
        return other in self._groups[one]

    def open_up(self, one: Space, other: Space, share: float = 1.0) -> None:
        """Take away that share of the wall between them."""
        if wall := self.wall_between(one, other):
            along = self.side() * (1 - share) * wall.length / 2
            gap = Box(wall.at(along, 0), wall.direction, share * wall.length, wall.width + 0.1)
            cells = self.floor.cells_in(gap)
            self.floor.materials[cells], self.floor.places[cells] = FREE, min(one.kind, other.kind)
            way = Box(gap.centre, gap.direction, min(gap.length, 1.0), self.kept_clear)
            self.keep_clear[self.floor.cells_in(way)] = True
            self._join(one, other)

    def door(
        self,
        one: Space,
        other: Space,
        opening: float,
        at: float | None = None,
        *,
        shut: bool = False,
    ) -> bool:
        """It mostly swings into `other`. `at` is its place along the wall, from -1 to 1."""
        wall = self.wall_between(one, other)
        if not wall or (opening := self.fitted(opening, wall.length)) < NARROWEST_DOOR:
            return False
        play = (wall.length - opening) / 2
        if at is not None:
            along = at * play * (wall.direction.real + wall.direction.imag)
        elif self.chance(_CORNER_CHANCE):
            along = self.side() * max(play - self.rng.uniform(*_JAMB), 0)
        else:
            along = self.rng.uniform(-play, play)
        door = Box(wall.at(along, 0), wall.direction, opening, wall.width)
        if any(abs(door.centre - each.centre) < _DOORS_APART for each in self.doors):
            return False
        self.add_door(door, may_be_shut=shut)
        self._join(one, other)
        return True

    def connect(self) -> None:
        """Outwards from the first space, and from corridors before rooms."""
        for _ in range(4):
            for space in sorted(self.spaces, key=lambda each: each.kind != CORRIDOR):
                reached = self.are_joined(self.spaces[0], space)
                for other in self.neighbours(space, NARROWEST_DOOR) if reached else ():
                    if not self.are_joined(space, other):
                        self.door(space, other, self.opening())

    def _join(self, one: Space, other: Space) -> None:
        joint = self._groups[one] | self._groups[other]
        self._groups |= dict.fromkeys(joint, joint)
