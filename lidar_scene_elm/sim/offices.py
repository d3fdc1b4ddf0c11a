"""Offices and the like, carved out of solid ground: corridors first, then rooms and their doors."""

from __future__ import annotations

import cmath
import itertools
import math

import numpy as np

from lidar_scene_elm.sim.building import DARK, FREE, GLASS, SOLID, UNLABELLED, Box, Building, Cells
from lidar_scene_elm.sim.furniture import Furnisher
from lidar_scene_elm.sim.site import CORRIDOR, NARROWEST_DOOR, ROOM, Site, Style

_SIZE = 56.0


# Lengths are in metres, and angles in radians. A pair is a range to draw from.
_THIN_WALL_CHANCE = 0.7
_THIN_WALL = (0.08, 0.22)
_THICK_WALL = (0.22, 0.65)
_CROOKED_CHANCE = 0.25

# Corridors
_WIDTH_FACTOR = (0.7, 1.3)
_LEAST_SLENDERNESS = 3.5  # length over width; a wide space that is shorter is a room
_CROOKED_BEND = (0.3, 1.9)
_CURVE_CHANCE = 0.4
_CURL = (0.08, 0.3)
_METRES_PER_CROOKED_ALCOVE = 14
_METRES_PER_ALCOVE = 28
_ALCOVE_SLANT = 0.15
_LOBBY_CHANCE = 0.45
_FURNISHED_LOBBY_CHANCE = 0.45
_LOBBY_LENGTH = (4, 11)
_LOBBY_DEPTH = (3.5, 8)
_HALL_DEPTH = (0.6, 3)
_PILLARS_CHANCE = 0.5
_PILLAR_SIZE = (0.25, 0.6)
_PILLAR_SPACING = (3, 6)
_DOOR_ACROSS_FROM = 7
_DOOR_ACROSS_CHANCE = 0.35
_PARTITION_WALL = (0.07, 0.25)
_WIDEST_DOOR = 2.1

# Rooms
_END_ROOM_CHANCE = 0.7
_LONG_ROOM_CHANCE, _LONG_ROOM = 0.06, (1.4, 2.0)  # times its usual depth
_LARGE_END_ROOM_CHANCE = 0.4
_LARGE_ROOM_WIDTH = (4.5, 14)
_LARGE_ROOM_DEPTH = (4.5, 13)
_BAYS_PER_METRE, _BAY, _BAY_SLANT = 0.2, (2.5, 6), 0.4  # of a large room's side; its size
_SHUT_CORRIDOR_CHANCE = 0.1  # that nearly all of its doors are shut
_ROOM_CHANCE = 0.8
_WALL_BETWEEN_ROOMS = (0.13, 0.25)
_SKIPPED_WALL = (0.2, 0.8)
_LEAST_UNTOUCHED_SHARE = 0.7
_GLASS_WALL_CHANCE = 0.08
_WINDOW_CHANCE = 0.25
_WINDOW_SHARE = (0.2, 0.6)

# Doors
_DEEP_REVEAL_CHANCE = 0.03
_DEEP_REVEAL = (0.6, 1.2)
_MID_WALL_CHANCE = 0.6
_CONNECTING_DOOR_CHANCE = 0.3


def corridor_building(rng: np.random.Generator, style: Style) -> Building:
    """A floor, labelled with room, doorway and corridor."""
    return _Builder(rng, style).build()


