"""What stands in rooms and corridors, as a lidar at shin to knee height sees it."""

from __future__ import annotations

import cmath
import math

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.sim.building import DARK, FREE, GLASS, SOLID, Box, Building

# Lengths are in metres. A pair is a range to draw from. Each building draws these once:
_FULLNESSES = [0.1, 0.6, 1.0, 1.4]
_FULLNESS_CHANCES = [0.1, 0.2, 0.4, 0.3]
_LEGGY_SHARE = (0.1, 0.9)
_THINGS_PER_CORRIDOR_METRE = [0.0, 0.1, 0.35]
_CLUTTER_CHANCES = [0.3, 0.4, 0.3]

# Rooms
_FULLNESS_FACTOR = (0.6, 1.3)
_CUT_CORNER_CHANCE = 0.25
_CORNER_SHARE = (0.15, 0.5)
_SQUARE_CORNER_CHANCE = 0.7
_LARGE_AREA = 35
_OPEN_FLOOR_CHANCE, _OPEN_SHARE = 0.5, (0.3, 0.8)  # of a large room; of its width
_CIRCLE_CHANCE, _ROWS_CHANCE = 0.2, 0.5
_METRES_PER_NARROWS = 2.2
_NARROWS_GAP = (0.55, 1.1)
_NARROWS_PIECE = (0.5, 3.5)
_AREA_PER_TABLE = 16
_AREA_PER_PARTITION = 40
_AREA_PER_SMALL_THING = 7
_ASKEW_CHANCE = 0.2
_PARTITION_THICKNESS = (0.06, 0.5)
_CIRCLE_RADIUS_SHARE = (0.15, 0.35)
_AISLE = (0.7, 2.2)
_BENCH_LENGTH = (1.2, 2.0)

# Along walls
_WALL_PIECE = (0.4, 2.0)
_DESK_CHANCE = 0.45
_DESK_DEPTH = (0.6, 0.95)
_CUPBOARD_DEPTH = (0.25, 0.65)
_DARK_CHANCE = 0.04

# Corridors and halls
_WAY_LEFT_FREE = 0.95
_SHORT_THING = (0.2, 0.6)
_LONG_THING = (0.6, 2.2)
_PILLARS_CHANCE = 0.15
_PILLAR_SPACING = (2.5, 6)
_HALL_AREA_PER_THING = 25
_SIDE_TABLE_LENGTH = (0.6, 1.4)
_SIDE_TABLE_WIDTH = (0.5, 0.9)

# Homes
_PIECES_PER_METRE, _PIECES_IN_AN_ENTRY = 1.6, 1.0  # per metre of a room's side; in all
_HOME_PIECE, _BED = ((0.4, 2.2), (0.3, 0.95)), ((0.8, 1.8), (1.2, 2.1))  # along and from the wall
_BEDROOM_AREA, _BED_CHANCE, _DINING_CHANCE = 7, 0.25, 0.4
_IN_THE_CORNER_CHANCE = 0.4
_CRAMMED_PIECES, _CRAMMED_AISLE = (2.5, 6.0), (0.45, 0.8)  # tried for each metre; what is left
_NIGHTSTAND = (0.3, 0.5)
_AREA_PER_ISLAND, _ISLAND = 16, ((0.8, 2.6), (0.6, 1.1))  # a sofa or a counter that stands free

# Large floors
_OPEN_WAY, _ZONE, _USED_ZONE_CHANCE = (1.2, 3.0), (3.0, 7.0), 0.75
_SHELF_DEPTH, _SHELF_RUN, _SHELF_BAY = (0.6, 2.0), (4, 12), 1.2

# Pieces
_ANY_ANGLE = 6.3
_TABLE_LENGTH = (0.8, 2.4)
_TABLE_WIDTH = (0.6, 1.5)
_END_PANELS_CHANCE = 0.3
_DRAWERS_CHANCE = 0.55
_DRAWERS_WIDTH = (0.2, 0.45)
_CHAIRS_PER_METRE = 0.7
_SEAT = 0.42
_SMALL_THING = (0.12, 0.6)
_CHAIR_CHANCE = 0.4


