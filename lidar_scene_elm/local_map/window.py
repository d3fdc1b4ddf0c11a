"""A window: the square of an occupancy grid that the CNN reads, turned to its main walls.

Stored models depend on every value here.
"""

from __future__ import annotations

import cmath
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.local_map.grid import CELL
from lidar_scene_elm.scan.se2 import SE2

SIDE = 128
"""In cells of 10 cm."""

MARGIN = 183
"""Cells that a grid needs round a window's centre."""

FULL_LEVEL = 12
"""Of wall or floor: four cells of the grid, at three levels each."""

# A byte holds the level of wall in its low half, and that of floor in its high half.
_EVIDENCE = np.arange(256).astype(np.uint8).view(np.int8)
_LEVELS = np.digitize(_EVIDENCE, [1, 3, 5]) + 16 * np.digitize(_EVIDENCE, [0, -1, -3])
_LEVELS = _LEVELS.astype(np.uint8)

_WALLS_REACH, _MOST_WALL_CELLS, _DEGREES = 100, 300, 2  # cells; that are asked; between turns
_STEPS = (
    np.arange(-13, 14) + 1j * np.arange(1, 14)[:, None] - np.where(np.arange(-13, 14) > 0, 1j, 0)
).ravel()
_STEPS = _STEPS[(np.abs(_STEPS) > 10) & (np.abs(_STEPS) < 12.5)]  # half a ring, along a wall
_QUARTERS = (_STEPS / np.abs(_STEPS)) ** 4


class Window(NamedTuple):
    levels: np.ndarray  # [SIDE, SIDE] of bytes
    pose: SE2  # of its middle, in the grid's frame


def window_of(evidence: np.ndarray, origin: complex, centre: complex) -> Window:
    """`origin` is the corner of the grid's cell (0, 0)."""
    cell, columns = (centre - origin) / CELL, evidence.shape[1]
    row, column = round(cell.imag), round(cell.real)
    degrees = _main_direction(evidence, row, column)
    cells, middle = evidence.view(np.uint8).ravel(), row * columns + column
    levels = np.zeros((SIDE, SIDE), np.uint8)
    for offsets in _offsets(columns, degrees):  # one by one, since they fit the cache so
        levels += _LEVELS.take(cells.take(offsets + middle))
    return Window(levels, SE2(origin + complex(column, row) * CELL, math.radians(degrees)))


def _main_direction(evidence: np.ndarray, row: int, column: int) -> int:
    """Degrees within a quarter turn, in which wall cells most often have wall further on."""
    reach, width = _WALLS_REACH, evidence.shape[1]
    near = evidence[row - reach : row + reach, column - reach : column + reach] > 0
    cells = near.ravel().nonzero()[0]
    rows, columns = np.divmod(cells[:: len(cells) // _MOST_WALL_CELLS + 1], 2 * reach)
    starts = (rows + row - reach) * width + columns + column - reach
    steps = (_STEPS.imag * width + _STEPS.real).astype(np.intp)
    counts = np.count_nonzero(evidence.take(starts[:, None] + steps) > 0, axis=0) ** 2
    angle = cmath.phase((counts - counts.mean()) @ _QUARTERS) / 4
    return round(math.degrees(angle) / _DEGREES) * _DEGREES


@lru_cache(maxsize=2)
def _offsets(columns: int, degrees: int) -> np.ndarray:
    """[4, SIDE, SIDE]: how a flat index changes from the centre to the parts of each cell."""
    steps, turn = np.arange(-SIDE, SIDE, dtype=np.float32) + 0.5, math.radians(degrees)
    cos, sin = steps * math.cos(turn), steps * math.sin(turn)
    right, up = (np.floor(a).astype(np.int32) for a in (cos - sin[:, None], sin + cos[:, None]))
    parts = (up * columns + right).reshape(SIDE, 2, SIDE, 2).transpose(1, 3, 0, 2)
    return np.ascontiguousarray(parts).reshape(4, SIDE, SIDE)