class _Builder(Site):
    def __init__(self, rng: np.random.Generator, style: Style) -> None:
        thin = rng.random() < _THIN_WALL_CHANCE
        self.wall = rng.uniform(*(_THIN_WALL if thin else _THICK_WALL))
        super().__init__(rng, complex(_SIZE, _SIZE))
        self.style = style
        self.corridors: list[Box] = []
        self.halls: list[Box] = []  # corridors too
        self.rooms: list[Box] = []
        self.crooked = self.chance(_CROOKED_CHANCE)
        self.lined_share = max(rng.uniform(*style.lined_share), 0)
        self.is_plain = self.chance(style.unfurnished_chance)  # nor has it alcoves or bays
        if self.chance(_SHUT_CORRIDOR_CHANCE):
            self.shut_share = 0.95

    def build(self) -> Building:
        self.lay_corridors()
        for corridor in self.corridors:
            for end in (corridor.turned(1), corridor.turned(3)):
                if self.chance(max(_END_ROOM_CHANCE, 1 - self.lined_share)):
                    width, depth = self.room_size(_LARGE_END_ROOM_CHANCE)
                    aside = self.rng.uniform(-0.5, 0.5) * max(width - end.length, 0)
                    self.add_room(end, aside, width, depth)
            for flank in (corridor, corridor.turned(2)):
                self.line_with_rooms(flank)
        for room in list(self.rooms):
            if self.chance(self.style.back_room_chance):
                host = room.turned(int(self.rng.integers(3)) - 1)
                self.add_room(host, self.rng.uniform(-0.3, 0.3) * host.length, *self.room_size())
        for room in self.rooms:
            self.join_to_neighbour(room)
        for corridor in self.corridors:
            if corridor.length > _DOOR_ACROSS_FROM and self.chance(_DOOR_ACROSS_CHANCE):
                self.add_door_across(corridor)
        if not self.is_plain:
            self.furnish()
        return self.cropped()

    def furnish(self) -> None:
        furnisher = Furnisher(self.floor, self.keep_clear, self.rng)
        for corridor in self.corridors:
            furnisher.furnish_corridor(corridor)
        for hall in self.halls:
            furnisher.furnish_hall(hall)
        for room in self.rooms:
            self.add_bays(room)
            self.add_windows(room)
            furnisher.furnish_room(room)

    def untouched_part(self, box: Box) -> Cells | None:
        """The cells of a box that leave a wall to all earlier spaces, if they are most of it."""
        corners = [box.at(a * box.length / 2, b * box.width / 2) for a in (-1, 1) for b in (-1, 1)]
        if not all(0.3 < value < _SIZE - 0.3 for c in corners for value in (c.real, c.imag)):
            return None
        rows, columns = self.floor.cells_in(box)
        untouched = np.ones(len(rows), bool)
        for up, right in itertools.product((-2, 0, 2), repeat=2):
            untouched &= self.floor.places[rows + up, columns + right] == UNLABELLED
        return (
            (rows[untouched], columns[untouched])
            if untouched.mean() > _LEAST_UNTOUCHED_SHARE
            else None
        )

    # Corridors

    def lay_corridors(self) -> None:
        rng, lined = self.rng, self.lined_share
        width = self.log_uniform(*self.style.corridor_width)
        start = complex(_SIZE / 2 - self.style.corridor_length[1] / 2, _SIZE / 2)
        self.lay_corridor(start, 1, width, legs=1 + int(rng.binomial(2, 0.2 + 0.3 * lined)))
        for _ in range(rng.binomial(2, lined / 2)):
            trunk = self.corridors[rng.integers(len(self.corridors))]
            fork = trunk.at(rng.uniform(-0.4, 0.4) * trunk.length, 0)
            self.lay_corridor(fork, trunk.direction * self.bend(), self.vary(width), legs=1)
        if width > 1.3 and not self.is_plain and self.chance(_LOBBY_CHANCE * lined):
            self.add_lobby(self.corridors[rng.integers(len(self.corridors))])

    def vary(self, width: float) -> float:
        return float(np.clip(width * self.rng.uniform(*_WIDTH_FACTOR), *self.style.corridor_width))

    def bend(self) -> complex:
        angle = self.rng.uniform(*_CROOKED_BEND) if self.crooked else math.pi / 2
        return cmath.rect(1, self.side() * angle)

    def lay_corridor(self, point: complex, direction: complex, width: float, legs: int) -> None:
        for _ in range(legs):
            length = max(self.log_uniform(*self.style.corridor_length), _LEAST_SLENDERNESS * width)
            pieces, curl = 1, 1 + 0j
            if self.crooked and self.chance(_CURVE_CHANCE):
                pieces = math.ceil(length / 3)
                curl = cmath.rect(1, self.side() * self.rng.uniform(*_CURL))
            for _ in range(pieces):
                end = point + direction * length / pieces
                if not (4 < end.real < _SIZE - 4 and 4 < end.imag < _SIZE - 4):
                    return
                square_corners = pieces == 1 and not self.crooked
                overlap = width if square_corners else 0.3
                box = Box((point + end) / 2, direction, length / pieces + overlap, width)
                self.carve(box, CORRIDOR)
                self.carve(Box(point, 1, width, width), CORRIDOR, rounded=True)
                self.corridors.append(box)
                if not self.is_plain:
                    self.roughen(box)
                point, direction = end, direction * curl
            direction *= self.bend()
            width = self.vary(width)

    def roughen(self, corridor: Box) -> None:
        """Alcoves, and walls that are not parallel."""
        rng = self.rng
        for _ in range(
            rng.poisson(
                corridor.length
                / (_METRES_PER_CROOKED_ALCOVE if self.crooked else _METRES_PER_ALCOVE)
            )
        ):
            centre = corridor.at(
                rng.uniform(-0.4, 0.4) * corridor.length, self.side() * corridor.width / 2
            )
            slant = cmath.rect(1, rng.normal(0, _ALCOVE_SLANT) if self.crooked else 0)
            size = (
                rng.uniform(1, min(7, max(corridor.length, 1))),
                rng.uniform(0.3, min(0.9 * corridor.width, 3)),
            )
            self.carve(Box(centre, corridor.direction * slant, *size), CORRIDOR)

    def add_lobby(self, corridor: Box) -> None:
        """Open space beside a corridor: a room if furnished, else a hall that leads to rooms."""
        rng = self.rng
        furnished = self.chance(_FURNISHED_LOBBY_CHANCE)
        length = rng.uniform(*_LOBBY_LENGTH)
        depth = rng.uniform(*_LOBBY_DEPTH) if furnished else rng.uniform(*_HALL_DEPTH)
        along, side = rng.uniform(-0.5, 0.5) * corridor.length, self.side()
        if furnished:
            centre = corridor.at(along, side * (corridor.width + depth - 0.1) / 2)
            self.rooms.append(Box(centre, corridor.direction, length, depth))
            self.carve(self.rooms[-1], ROOM)
            return
        centre = corridor.at(along, side * depth / 2)
        hall = Box(centre, corridor.direction, length, corridor.width + depth)
        self.carve(hall, CORRIDOR)
        self.corridors.append(hall)
        self.halls.append(hall)
        if self.chance(_PILLARS_CHANCE):
            size, across = rng.uniform(*_PILLAR_SIZE), rng.uniform(-0.2, 0.2) * hall.width
            for spot in np.arange(2 - length / 2, length / 2 - 1, rng.uniform(*_PILLAR_SPACING)):
                self.fill(Box(hall.at(spot, across), hall.direction, size, size))

    # Rooms

    def room_size(self, large_chance: float = 0.0) -> tuple[float, float]:
        if self.chance(max(large_chance, self.style.large_room_chance)):
            return self.rng.uniform(*_LARGE_ROOM_WIDTH), self.rng.uniform(*_LARGE_ROOM_DEPTH)
        width, depth = (
            self.rng.uniform(*r) for r in (self.style.room_width, self.style.room_depth)
        )
        is_long = not self.is_plain and self.chance(_LONG_ROOM_CHANCE)
        return width, depth * (self.rng.uniform(*_LONG_ROOM) if is_long else 1)

    def line_with_rooms(self, corridor: Box) -> None:
        if not self.chance(self.lined_share):
            self.add_windows(corridor)
            return
        along = -corridor.length / 2 - self.rng.uniform(0, 1)
        while along < corridor.length / 2 - 1.2:
            width, depth = self.room_size()
            if self.chance(_ROOM_CHANCE) and self.add_room(
                corridor, along + width / 2, width, depth
            ):
                along += width + self.rng.uniform(*_WALL_BETWEEN_ROOMS)
            else:
                along += self.rng.uniform(*_SKIPPED_WALL)

    def add_room(self, host: Box, along: float, width: float, depth: float) -> bool:
        """Put a room behind the left wall of `host`, if there is space for it and its door."""
        rng = self.rng
        deep_reveal = self.chance(_DEEP_REVEAL_CHANCE)
        wall = rng.uniform(*_DEEP_REVEAL) if deep_reveal else self.wall * rng.uniform(0.8, 1.2)
        room = Box(host.at(along, (host.width + depth) / 2 + wall), host.direction, width, depth)
        opening = min(self.opening() * (rng.uniform(1, 1.7) if deep_reveal else 1), _WIDEST_DOOR)
        opening = self.fitted(opening, host.length)
        jamb = min(0.08, (host.length - opening) / 2.01)
        low = max(along - width / 2, -host.length / 2) + opening / 2 + jamb
        high = min(along + width / 2, host.length / 2) - opening / 2 - jamb
        if low > high or opening < NARROWEST_DOOR:
            return False
        place = (
            rng.uniform(low, high)
            if self.chance(_MID_WALL_CHANCE)
            else (low, high)[rng.integers(2)]
        )
        door = Box(host.at(place, (host.width + wall) / 2), host.direction, opening, wall)
        outside = Box(door.at(0, -wall / 2 - 0.3), door.direction, opening - 0.08, 0.4)
        inside = Box(door.at(0, 0.4), door.direction, opening + 0.2, wall + 0.7)
        walled = (self.floor.places[self.floor.cells_in(inside)] == UNLABELLED).all()
        cells = self.untouched_part(room) if walled and self.is_free(outside) else None
        if cells is None:
            return False
        self.floor.materials[cells], self.floor.places[cells] = FREE, ROOM
        self.rooms.append(room)
        self.add_door(door, may_be_shut=len(self.rooms) > 2)
        if self.chance(_GLASS_WALL_CHANCE):
            pane = Box(host.at(along, (host.width + wall) / 2), host.direction, width - 0.4, wall)
            self.glaze(pane.grown(0.03), GLASS)
        return True

    def add_bays(self, room: Box) -> None:
        """So that not only corridors are crooked."""
        rng, side = self.rng, math.sqrt(room.length * room.width)
        for _ in range(rng.poisson(_BAYS_PER_METRE * side if side > _LARGE_ROOM_WIDTH[0] else 0.0)):
            host = room.turned(int(rng.integers(4)))
            centre = host.at(rng.uniform(-0.4, 0.4) * host.length, host.width / 2)
            slant = cmath.rect(1, rng.normal(0, _BAY_SLANT) * self.chance(0.6))
            bay = Box(centre, host.direction * slant, *rng.uniform(*_BAY, 2))
            around = self.floor.cells_in(bay.grown(0.2))
            offsets = (self.floor.points_of(*around) - room.centre) / room.direction
            own = (abs(offsets.real) < room.length / 2 + 0.05) & (
                abs(offsets.imag) < room.width / 2 + 0.05
            )
            on_the_site = (
                max(abs(centre.real - _SIZE / 2), abs(centre.imag - _SIZE / 2))
                < _SIZE / 2 - _BAY[1]
            )
            if on_the_site and (own | (self.floor.places[around] == UNLABELLED)).all():
                self.carve(bay, ROOM)

    def join_to_neighbour(self, room: Box) -> None:
        if not self.chance(_CONNECTING_DOOR_CHANCE):
            return
        host = room.turned(int(self.rng.integers(4)))
        along = self.rng.uniform(-0.5, 0.5) * max(host.length - 1.4, 0)
        door = Box(host.at(along, host.width / 2 + 0.1), host.direction, self.opening(), 0.2)
        landings = (Box(door.at(0, y), door.direction, door.length + 0.2, 0.6) for y in (-0.5, 0.5))
        wall = self.floor.cells_in(Box(door.at(0, -0.05), door.direction, door.length + 0.4, 0.04))
        if all(map(self.is_free, landings)) and (self.floor.materials[wall] == SOLID).all():
            self.add_door(door, may_be_shut=False)

    def add_windows(self, space: Box) -> None:
        if not self.is_plain and self.chance(_WINDOW_CHANCE):
            host = space.turned(2 * int(self.rng.integers(2)))
            length = self.rng.uniform(*_WINDOW_SHARE) * host.length
            self.glaze(Box(host.at(0, host.width / 2), host.direction, length, 0.14), DARK)

    def glaze(self, box: Box, material: int) -> None:
        cells = self.floor.cells_in(box)
        wall = (self.floor.materials[cells] == SOLID) & ~self.keep_clear[cells]
        self.floor.materials[cells[0][wall], cells[1][wall]] = material

    def add_door_across(self, corridor: Box) -> None:
        centre = corridor.at(self.rng.uniform(-0.35, 0.35) * corridor.length, 0)
        across = corridor.direction * 1j * self.side()
        opening = min(self.opening() * self.rng.uniform(1, 1.6), _WIDEST_DOOR)
        opening = self.fitted(opening, corridor.width - 0.1)
        ends = [centre + across * side * (corridor.width / 2 + 0.06) for side in (-1, 1)]
        walled = (self.floor.materials[self.floor.cells_at(np.array(ends))] == SOLID).all()
        crowded = self.keep_clear[self.floor.cells_in(Box(centre, across, corridor.width, 1.2))]
        if opening < NARROWEST_DOOR or not walled or crowded.any():
            return
        thickness = self.rng.uniform(*_PARTITION_WALL)
        self.fill(Box(centre, across, corridor.width + 0.1, thickness))
        shift = self.rng.uniform(-0.5, 0.5) * max(corridor.width - opening - 0.2, 0)
        self.add_door(Box(centre + across * shift, across, opening, thickness), may_be_shut=False)