class Furnisher:
    """Furnishes one building, and leaves the way through its doors clear."""

    def __init__(self, floor: Building, keep_clear: np.ndarray, rng: np.random.Generator) -> None:
        self._floor, self._keep_clear, self._rng = floor, keep_clear, rng
        self._furnishing = 0  # furniture stays within spaces of this class
        self._fullness = rng.choice(_FULLNESSES, p=_FULLNESS_CHANCES)
        self._leggy_share = rng.uniform(*_LEGGY_SHARE)
        self._corridor_clutter = rng.choice(_THINGS_PER_CORRIDOR_METRE, p=_CLUTTER_CHANCES)

    def furnish_room(self, room: Box) -> None:
        rng, self._furnishing = self._rng, self._floor.classes.index(ROOM)
        fullness = self._fullness * rng.uniform(*_FULLNESS_FACTOR)
        area = room.length * room.width
        if rng.random() < _CUT_CORNER_CHANCE:
            self._cut_corner(room)
        if area > _LARGE_AREA and rng.random() < _OPEN_FLOOR_CHANCE:
            self._leave_open(room.turned(int(rng.integers(4))))
        for _ in range(rng.poisson(min(fullness, 1) * math.sqrt(area) / _METRES_PER_NARROWS)):
            self._add_narrows(room.turned(int(rng.integers(4))))
        if area > _LARGE_AREA and rng.random() < _CIRCLE_CHANCE:
            self._add_table_circle(room)
        elif area > _LARGE_AREA and rng.random() < _ROWS_CHANCE * fullness:
            self._add_rows(room.turned(int(rng.integers(2))))
        for quarter in range(4):
            self._line_wall(room.turned(quarter), min(0.6 * fullness, 0.9))
        for _ in range(rng.poisson(fullness * area / _AREA_PER_TABLE)):
            askew = cmath.rect(1, rng.uniform(0, _ANY_ANGLE)) if rng.random() < _ASKEW_CHANCE else 1
            direction = room.turned(int(rng.integers(4))).direction * askew
            size = rng.uniform(*_TABLE_LENGTH), rng.uniform(*_TABLE_WIDTH)
            self._add_table(Box(self._somewhere(room), direction, *size))
        for _ in range(rng.poisson(fullness * area / _AREA_PER_PARTITION)):
            self._add_partition(room.turned(int(rng.integers(4))))
        for _ in range(rng.poisson(fullness * area / _AREA_PER_SMALL_THING)):
            self._add_small_thing(self._somewhere(room))

    def furnish_corridor(self, corridor: Box) -> None:
        rng, self._furnishing = self._rng, self._floor.classes.index(CORRIDOR)
        spare = min(corridor.width - _WAY_LEFT_FREE, 1.4) / 2
        for flank in (corridor, corridor.turned(2)) if spare > 0.1 else ():
            for _ in range(rng.poisson(self._corridor_clutter * flank.length)):
                length = (
                    rng.uniform(*_SHORT_THING) if rng.random() < 0.6 else rng.uniform(*_LONG_THING)
                )
                depth = rng.uniform(0.1, spare)
                along = rng.uniform(-0.5, 0.5) * flank.length
                centre = flank.at(along, (flank.width - depth) / 2)
                if rng.random() < 0.2 and spare > 0.4:
                    self._add_chair(centre)
                else:
                    self._place(Box(centre, flank.direction, length, depth))
            if rng.random() < _PILLARS_CHANCE:
                for along in np.arange(
                    -flank.length / 2, flank.length / 2, rng.uniform(*_PILLAR_SPACING)
                ):
                    pillar = Box(flank.at(along, flank.width / 2), flank.direction, 0.4, spare)
                    self._place(pillar)

    def furnish_hall(self, hall: Box) -> None:
        """A few seats and tables do not make a hall a room."""
        rng, self._furnishing = self._rng, self._floor.classes.index(CORRIDOR)
        for _ in range(rng.poisson(hall.length * hall.width / _HALL_AREA_PER_THING)):
            if rng.random() < 0.25:
                size = rng.uniform(*_SIDE_TABLE_LENGTH), rng.uniform(*_SIDE_TABLE_WIDTH)
                self._add_table(Box(self._somewhere(hall), hall.direction, *size))
            else:
                self._add_small_thing(self._somewhere(hall))

    def furnish_home(self, room: Box, crammed: bool = False) -> None:
        """Beds, sofas and cupboards against the walls, and perhaps a table among its chairs."""
        rng, self._furnishing = self._rng, self._floor.classes.index(ROOM)
        area, fullness = room.length * room.width, max(self._fullness, 0.4)
        pieces, aisle = fullness * math.sqrt(area) * _PIECES_PER_METRE, _WAY_LEFT_FREE
        if crammed:
            pieces = rng.uniform(*_CRAMMED_PIECES) * math.sqrt(area)
            aisle = rng.uniform(*_CRAMMED_AISLE)
            if _BEDROOM_AREA - 2 < area < _AREA_PER_ISLAND:
                self._add_bed(room, aisle)
        for _ in range(rng.poisson(pieces)):
            host = room.turned(int(rng.integers(4)))
            sizes = _BED if area > _BEDROOM_AREA and rng.random() < _BED_CHANCE else _HOME_PIECE
            length, depth = (rng.uniform(*each) for each in sizes)
            depth = min(depth, host.width - aisle, host.width / 2)
            self._against_the_wall(host, length, depth, aisle * crammed)
        if area > _BEDROOM_AREA and rng.random() < _DINING_CHANCE:
            centre = (room.centre + self._somewhere(room)) / 2
            size = rng.uniform(*_SIDE_TABLE_LENGTH) + 0.4, rng.uniform(*_SIDE_TABLE_WIDTH) + 0.2
            self._add_table(Box(centre, room.turned(int(rng.integers(2))).direction, *size))
        for _ in range(rng.poisson(fullness * max(area - _AREA_PER_ISLAND, 0) / _AREA_PER_ISLAND)):
            direction = room.turned(int(rng.integers(2))).direction
            self._place(
                Box(self._somewhere(room), direction, *(rng.uniform(*each) for each in _ISLAND))
            )
        for _ in range(rng.poisson(self._leggy_share * fullness * area / _AREA_PER_SMALL_THING)):
            self._add_small_thing(self._somewhere(room))

    def furnish_entry(self, hall: Box) -> None:
        """A wardrobe or a shoe rack, where a home's hall has room for one."""
        rng, self._furnishing = self._rng, self._floor.classes.index(CORRIDOR)
        for _ in range(rng.poisson(self._fullness * _PIECES_IN_AN_ENTRY)):
            host = hall.turned(int(rng.integers(4)))
            depth = min(rng.uniform(*_CUPBOARD_DEPTH), (host.width - _WAY_LEFT_FREE) / 2)
            self._against_the_wall(host, rng.uniform(*_WALL_PIECE), depth)
        for _ in range(rng.poisson(self._leggy_share * _PIECES_IN_AN_ENTRY)):  # shoes and bags
            spot = hall.turned(int(rng.integers(4)))
            spot_at = spot.at(rng.uniform(-0.5, 0.5) * spot.length, spot.width / 2 - 0.2)
            self._place(Box(spot_at, spot.direction, *rng.uniform(0.08, 0.3, 2)))

    def furnish_open_plan(self, floor: Box) -> None:
        """Zones of desks or sofas, with ways between them and along the walls."""
        rng, self._furnishing = self._rng, self._floor.classes.index(ROOM)
        way, zone = rng.uniform(*_OPEN_WAY), rng.uniform(*_ZONE, 2)
        for along in np.arange(way - floor.length / 2, floor.length / 2 - zone[0], zone[0] + way):
            for across in np.arange(way - floor.width / 2, floor.width / 2 - 2, zone[1] + way):
                depth = min(zone[1], floor.width / 2 - across - way / 2)
                box = Box(
                    floor.at(along + zone[0] / 2, across + depth / 2),
                    floor.direction,
                    zone[0],
                    depth,
                )
                if rng.random() < _PILLARS_CHANCE * 2:
                    self._place(Box(floor.at(along, across), floor.direction, 0.4, 0.4))
                if rng.random() < _USED_ZONE_CHANCE:
                    self.furnish_room(box)
        for quarter in range(4):
            self._line_wall(floor.turned(quarter), 0.15)

    def furnish_warehouse(self, floor: Box, aisle: float) -> None:
        """Rows of shelves, of which a lidar sees the goods or only the posts."""
        rng, self._furnishing = self._rng, self._floor.classes.index(ROOM)
        floor, depth = floor.turned(int(rng.integers(2))), rng.uniform(*_SHELF_DEPTH)
        run, filled = rng.uniform(*_SHELF_RUN), rng.uniform(0.5, 1.1)
        for across in np.arange(
            aisle - floor.width / 2, floor.width / 2 - aisle - depth, depth + aisle
        ):
            for along in np.arange(2 - floor.length / 2, floor.length / 2 - 3, _SHELF_BAY):
                if (along + floor.length / 2 - 2) % (run + 2 * _SHELF_BAY) < run:
                    bay = Box(
                        floor.at(along + _SHELF_BAY / 2, across + depth / 2),
                        floor.direction,
                        _SHELF_BAY,
                        depth,
                    )
                    self._place(bay, SOLID if rng.random() < filled else GLASS)
                    for side in (-1, 1):
                        self._place(Box(bay.at(-_SHELF_BAY / 2, side * depth / 2), 1, 0.08, 0.08))

    def _add_bed(self, room: Box, aisle: float) -> None:
        """With its head to a wall, nightstands, and a way round it."""
        rng = self._rng
        for quarter in rng.permutation(4).tolist():
            host, width = room.turned(quarter), rng.uniform(*_BED[0])
            length = min(_BED[1][1], host.width - aisle)
            along = rng.uniform(-0.5, 0.5) * max(host.length - width - 2 * aisle, 0)
            bed = Box(host.at(along, (host.width - length) / 2), host.direction, width, length)
            if self._place(bed):
                for side in (-1, 1):
                    size = rng.uniform(*_NIGHTSTAND)
                    beside = bed.at(side * (width + size + 0.1) / 2, (length - size) / 2)
                    self._place(Box(beside, host.direction, size, size))
                self._keep_clear[self._floor.cells_in(bed.grown(aisle))] = True
                return

    def _against_the_wall(self, host: Box, length: float, depth: float, aisle: float = 0) -> None:
        """No later piece is put in the `aisle` before this one."""
        play = max(host.length - length, 0) / 2
        in_the_corner = self._rng.random() < _IN_THE_CORNER_CHANCE
        along = play * (self._rng.choice([-1, 1]) if in_the_corner else self._rng.uniform(-1, 1))
        centre = host.at(along, (host.width - depth) / 2)
        piece = Box(centre, host.direction, min(length, host.length), depth + 0.04)
        way = Box(piece.at(0, -(depth + aisle) / 2 - 0.08), host.direction, piece.length / 2, aisle)
        is_blocked = aisle and (self._floor.materials[self._floor.cells_in(way)] != FREE).any()
        if depth > 0.15 and not is_blocked and self._place(piece) and aisle:
            self._keep_clear[self._floor.cells_in(way)] = True

    def _somewhere(self, room: Box) -> complex:
        along, across = self._rng.uniform(-0.45, 0.45, 2)
        return room.at(along * room.length, across * room.width)

    def _place(self, box: Box, material: int = SOLID, rounded: bool = False) -> bool:
        cells = self._floor.cells_in(box, rounded)
        ours = self._floor.places[cells] == self._furnishing
        cells = cells[0][ours], cells[1][ours]
        if self._keep_clear[cells].any():
            return False
        old = self._floor.materials[cells]
        empty = (old == FREE) | (old == GLASS)
        self._floor.materials[cells] = np.where(empty, material, old)
        return True

    def _leave_open(self, room: Box) -> None:
        """Free floor down the length of a room, which does not make it a corridor."""
        width = self._rng.uniform(*_OPEN_SHARE) * room.width
        centre = room.at(0, self._rng.uniform(-0.5, 0.5) * (room.width - width))
        self._keep_clear[
            self._floor.cells_in(Box(centre, room.direction, room.length - 1.2, width))
        ] = True

    def _cut_corner(self, room: Box) -> None:
        host = room.turned(int(self._rng.integers(4)))
        length, width = self._rng.uniform(*_CORNER_SHARE, 2) * (host.length, host.width)
        centre = host.at((host.length - length) / 2, (host.width - width) / 2)
        if self._rng.random() < _SQUARE_CORNER_CHANCE:
            self._place(Box(centre, host.direction, length, width))
        else:
            corner = host.at(host.length / 2, host.width / 2)
            slant = host.direction * cmath.rect(1, self._rng.uniform(-1.1, -0.4))
            self._place(Box(corner, slant, 3 * length, 2 * width))

    def _add_narrows(self, room: Box) -> None:
        """A door-sized gap between furniture, which the robot must pass and which is no door."""
        rng = self._rng
        gap = rng.uniform(*_NARROWS_GAP)
        if room.length < gap + 1 or room.width < 2.6:
            return
        along = rng.uniform(-0.5, 0.5) * (room.length - gap - 0.6)
        across = rng.uniform(-0.5, 0.5) * (room.width - 2.4)
        for side in (-1, 1):
            to_wall = room.length / 2 - side * along - gap / 2
            length = min(to_wall, rng.uniform(*_NARROWS_PIECE))
            depth = rng.uniform(0.3, 0.9) if rng.random() < 0.75 else rng.uniform(0.9, 1.6)
            centre = room.at(along + side * (gap + length) / 2, across + rng.normal(0, 0.2))
            piece = Box(centre, room.direction, length, depth)
            if rng.random() < 0.3:
                self._add_table(piece)
            else:
                self._place(piece)
        way = Box(room.at(along, across), room.direction, gap - 0.1, 2.0)
        self._keep_clear[self._floor.cells_in(way)] = True

    def _add_table_circle(self, room: Box) -> None:
        """A meeting or seminar room: nothing in its middle is square to the walls."""
        rng = self._rng
        radius = rng.uniform(*_CIRCLE_RADIUS_SHARE) * min(room.length, room.width)
        for angle in np.arange(0, rng.uniform(3, 6.3), 1.5 / radius):
            outwards = room.direction * cmath.rect(1, angle)
            self._add_table(Box(room.centre + radius * outwards, outwards * 1j, 1.4, 0.7))

    def _line_wall(self, host: Box, share: float) -> None:
        rng = self._rng
        along = -host.length / 2
        while along < host.length / 2 - 0.4:
            length = min(rng.uniform(*_WALL_PIECE), host.length / 2 - along)
            if rng.random() < share:
                is_table = rng.random() < _DESK_CHANCE
                depth = rng.uniform(*_DESK_DEPTH) if is_table else rng.uniform(*_CUPBOARD_DEPTH)
                if is_table and rng.random() < 0.25:
                    length, depth = min(length, 0.9), min(rng.uniform(1.2, 2.0), host.width / 2)
                centre = host.at(along + length / 2, (host.width - depth) / 2 - rng.uniform(0, 0.1))
                box = Box(centre, host.direction, length, depth)
                if is_table:
                    self._add_table(box)
                else:
                    self._place(box, DARK if rng.random() < _DARK_CHANCE else SOLID)
            along += length + rng.exponential(0.15)

    def _add_rows(self, room: Box) -> None:
        """Benches or desks, with aisles that look a little like corridors."""
        rng = self._rng
        depth, aisle = rng.uniform(*_TABLE_WIDTH), rng.uniform(*_AISLE)
        for across in np.arange(-room.width / 2 + 1.8, room.width / 2 - 1.5, depth + aisle):
            along = -room.length / 2 + rng.uniform(0.1, 1.5)
            while along < room.length / 2 - 2.6:
                length = rng.uniform(*_BENCH_LENGTH)
                centre = room.at(along + length / 2, across)
                self._add_table(Box(centre, room.direction, length, depth))
                along += length + (rng.uniform(0.7, 1.2) if rng.random() < 0.3 else 0)

    def _add_partition(self, host: Box) -> None:
        """A shelf or screen that stands out from a wall."""
        depth = self._rng.uniform(0.6, min(2.5, 0.45 * host.width + 0.6))
        centre = host.at(self._rng.uniform(-0.35, 0.35) * host.length, (host.width - depth) / 2)
        self._place(Box(centre, host.direction, self._rng.uniform(*_PARTITION_THICKNESS), depth))

    def _add_table(self, top: Box) -> None:
        rng = self._rng
        leggy = rng.random() < self._leggy_share
        if not self._place(top, GLASS if leggy else SOLID):
            return
        if leggy:
            panels = rng.random() < _END_PANELS_CHANCE
            for end in (-1, 1):
                along = end * (top.length / 2 - 0.05)
                if panels:
                    self._place(Box(top.at(along, 0), top.direction, 0.05, top.width))
                for across in (0.05 - top.width / 2, top.width / 2 - 0.05):
                    self._place(Box(top.at(along, across), top.direction, 0.05, 0.05))
            if rng.random() < _DRAWERS_CHANCE:
                drawers = top.at(rng.choice([-1, 1]) * (top.length / 2 - 0.25), 0)
                self._place(Box(drawers, top.direction, rng.uniform(*_DRAWERS_WIDTH), 0.55))
        for _ in range(rng.poisson(_CHAIRS_PER_METRE * top.length)):
            across = rng.choice([-1, 1]) * (top.width / 2 + rng.uniform(-0.1, 0.4))
            self._add_chair(top.at(rng.uniform(-0.4, 0.4) * top.length, across))

    def _add_chair(self, centre: complex) -> None:
        seat = Box(centre, cmath.rect(1, self._rng.uniform(0, _ANY_ANGLE)), _SEAT, _SEAT)
        kind = self._rng.random()
        if not self._place(seat, SOLID if kind < 0.2 else GLASS, rounded=kind < 0.1):
            return
        if kind < 0.6:
            self._place(Box(centre, 1, 0.08, 0.08))
        else:
            for quarter in range(4):
                self._place(Box(seat.turned(quarter).at(0.19, 0.19), 1, 0.04, 0.04))

    def _add_small_thing(self, centre: complex) -> None:
        rng = self._rng
        if rng.random() < _CHAIR_CHANCE:
            self._add_chair(centre)
        else:
            box = Box(
                centre, cmath.rect(1, rng.uniform(0, _ANY_ANGLE)), *rng.uniform(*_SMALL_THING, 2)
            )
            self._place(box, rounded=rng.random() < 0.4)
