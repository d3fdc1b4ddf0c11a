"""Homes: a footprint divided round a hall, with small rooms and an open living room."""

from __future__ import annotations

import itertools

import numpy as np

from lidar_scene_elm.sim.building import Building
from lidar_scene_elm.sim.furniture import Furnisher
from lidar_scene_elm.sim.partition import Partition, Space
from lidar_scene_elm.sim.site import CORRIDOR, NARROWEST_DOOR, ROOM, Style

# Lengths are in metres. A pair is a range to draw from.
_WALL, _THICK_WALL, _THICK_WALL_CHANCE = (0.05, 0.18), (0.18, 0.5), 0.2
_DOOR_WIDTH, _DOOR_WIDTH_FACTOR = (0.62, 0.98), (0.9, 1.12)
_WIDE_DOOR_CHANCE, _WIDE_DOOR = 0.07, (1.1, 1.9)
_INWARD_CHANCE = (0.3, 0.9)  # many leaves swing into the hall
_KEPT_CLEAR = (0.8, 1.6)
_LEAF_SHARE, _SHUT_SHARE = (-0.3, 1.0), (-0.2, 0.5)  # of the doors; none, if below zero
_MOST_PAST_THE_HALL = 8.5  # of the footprint's length
_SMALLEST_SIDE = 1.1  # of a room; a bathroom or a cupboard
_LARGEST_ROOM, _LARGEST_LIVING_ROOM = (8, 22), (18, 70)  # m², beyond which it is divided
_SMALL_ROOM, _SMALL_ROOM_CHANCE = 6.0, 0.45  # m²; of dividing a room once more
_AT_THE_ENTRANCE_CHANCE = 0.6  # that the hall reaches the outer wall
_HALL_WING_CHANCE, _LOST_CORNER_CHANCE = 0.5, 0.45
_BEND_CHANCE, _BEND_WIDTH_FACTOR = 0.55, (0.9, 1.25)  # of a narrow hall, round a corner
_NARROW_HALL = 1.6  # its end is a door, or as good as one
_DOOR_ACROSS_FROM, _DOOR_ACROSS_CHANCE = 4.5, 0.2
_OPEN_KITCHEN_CHANCE, _SECOND_DOOR_CHANCE = 0.5, 0.12
_GREAT_ROOM_CHANCE = 0.3  # that kitchen, dining room and living room all run into each other
_OPEN_SHARE = (0.5, 1.4)  # of a wall that is taken away; from 1 on, all of it
_CRAMMED_SHARE = (-0.2, 1.2)  # of the rooms, in which furniture leaves only aisles


def home(rng: np.random.Generator, style: Style) -> Building:
    return _Home(rng, style).build()


