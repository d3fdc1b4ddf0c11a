"""Solid ground that a building is carved out of, and the doors that are hung in it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.sim.building import FREE, SOLID, UNLABELLED, Box, Building

ROOM, DOORWAY, CORRIDOR = range(3)
_RESOLUTION = 0.04

# Lengths are in metres. A pair is a range to draw from.
_DOORWAY_REACH = 0.35  # from the wall's faces
_DOOR_WIDTH = (0.68, 1.15)
_DOOR_WIDTH_FACTOR = (0.92, 1.1)
_DOUBLE_DOOR_CHANCE = 0.15
_DOUBLE_DOOR_WIDTH = (1.15, 2.1)
_LEAST_JAMBS = (0.04, 0.24)  # both together, where the wall is too short for the usual door
NARROWEST_DOOR = 0.55
_WIDEST_LEAF = 1.2
_MAIN_LEAF = (0.7, 0.95)
_SHUT_SHARE = (0, 0.5)
_LEAF_SHARES = [0.0, 0.7, 1.0]
_LEAF_SHARE_CHANCES = [0.3, 0.3, 0.4]
_INWARD_CHANCE = 0.88
_LEAF_THICKNESS = 0.055
_LEAF_DEGREES = {"open": (82, 112), "flat against the wall": (170, 170), "half open": (42, 82)}
_LEAF_CHANCES = (0.63, 0.22, 0.15)


@dataclass(frozen=True)
class Style:
    """Ranges in metres, and chances, for one kind of building."""

    corridor_width: tuple[float, float]
    corridor_length: tuple[float, float]
    room_width: tuple[float, float]
    room_depth: tuple[float, float]
    large_room_chance: float
    back_room_chance: float
    lined_share: tuple[float, float] = (0.8, 1.0)  # of the corridors' sides have rooms behind them
    unfurnished_chance: float = 0.1


class Site:
    kept_clear = 1.7  # metres of the way through a door that get no furniture

    def __init__(self, rng: np.random.Generator, size: complex) -> None:
        self.rng, shape = rng, (round(size.imag / _RESOLUTION), round(size.real / _RESOLUTION))
        self.floor = Building(
            np.full(shape, SOLID, np.uint8),
            np.full(shape, UNLABELLED, np.int8),
            _RESOLUTION,
            SCENE_CLASSES,
        )
        self.doors: list[Box] = []
        self.keep_clear = np.zeros(shape, bool)
        self.inward_chance = _INWARD_CHANCE
        self.door_width = rng.uniform(*_DOOR_WIDTH)
        self.shut_share = rng.uniform(*_SHUT_SHARE)
        self.leaf_share = float(rng.choice(_LEAF_SHARES, p=_LEAF_SHARE_CHANCES))

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def side(self) -> int:
        return 1 if self.chance(0.5) else -1

    def log_uniform(self, low: float, high: float) -> float:
        """For sizes, of which the small ones are the commoner."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def carve(self, box: Box, place: int, rounded: bool = False) -> None:
        cells = self.floor.cells_in(box, rounded)
        self.floor.materials[cells], self.floor.places[cells] = FREE, place

    def fill(self, box: Box, material: int = SOLID) -> None:
        self.floor.materials[self.floor.cells_in(box)] = material

    def is_free(self, box: Box) -> bool:
        return bool((self.floor.materials[self.floor.cells_in(box)] == FREE).all())

    # Doors. A door's box is as long as its opening and as wide as its wall is thick.

    def opening(self) -> float:
        if self.chance(_DOUBLE_DOOR_CHANCE):
            return self.rng.uniform(*_DOUBLE_DOOR_WIDTH)
        return self.door_width * self.rng.uniform(*_DOOR_WIDTH_FACTOR)

    def fitted(self, opening: float, wall_length: float) -> float:
        """Narrowed to fit that wall, as across the end of a corridor."""
        jambs = min(self.rng.uniform(*_LEAST_JAMBS), wall_length - NARROWEST_DOOR - 0.01)
        return min(opening, wall_length - max(jambs, _LEAST_JAMBS[0]))

    def add_door(self, door: Box, may_be_shut: bool) -> None:
        rng = self.rng
        gap = Box(door.centre, door.direction, door.length, door.width + 0.2)
        self.floor.materials[self.floor.cells_in(gap)] = FREE
        if may_be_shut and self.chance(self.shut_share):
            depth = rng.uniform(-0.5, 0.5) * door.width
            self.fill(Box(door.at(0, depth), door.direction, door.length + 0.1, 0.07))
            return
        self.doors.append(door)
        band = Box(door.centre, door.direction, door.length, door.width + 2 * _DOORWAY_REACH)
        self.floor.places[self.floor.cells_in(band)] = DOORWAY
        approach = Box(door.centre, door.direction, door.length, door.width + self.kept_clear)
        self.keep_clear[self.floor.cells_in(approach)] = True
        if self.chance(self.leaf_share):
            self.add_leaves(door)

    def add_leaves(self, door: Box) -> None:
        """One leaf, or two of which one may stay shut. In a deep reveal they open inside it."""
        swing, hinge = 1 if self.chance(self.inward_chance) else -1, self.side()
        deep = door.width > 0.6
        leaves = [(hinge, door.length, False)]
        if door.length > _WIDEST_LEAF:
            main = max(door.length / 2, self.rng.uniform(*_MAIN_LEAF))
            leaves = [(hinge, main, False), (-hinge, door.length - main, self.chance(0.5))]
        for side, length, shut in leaves:
            stance = "open" if deep else self.rng.choice(list(_LEAF_DEGREES), p=_LEAF_CHANCES)
            degrees = self.rng.uniform(*_LEAF_DEGREES[stance])
            angle = 0 if shut else math.radians(degrees)
            pointing = door.direction * complex(-side * math.cos(angle), swing * math.sin(angle))
            across = swing * door.width / 2 * (-1 if deep else 1)
            pivot = door.at(side * (door.length / 2 + 0.01), across)
            self.fill(Box(pivot + pointing * length / 2, pointing, length, _LEAF_THICKNESS))

    def cropped(self) -> Building:
        rows, columns = (self.floor.places != UNLABELLED).nonzero()
        margin = 8
        window = tuple(slice(max(a.min() - margin, 0), a.max() + margin) for a in (rows, columns))
        materials, places = self.floor.materials[window].copy(), self.floor.places[window].copy()
        corner = complex(window[1].start, window[0].start) * _RESOLUTION
        doors = tuple(replace(door, centre=door.centre - corner) for door in self.doors)
        return Building(materials, places, _RESOLUTION, SCENE_CLASSES, doors)
