"""Hotels, with doors that face each other, and floors that are one large room."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.sim.building import Building
from lidar_scene_elm.sim.furniture import Furnisher
from lidar_scene_elm.sim.partition import Partition, Space
from lidar_scene_elm.sim.site import CORRIDOR, ROOM, Style

# Lengths are in metres. A pair is a range to draw from.
_WALL = (0.08, 0.3)
_FACING_CHANCE = 0.6
_LARGE_ROOM_WIDTH, _DEEP_ROOMS, _DEEP_ROOMS_CHANCE = (6, 14), (7, 12), 0.2
_SIDE_CORRIDOR_CHANCE = 0.08  # in place of a room
_SECTION = (6, 25)  # of corridor, between doors across it
_BATHROOM_DEPTH = (1.5, 2.4)
_SIDE_ROOMS_CHANCE = 0.7


def hotel(rng: np.random.Generator, style: Style) -> Building:
    """One long corridor between two rows of rooms, as in hostels and colleges too."""
    length, width = rng.uniform(*style.corridor_length), rng.uniform(*style.corridor_width)
    depths = [
        rng.uniform(*(_DEEP_ROOMS if rng.random() < _DEEP_ROOMS_CHANCE else style.room_depth))
        for _ in range(2)
    ]
    site = Partition(rng, complex(length, sum(depths) + width + 0.3), rng.uniform(*_WALL))
    site.shut_share *= site.chance(0.5)
    south, rest = Space(0j, complex(length, sum(depths) + width + site.wall), ROOM).cut(
        depths[0], False
    )
    way, north = rest.cut(width + site.wall, False)
    facing, widths = site.chance(_FACING_CHANCE), _widths(length, style, rng)
    rows = [_row(south, widths), _row(north, widths if facing else _widths(length, style, rng))]
    ends = [room.high.real for room in rows[0][:-1]]
    across = [
        end for end in ends if 3 < end < length - 3 and site.chance(4 / rng.uniform(*_SECTION))
    ]
    sections = _row(way._replace(kind=CORRIDOR), np.diff([0, *across[::2], length]).tolist())
    site.add(*sections)
    for one, other in zip(sections, sections[1:], strict=False):
        site.door(one, other, min(site.opening() * rng.uniform(1, 1.6), 2.1))
    places = rng.choice([-0.95, 0.95, rng.uniform(-1, 1)], len(widths))
    for row in rows:
        for number, room in enumerate(row):
            _add_guest_room(site, sections, room, places[number] if facing else None, style)
    return _furnished(site, style)


def _add_guest_room(
    site: Partition, sections: list[Space], room: Space, at: float | None, style: Style
) -> None:
    if room.size.real < 3 and site.chance(2 * _SIDE_CORRIDOR_CHANCE):
        site.add(room := room._replace(kind=CORRIDOR))
        for section in sections:
            site.open_up(section, room)
        return
    parts = [room]
    if room.size.imag > 4.5 and site.chance(style.back_room_chance):
        parts = list(room.cut(site.rng.uniform(*_BATHROOM_DEPTH), False))
    site.add(*parts)
    for part in parts:
        for section in sections:
            if not site.are_joined(section, part):
                site.door(section, part, site.opening(), at, shut=len(site.doors) > 3)
    site.door(parts[0], parts[-1], site.opening())


def open_plan(rng: np.random.Generator, style: Style) -> Building:
    """Islands of desks on one floor, which is a room, aisles and all."""
    site, floor = _large_room(rng, style)
    furnisher = Furnisher(site.floor, site.keep_clear, rng)
    furnisher.furnish_open_plan(site.inside(floor))
    for room in site.spaces[1:]:
        furnisher.furnish_room(site.inside(room))
    return site.cropped()


def warehouse(rng: np.random.Generator, style: Style) -> Building:
    site, floor = _large_room(rng, style)
    aisle = rng.uniform(*style.corridor_width)
    Furnisher(site.floor, site.keep_clear, rng).furnish_warehouse(site.inside(floor), aisle)
    return site.cropped()


def _large_room(rng: np.random.Generator, style: Style) -> tuple[Partition, Space]:
    """Perhaps with a row of small rooms that open onto it."""
    length, depth = rng.uniform(*style.corridor_length), rng.uniform(*style.room_depth)
    side = rng.uniform(*style.room_width)
    site = Partition(rng, complex(length, depth + side), rng.uniform(*_WALL))
    floor, strip = Space(0j, complex(length, depth + side), ROOM).cut(depth, False)
    site.add(floor)
    if site.chance(_SIDE_ROOMS_CHANCE):
        site.add(*(room for room in _row(strip, _widths(length, style, rng)) if site.chance(0.7)))
        site.connect()
    return site, floor


def _widths(length: float, style: Style, rng: np.random.Generator) -> list[float]:
    usual, widths = rng.uniform(*style.room_width), list[float]()
    while length - sum(widths) > 0.01:
        large = style.large_room_chance < 1 and rng.random() < style.large_room_chance
        width = rng.uniform(*_LARGE_ROOM_WIDTH) if large else usual * rng.uniform(0.8, 1.2)
        left = length - sum(widths)
        widths.append(width if left - width > 1.5 else left)
    return widths


def _row(strip: Space, widths: list[float]) -> list[Space]:
    spaces = []
    for width in widths[:-1]:
        space, strip = strip.cut(width, True)
        spaces.append(space)
    return [*spaces, strip]


def _furnished(site: Partition, style: Style) -> Building:
    if not site.chance(style.unfurnished_chance):
        furnisher = Furnisher(site.floor, site.keep_clear, site.rng)
        furnish = furnisher.furnish_home if site.chance(0.4) else furnisher.furnish_room
        for space in site.spaces:
            box = site.inside(space)
            if space.kind == ROOM:
                furnish(box)
            else:
                furnisher.furnish_corridor(box.turned(box.width > box.length))
    return site.cropped()