class _Home(Partition):
    def __init__(self, rng: np.random.Generator, style: Style) -> None:
        self.hall_length = rng.uniform(*style.corridor_length)
        length = min(rng.uniform(*style.room_width), self.hall_length + _MOST_PAST_THE_HALL)
        self.size = complex(length, rng.uniform(*style.room_depth))
        thick = rng.random() < _THICK_WALL_CHANCE
        super().__init__(rng, self.size, rng.uniform(*(_THICK_WALL if thick else _WALL)))
        self.style, self.door_width = style, rng.uniform(*_DOOR_WIDTH)
        self.kept_clear, self.shut_share = rng.uniform(*_KEPT_CLEAR), rng.uniform(*_SHUT_SHARE)
        self.leaf_share = rng.uniform(*_LEAF_SHARE)
        self.inward_chance = rng.uniform(*_INWARD_CHANCE)

    def opening(self) -> float:
        if self.chance(_WIDE_DOOR_CHANCE):
            return self.rng.uniform(*_WIDE_DOOR)
        return max(self.door_width * self.rng.uniform(*_DOOR_WIDTH_FACTOR), NARROWEST_DOOR)

    def build(self) -> Building:
        hall, blocks = self.hall_and_blocks()
        halls = [*self.sections_of(hall), *self.bend_of(hall, blocks)]
        blocks.sort(key=lambda block: -block.area)
        living = self.divided(blocks[0], self.rng.uniform(*_LARGEST_LIVING_ROOM), small=False)
        rooms = [r for b in blocks[1:] for r in self.divided(b, self.rng.uniform(*_LARGEST_ROOM))]
        lined_share = self.rng.uniform(*self.style.lined_share)
        rooms = [room for n, room in enumerate(rooms) if n < 2 or self.chance(lined_share)]
        corners = [room for room in rooms if self.is_a_corner(room)]
        if len(rooms) > 2 and corners and self.chance(_LOST_CORNER_CHANCE):
            rooms.remove(corners[self.rng.integers(len(corners))])
        halls += self.wing_of(hall, rooms)
        self.add(*halls, *living, *rooms)
        self.join(halls, max(living, key=lambda room: room.area))
        if not self.chance(self.style.unfurnished_chance):
            self.furnish()
        return self.cropped()

    def furnish(self) -> None:
        furnisher = Furnisher(self.floor, self.keep_clear, self.rng)
        crammed_share = self.rng.uniform(*_CRAMMED_SHARE)
        for space in self.spaces:
            if space.kind == CORRIDOR:
                furnisher.furnish_entry(self.inside(space))
            else:
                furnisher.furnish_home(self.inside(space), self.chance(crammed_share))

    def hall_and_blocks(self) -> tuple[Space, list[Space]]:
        """The hall is cut out side by side, in random order, which leaves up to four blocks."""
        rng = self.rng
        sides = [self.hall_length, self.log_uniform(*self.style.corridor_width) + self.wall]
        sides = sides[:: 1 if sides[0] > self.size.imag else self.side()]
        cuts = []
        for upright, side, whole in zip(
            (True, False), sides, (self.size.real, self.size.imag), strict=True
        ):
            play = whole - min(side, whole - 2 * _SMALLEST_SIDE)
            before = play * rng.beta(2, 2)
            if side == max(sides) and self.chance(_AT_THE_ENTRANCE_CHANCE):
                before = 0
            before = (
                0 if before < _SMALLEST_SIDE else play if play - before < _SMALLEST_SIDE else before
            )
            cuts += [(upright, True, before), (upright, False, play - before)]
        rest, blocks = Space(0j, self.size, ROOM), []
        for upright, low, depth in (cuts[number] for number in rng.permutation(4)):
            if depth:
                whole = rest.size.real if upright else rest.size.imag
                block, rest = rest.cut(depth if low else whole - depth, upright)[
                    :: 1 if low else -1
                ]
                blocks.append(block)
        return rest._replace(kind=CORRIDOR), blocks

    def sections_of(self, hall: Space) -> list[Space]:
        """A long hall may be two, with a door between them."""
        length = max(hall.size.real, hall.size.imag)
        if length < _DOOR_ACROSS_FROM or not self.chance(_DOOR_ACROSS_CHANCE):
            return [hall]
        return list(hall.cut(length * self.rng.uniform(0.3, 0.7), hall.size.real == length))

    def bend_of(self, hall: Space, blocks: list[Space]) -> list[Space]:
        """Perhaps a narrow hall turns a corner, along a strip that is cut from one of `blocks`."""
        width, along_x = min(hall.size.real, hall.size.imag), hall.size.real > hall.size.imag
        if width > _NARROW_HALL or not self.chance(_BEND_CHANCE):
            return []
        width *= self.rng.uniform(*_BEND_WIDTH_FACTOR)
        ends = [hall.low, hall.high - width * (1 + 1j)][:: self.side()]
        for end, block in itertools.product(ends, blocks):
            start, whole = (z.real if along_x else z.imag for z in (end - block.low, block.size))
            spare = (start, whole - start - width)
            wall = self.wall_between(hall, block)
            is_beside = wall and bool(wall.direction.real) == along_x
            if is_beside and all(abs(side) < 1e-6 or side > _SMALLEST_SIDE for side in spare):
                before, rest = block.cut(start, along_x)
                strip, after = rest.cut(width, along_x)
                if parts := [part for part in (before, after) if part.area > 0.01]:
                    blocks.remove(block)
                    blocks += parts
                    return [strip._replace(kind=CORRIDOR)]
        return []

    def divided(self, block: Space, largest: float, small: bool = True) -> list[Space]:
        upright = block.size.real > block.size.imag
        shorter, longer = sorted((block.size.real, block.size.imag))
        once_more = small and block.area < 2 * _SMALL_ROOM and self.chance(_SMALL_ROOM_CHANCE)
        too_large = block.area > largest or longer > 2.4 * shorter
        if longer < 2 * _SMALLEST_SIDE + 0.2 or not (too_large or once_more):
            return [block]
        at = np.clip(longer * self.rng.uniform(0.3, 0.7), _SMALLEST_SIDE, longer - _SMALLEST_SIDE)
        return [r for part in block.cut(at, upright) for r in self.divided(part, largest, small)]

    def is_a_corner(self, room: Space) -> bool:
        beyond = self.size - room.high
        return min(room.low.real, beyond.real) < 0.01 and min(room.low.imag, beyond.imag) < 0.01

    def wing_of(self, hall: Space, rooms: list[Space]) -> list[Space]:
        """Perhaps a narrow neighbour becomes part of the hall, and leaves `rooms`."""
        for room in rooms if self.chance(_HALL_WING_CHANCE) else ():
            wall, narrow = self.wall_between(hall, room), min(room.size.real, room.size.imag) < 2.2
            if wall and wall.length > 1 and narrow and room.area < 1.5 * _SMALL_ROOM:
                rooms.remove(room)
                return [room._replace(kind=CORRIDOR)]
        return []

    def join(self, halls: list[Space], living: Space) -> None:
        rng = self.rng
        for one, other in itertools.combinations(halls, 2):
            in_line = one.size.real == other.size.real or one.size.imag == other.size.imag
            has_a_door = in_line or self.chance(_DOOR_ACROSS_CHANCE)
            if not (has_a_door and self.door(one, other, self.opening())):
                self.open_up(one, other)
        to_a_room = 0.8 if self.chance(_GREAT_ROOM_CHANCE) else _OPEN_KITCHEN_CHANCE / 2
        for other in self.neighbours(living, 1.0):
            chance = self.style.large_room_chance if other in halls else to_a_room
            wall = self.wall_between(living, other)
            is_large = other in halls or other.area > _SMALL_ROOM
            if wall and wall.length > _NARROW_HALL and is_large and self.chance(chance):
                share = max(rng.uniform(*_OPEN_SHARE), 1.9 / wall.length)  # wider than a door
                self.open_up(living, other, min(share, 1))
        for hall in halls:
            for room in self.neighbours(hall, NARROWEST_DOOR):
                if not self.are_joined(hall, room) and not self.chance(
                    self.style.back_room_chance / 2
                ):
                    self.door(
                        hall, room, self.opening(), shut=len(self.doors) > 1 and room != living
                    )
        self.connect()
        for room in self.spaces:
            if room.area > _SMALL_ROOM and self.chance(_SECOND_DOOR_CHANCE):
                for other in self.neighbours(room, 1.5)[:1]:
                    wall = self.wall_between(room, other)
                    if wall and not self.keep_clear[self.floor.cells_in(wall)].any():
                        self.door(room, other, self.opening())
