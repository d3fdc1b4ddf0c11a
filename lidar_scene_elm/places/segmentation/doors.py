"""The doors of a map: the detections of all windows that hold each, and the walls that it joins."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from lidar_scene_elm.doors.door import SAME_DIRECTION, SAME_DOOR, Door, confidence_of
from lidar_scene_elm.local_map.grid import CELL
from lidar_scene_elm.maps.occupancy_grid import Layout, nearest
from lidar_scene_elm.places.segmentation.survey import Survey, weight_of

_THROUGH, _SEARCHED = np.arange(-10, 11) * CELL, 0.3  # metres in which a wall's faces are sought
_LEAST_LOGIT = -1.8  # of a door that may yet part two places
_PRIOR = 1.5  # logits for a door of the earlier map, so that uncertain ones do not come and go
_MISSED_LOGIT = -3.0  # what a window says that holds the spot, and finds no candidate there
_SAME_MIDDLE, _ONE_DOORWAY = 0.35, 0.4  # metres between sightings; beyond the faces, of rival doors
_TO_THE_WALL = 0.45  # metres from a jamb, within which a wall is shut off against


class MapDoor(NamedTuple):
    door: Door
    ends: tuple[complex, complex]  # unlike the estimated jambs, they touch the walls


def candidate_doors(survey: Survey, free: np.ndarray, known: np.ndarray) -> list[MapDoor]:
    """The likeliest first. Uncertain ones are among them, since the places will tell."""
    doors = _distinct(sorted(_agreed(survey, known), key=lambda door: -door.confidence))
    centred = (_centred(door, free) for door in doors)
    return [MapDoor(d, (_wall_at(d.jambs[0], free), _wall_at(d.jambs[1], free))) for d in centred]


def _agreed(survey: Survey, known: np.ndarray) -> Iterator[Door]:
    (_, jambs, depths), logits, weights = survey.candidates, survey.door_logits, survey.door_weights
    middles, spans = survey.candidates.middles, jambs[:, 1] - jambs[:, 0]
    centres, turns = (np.array(each) for each in zip(*survey.windows, strict=True))
    tree, used = cKDTree(np.column_stack([middles.real, middles.imag])), logits < _MISSED_LOGIT
    for best in np.argsort(-logits)[: np.count_nonzero(logits > _LEAST_LOGIT - _PRIOR)]:
        if used[best]:
            continue
        own = np.array(tree.query_ball_point(tree.data[best], _SAME_MIDDLE))
        cosines = np.cos(np.angle(spans[own] / spans[best]))
        kept = (np.abs(cosines) > SAME_DIRECTION) & ~used[own]
        own, signs = own[kept], np.sign(cosines[kept])
        used[own], shares = True, weights[own] + 1e-6
        asked = max(weight_of((middles[best] - centres) * np.exp(-1j * turns)).sum(), shares.sum())
        logit = _MISSED_LOGIT + shares @ (logits[own] - _MISSED_LOGIT) / asked
        middle, span, depth = (
            np.average(each, weights=shares)
            for each in (middles[own], signs * spans[own], depths[own])
        )
        if len(known):
            logit += _PRIOR if np.abs(known - middle).min() < SAME_DOOR else -_PRIOR / 2
        if logit > _LEAST_LOGIT:
            ends = complex(middle - span / 2), complex(middle + span / 2)
            yield Door(0, ends, confidence_of(logit), float(depth))


def _wall_at(jamb: complex, free: np.ndarray) -> complex:
    window, points = Layout(CELL).window(free.shape, jamb, _TO_THE_WALL)
    return jamb if free[window].all() else nearest(points[~free[window]], jamb)


def _centred(door: Door, free: np.ndarray) -> Door:
    """A map shows both faces of the wall, so a door goes halfway between them."""
    sideways = np.arange(CELL / 2, door.width / 2 + _SEARCHED, CELL)
    # [through, 2, sideways]
    offsets = _THROUGH[:, None, None] + 1j * np.array([[-1], [1]]) * sideways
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


def _distinct(doors: list[Door]) -> list[Door]:
    middles = np.array([(door.position.real, door.position.imag) for door in doors])
    dropped: set[int] = set()
    for first, second in sorted(cKDTree(middles.reshape(-1, 2)).query_pairs(1.5)):
        door, offset = doors[first], doors[first].offset(doors[second].position)
        near = (
            abs(offset.real) < door.depth / 2 + _ONE_DOORWAY and abs(offset.imag) < door.width / 2
        )
        if first not in dropped and near:
            dropped.add(second)
    return [door for number, door in enumerate(doors) if number not in dropped]
