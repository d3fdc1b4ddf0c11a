"""People, and the bins and pillars that stand beside a robot's way like door jambs."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace

import numpy as np

from lidar_scene_elm.sim.building import FREE, SOLID, Box, Building

Disc = tuple[np.ndarray, float]
"""A leg or a body: its position at each scan, and its radius."""

# Lengths are in metres. A pair is a range to draw from.
_LEG_RADIUS, _BODY_RADIUS, _HALF_STANCE = (0.045, 0.09), (0.14, 0.25), (0.07, 0.16)
_WALKERS, _WALKER_CHANCES = [0, 2, 6], [0.35, 0.4, 0.25]
_PATH_CELLS_PER_SECOND, _PACE, _OFF_THE_PATH = 9, (0.6, 1.2), 0.25
_FOLLOWER_CHANCE, _FOLLOWER_SECONDS = 0.25, (2, 5)
_GAIT_RADIANS_PER_SECOND, _GAIT_REACH = 2.3, 0.11
_ESCORT_CHANCE, _ESCORT_DISTANCE, _ESCORT_SECONDS = 0.35, (0.4, 0.9), 25
_METRES_BETWEEN_GROUPS, _ASIDE, _ROBOT_NEEDS = (2.5, 9), (0.38, 0.9), 0.24
_KIND_CHANCES = (0.55, 0.12, 0.18, 0.15)  # of legs, bodies, bins and pillars
_BIN_SIZE, _PILLAR_SIZE = (0.2, 0.45), (0.25, 0.6)


def walkers(
    path: np.ndarray, positions: np.ndarray, rate: float, rng: np.random.Generator
) -> list[Disc]:
    """People who use the robot's path, which is known to be free, and perhaps one who follows."""
    seconds = np.arange(len(positions)) / rate
    tracks = []
    for _ in range(rng.choice(_WALKERS, p=_WALKER_CHANCES)):
        pace = rng.choice([-1, 0, 1]) * _PATH_CELLS_PER_SECOND * rng.uniform(*_PACE)
        cells = (rng.uniform(0, len(path)) + pace * seconds).astype(np.intp)
        tracks.append(path[cells % len(path)] + complex(*rng.normal(0, _OFF_THE_PATH, 2)))
    if rng.random() < _FOLLOWER_CHANCE:
        tracks.append(np.roll(positions, math.ceil(rng.uniform(*_FOLLOWER_SECONDS) * rate)))
    stance = _GAIT_REACH * np.exp(1j * seconds * _GAIT_RADIANS_PER_SECOND)
    return [
        (track + side * stance, rng.uniform(*_LEG_RADIUS)) for track in tracks for side in (-1, 1)
    ]


def escort(
    positions: np.ndarray, headings: np.ndarray, rate: float, rng: np.random.Generator
) -> list[Disc]:
    """Perhaps someone who walks along with the robot, and changes place now and then."""
    if rng.random() > _ESCORT_CHANCE:
        return []
    seconds = np.arange(len(positions)) / rate
    spells = (seconds // _ESCORT_SECONDS).astype(np.intp)
    count, ahead = spells[-1] + 1, np.exp(1j * headings)
    bearings = rng.choice([-1, 1], count) * rng.normal(math.pi / 2, 0.7, count)
    places = (rng.uniform(*_ESCORT_DISTANCE, count) * np.exp(1j * bearings))[spells]
    if rng.random() < 0.2:  # a lidar at hip height
        return [(positions + ahead * places, rng.uniform(*_BODY_RADIUS))]
    stride = rng.uniform(0.05, 0.25) * np.sin(seconds * rng.uniform(2, 6)) + 0.1j
    radius = rng.uniform(*_LEG_RADIUS)
    return [(positions + ahead * (places + side * stride), radius) for side in (-1, 1)]


def with_bystanders(floor: Building, path: np.ndarray, rng: np.random.Generator) -> Building:
    """A copy of the floor with people, bins and pillars beside the path, mostly on both sides."""
    floor = replace(floor, materials=floor.materials.copy())
    driven = np.cumsum(np.abs(np.diff(path)))
    stops = np.arange(1, driven[-1] - 1, rng.uniform(*_METRES_BETWEEN_GROUPS))
    for index in driven.searchsorted(stops):
        ahead = cmath.rect(1, cmath.phase(path[index + 1] - path[index - 1]))
        kind = (_legs, _body, _bin, _pillar)[rng.choice(4, p=_KIND_CHANCES)]
        spots = [complex(rng.normal(0, 0.12), side * rng.uniform(*_ASIDE)) for side in (-1, 1)]
        if rng.random() < 0.2:
            del spots[rng.integers(2)]
        if kind in (_legs, _body) and rng.random() < 0.35:
            spots += [rng.choice(spots) + cmath.rect(0.55, a) for a in rng.uniform(0, math.tau, 3)]
        for spot in spots:
            for box, rounded in kind(path[index] + ahead * spot, ahead, rng):
                in_the_way = np.abs(path - box.centre).min() < _ROBOT_NEEDS + box.length / 2
                if not in_the_way and floor.materials[floor.cells_at(np.array(box.centre))] == FREE:
                    floor.materials[floor.cells_in(box, rounded)] = SOLID
    return floor


_Shapes = list[tuple[Box, bool]]  # each box, and whether it is rounded


def _legs(spot: complex, ahead: complex, rng: np.random.Generator) -> _Shapes:
    stance = cmath.rect(rng.uniform(*_HALF_STANCE), rng.uniform(0, math.tau))
    size = 2 * rng.uniform(*_LEG_RADIUS)
    return [(Box(spot + side * stance, ahead, size, size), True) for side in (-1, 1)]


def _body(spot: complex, ahead: complex, rng: np.random.Generator) -> _Shapes:
    size = 2 * rng.uniform(*_BODY_RADIUS)
    return [(Box(spot, cmath.rect(1, rng.uniform(0, math.tau)), size, 0.7 * size), True)]


def _bin(spot: complex, ahead: complex, rng: np.random.Generator) -> _Shapes:
    size = rng.uniform(*_BIN_SIZE)
    return [(Box(spot, ahead, size, size), True)]


def _pillar(spot: complex, ahead: complex, rng: np.random.Generator) -> _Shapes:
    size = rng.uniform(*_PILLAR_SIZE)
    return [(Box(spot, ahead, size, size), bool(rng.random() < 0.3))]
