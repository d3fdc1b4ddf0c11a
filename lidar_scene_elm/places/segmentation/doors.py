"""The gaps of a whole map, and what the door ELM says of each."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from lidar_scene_elm.doors.door import Door, confidence_of
from lidar_scene_elm.doors.features import gap_features
from lidar_scene_elm.doors.judge import find_gaps, judge
from lidar_scene_elm.learn.model import Head
from lidar_scene_elm.local_map.plan import CELL, Plan
from lidar_scene_elm.maps.occupancy_grid import Layout
from lidar_scene_elm.places.segmentation.cleaning import CleanMap

_TILE = 60  # cells
_TILE_REACH = 0.75 * _TILE * CELL  # metres; reaches a tile's corners
_GAPS_AT_ONCE = 64  # more would spill out of the cache
_THROUGH, _SEARCHED = np.arange(-10, 11) * CELL, 0.3  # metres in which a wall's faces are sought
_STRAIGHT_ON, _INTO_THE_WALL = np.arange(0.2, 1.3, 0.1), 0.04  # metres along a corridor, and across
_PARALLEL, _BESIDE = 0.9, 0.8  # a cosine, and metres
_LEAST_LOGIT = -1.0  # of a gap that may yet part two places
_ONE_DOORWAY = 0.45  # metres beyond the wall's faces in which a second gap is the same door


def candidate_doors(canvas: CleanMap, elm: Head) -> list[MapDoor]:
    """The likeliest first. Doubtful ones are among them, since the places will tell."""
    plan = Plan.of(canvas.walls, canvas.free, 0j)
    ends, doors = _all_gaps(plan, canvas.open), []
    for start in range(0, len(ends), _GAPS_AT_ONCE):
        part = ends[start : start + _GAPS_AT_ONCE]
        middles, sideways = part.mean(axis=1), 1j * (part[:, 0] - part[:, 1])
        one, other = (
            judge(elm, *gap_features(plan, part, middles + side * sideways)) for side in (1, -1)
        )
        logits = (one.logits + other.logits) / 2
        for number in np.flatnonzero(logits > _LEAST_LOGIT):
            confidence = confidence_of(logits[number])
            first, second = part[number].tolist()
            jambs = (one.jambs[number] + other.jambs[number]) / 2
            depth = float(one.depths[number] + other.depths[number]) / 2
            doors.append(
                MapDoor(Door(0, tuple(jambs.tolist()), confidence, depth), (first, second))
            )
    doors = _distinct(sorted(doors, key=lambda each: -each.door.confidence))
    doors = [each._replace(door=_centred(each.door, canvas.free)) for each in doors]
    sure = likely(doors)
    return [each for each in doors if not _spans_a_corridor(each, sure, canvas.free)]


def likely(candidates: list[MapDoor]) -> list[Door]:
    return [door for door, _ in candidates if door.confidence > 0.5]


def _spans_a_corridor(candidate: MapDoor, doors: list[Door], free: np.ndarray) -> bool:
    """Where two doors face each other, their jambs look like a third door across the corridor.

    A true door at the end of a hall differs: the walls do not run straight on from its jambs.
    """
    first, second = candidate.ends
    across = (second - first) / abs(second - first)
    outside = np.array([[first - _INTO_THE_WALL * across], [second + _INTO_THE_WALL * across]])
    walls = (outside + side * 1j * across * _STRAIGHT_ON for side in (1, -1))
    if all(Layout(CELL).sample(free, points).any() for points in walls):
        return False
    facing = [door for door in doors if abs((door.through / across).real) > _PARALLEL]
    return all(
        any(abs(jamb - end) < _BESIDE for door in facing for jamb in door.jambs)
        for end in candidate.ends
    )


def _centred(door: Door, free: np.ndarray) -> Door:
    """A map shows both faces of the wall, so a door goes halfway between them."""
    sideways = np.arange(CELL / 2, door.width / 2 + _SEARCHED, CELL)
    offsets = (
        _THROUGH[:, None, None] + 1j * np.array([[-1], [1]]) * sideways
    )  # [through, 2, sideways]
    blocked = ~Layout(CELL).sample(free, door.position + offsets * door.through).astype(bool)
    reach = np.where(blocked.any(axis=2), sideways[blocked.argmax(axis=2)], np.inf)
    widths = reach.sum(axis=1)
    narrow = np.flatnonzero(widths < widths.min() + 3 * CELL)
    if not len(narrow) or narrow[0] == 0 or narrow[-1] == len(widths) - 1:  # a leaf, or furniture
        return door
    right, left = np.median(reach[narrow], axis=0) - CELL / 2
    if abs(right + left - door.width) > _SEARCHED:
        return door
    middle = _THROUGH[narrow[[0, -1]]].mean()
    first, second = (
        door.position + complex(middle, side) * door.through for side in (-right, left)
    )
    return door._replace(jambs=(first, second))


class MapDoor(NamedTuple):
    door: Door
    ends: tuple[complex, complex]  # of the gap: unlike the estimated jambs, they touch the walls


def _all_gaps(plan: Plan, floor: np.ndarray) -> np.ndarray:
    found = [np.empty((0, 2), complex)]
    rows, columns = (range(0, size, _TILE) for size in floor.shape)
    for row, column in itertools.product(rows, columns):
        if floor[row : row + _TILE, column : column + _TILE].any():
            centre = complex(column + _TILE / 2, row + _TILE / 2) * CELL
            ends = find_gaps(plan, centre, _TILE_REACH)
            offsets = ends.mean(axis=1) - centre
            found.append(
                ends[np.maximum(abs(offsets.real), abs(offsets.imag)) < _TILE * CELL / 2 + 0.1]
            )
    return np.concatenate(found)


def _distinct(doors: list[MapDoor]) -> list[MapDoor]:
    middles = np.array([(each.door.position.real, each.door.position.imag) for each in doors])
    dropped: set[int] = set()
    for first, second in sorted(cKDTree(middles.reshape(-1, 2)).query_pairs(1.5)):
        door = doors[first].door
        offset = door.offset(doors[second].door.position)
        near = (
            abs(offset.real) < door.depth / 2 + _ONE_DOORWAY and abs(offset.imag) < door.width / 2
        )
        if first not in dropped and near:
            dropped.add(second)
    return [each for number, each in enumerate(doors) if number not in dropped]
