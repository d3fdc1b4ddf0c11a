"""Windows of a simulated building, live and of its map, each with what is truly in it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.learn import cnn
from lidar_scene_elm.local_map.grid import CELL, LEAST_EVIDENCE, MOST_EVIDENCE
from lidar_scene_elm.local_map.window import MARGIN, SIDE, Window, window_of
from lidar_scene_elm.maps.morphology import widened
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.sim.building import DARK, FREE, GLASS, UNLABELLED, Building

_MOST_DOORS, _NO_DOOR = 12, (99.0, 1.0, 1.0, 0.1)  # of a window; what fills the rest
_ROAMING = 50  # cells by which the windows of one piece of a map lie apart
_RAGGED_CHANCE, _THICK_CHANCE, _FLATTENED_CHANCE = 0.4, 0.3, 0.06  # of a map
_LOST_WALL, _GROWN_WALL = (0, 0.25), (0, 0.3)  # shares of a ragged map's wall cells


class Windows(NamedTuple):
    levels: np.ndarray  # [N, SIDE, SIDE]
    classes: np.ndarray  # of the cells that have features; UNLABELLED where no floor was seen
    doors: np.ndarray  # [N, doors, 4], complex: middle, direction, width and depth, nearest first


def labelled(window: Window, floor: Building, onto_the_floor: SE2) -> Windows:
    """`onto_the_floor` takes the frame of the window's grid to the building's."""
    pose, rim = onto_the_floor.compose(window.pose), SIDE // 2 - cnn.SIDE
    seen = widened(window.levels[rim:-rim, rim:-rim] >= 16, 4)[::2, ::2]
    classes = np.where(seen, floor.places[floor.cells_at(pose(cnn.CENTRES))], UNLABELLED)
    back, turn = pose.inverse(), np.exp(-1j * pose.yaw)
    doors = [(back(d.centre), d.direction * turn, d.length, d.width) for d in floor.doors]
    doors = sorted([*doors, *[_NO_DOOR] * _MOST_DOORS], key=lambda door: abs(door[0]))
    table = np.array([doors[:_MOST_DOORS]], np.complex64)
    return Windows(window.levels[None], classes.astype(np.int8)[None], table)


def of_the_map(
    floor: Building, spot: complex, count: int, rng: np.random.Generator
) -> list[Windows]:
    """Round a spot, as a floor plan, a SLAM map or a flattened point cloud would show it."""
    half = MARGIN + _ROAMING + 1
    turn = rng.uniform(0, math.tau) if rng.random() < 0.6 else 0.0
    onto_the_floor = SE2(spot, turn)
    steps = (np.arange(-half, half, dtype=np.float32) + 0.5) * CELL
    cells = floor.cells_at(onto_the_floor(steps + 1j * steps[:, None]))
    materials, indoors = floor.materials[cells], floor.places[cells] != UNLABELLED
    free = (materials == FREE) | ((materials == GLASS) & indoors)
    walls = ~free & widened(free, 5 if rng.random() < _THICK_CHANCE else 3)
    if rng.random() < _RAGGED_CHANCE:
        lots = rng.random(walls.shape, np.float32)
        walls &= (lots > rng.uniform(*_LOST_WALL)) & (materials != DARK)
        walls |= widened(walls, 2) & (lots > 1 - rng.uniform(*_GROWN_WALL))
    if rng.random() < _FLATTENED_CHANCE:
        free = ~walls
    evidence = np.where(walls, np.int8(MOST_EVIDENCE), free * np.int8(LEAST_EVIDENCE))
    origin, centres = -half * CELL * (1 + 1j), rng.uniform(-1, 1, (count, 2)) @ (1, 1j)
    windows = (window_of(evidence, origin, each * _ROAMING * CELL) for each in centres)
    return [labelled(window, floor, onto_the_floor) for window in windows]
