"""The local grid: what the lidar saw over the last few metres, in the odometry frame."""

from __future__ import annotations

import math

import numpy as np

from lidar_scene_elm.local_map.plan import CELL, Plan, flat_indices
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import FAR, RING_SIZE, clean, points_of
from lidar_scene_elm.scan.sweep import Pose, Sweep

SIZE = 330  # cells; leaves 7.2 m round the lidar, for gaps and the rays cast from them
KEPT_METRES = 8  # of driving, after which drift has smeared a cell
_OFF_CENTRE = 20  # cells
_REACH = 90  # cells round the lidar that a sweep changes
_HIT, _MOST_EVIDENCE, _LEAST_EVIDENCE = 2, 6, -5  # beside -1 for a beam that passes
_SHORT_OF_THE_HIT = 0.08  # metres, so that range noise does not clear a wall
_OPEN_SPACE_METRES = 3.0  # a beam without a return proves no more; short lidars end soon after

_OFFSETS = np.arange(-_REACH, _REACH + 1)
_CELLS_AWAY = np.hypot(_OFFSETS[:, None], _OFFSETS).round().astype(np.uint8)
_DEGREE = np.degrees(np.arctan2(_OFFSETS[:, None], _OFFSETS)).round().astype(np.intp) % RING_SIZE
_NEIGHBOURS = (np.arange(RING_SIZE) + np.array([[-1], [0], [1]])) % RING_SIZE


class RollingGrid:
    """A square of values that follows the lidar. Each lasts for some metres of driving."""

    def __init__(self, size: int, cell: float, off_centre: int, kind: type) -> None:
        """The lidar may stray `off_centre` cells before the grid follows it."""
        self._size, self._cell, self._off_centre = size, cell, off_centre
        self._values: np.ndarray = np.zeros((size, size), kind)
        self._metres_left = np.zeros((size, size), np.uint8)
        self._corner = (0, 0)  # row and column of cell (0, 0), counted from the frame's origin

    def carry(self, frames: Rigid) -> None:
        """Draw it anew in another frame."""
        self._corner, cells = _carried(self._corner, self._size, self._cell, frames)
        self._values, self._metres_left = self._values[cells], self._metres_left[cells]

    def _origin(self) -> complex:
        return complex(self._corner[1], self._corner[0]) * self._cell

    def _follow(self, position: complex) -> tuple[int, int]:
        """Keep the lidar near the middle, and return its cell."""
        row = math.floor(position.imag / self._cell) - self._corner[0]
        column = math.floor(position.real / self._cell) - self._corner[1]
        up, right = row - self._size // 2, column - self._size // 2
        if max(abs(up), abs(right)) <= self._off_centre:
            return row, column
        self._corner = (self._corner[0] + up, self._corner[1] + right)
        self._values = _shifted(self._values, up, right)
        self._metres_left = _shifted(self._metres_left, up, right)
        return self._size // 2, self._size // 2

    def _age(self, metres: int) -> None:
        if metres:
            self._metres_left -= np.minimum(self._metres_left, min(metres, 255))
            self._values *= self._metres_left > 0


class LocalGrid(RollingGrid):
    """Each cell sums evidence: up for a hit, down for a beam that passes.

    Space that was seen free takes three hits to become wall, so someone who walks leaves none.
    Cells age by the distance driven and not by the clock, so standing still forgets nothing.
    """

    def __init__(self) -> None:
        super().__init__(SIZE, CELL, _OFF_CENTRE, np.int8)
        self._unaged = 0.0

    def add(self, sweep: Sweep, pose: Pose, driven: float) -> None:
        """`driven` is the metres since the last sweep."""
        row, column = self._follow(pose.position)
        metres, self._unaged = divmod(self._unaged + driven, 1)
        self._age(int(metres))
        lidar = Rigid(pose.position - self._origin(), pose.heading)  # small, for single precision
        hits = flat_indices(lidar(points_of(sweep.ring, sweep.ring < _REACH * CELL)) / CELL, SIZE)
        after_the_hit = np.minimum(self._values.take(hits) + _HIT, _MOST_EVIDENCE)

        window = np.s_[row - _REACH : row + _REACH + 1, column - _REACH : column + _REACH + 1]
        passed = _free_cells(sweep, pose.heading).take(_DEGREE) > _CELLS_AWAY
        evidence, metres_left = self._values[window], self._metres_left[window]
        evidence -= (passed & (evidence > _LEAST_EVIDENCE)).view(np.int8)
        np.maximum(metres_left, passed.view(np.uint8) * KEPT_METRES, out=metres_left)
        self._values.put(hits, after_the_hit)
        self._metres_left.put(hits, KEPT_METRES)

    def clear(self, points: np.ndarray) -> None:
        """Forget that there was wall at these points, which lie near the lidar."""
        cells = self._cells_at(points)
        self._values.put(cells, np.minimum(self._values.take(cells), 0))

    def are_walls(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self._values.take(self._cells_at(points)) > _HIT)

    def plan(self) -> Plan:
        walls = self._values > 0
        return Plan.of(walls, self._metres_left > 0, self._origin())

    def _cells_at(self, points: np.ndarray) -> np.ndarray:
        return flat_indices((points - self._origin()) / CELL, SIZE)


def _free_cells(sweep: Sweep, heading: float) -> np.ndarray:
    """For each degree in the odometry frame, how many cells its beam surely passed."""
    ranges = clean(sweep.ring)
    ranges = np.where(ranges < FAR, ranges, _OPEN_SPACE_METRES) * sweep.visible
    # The shortest of three neighbours, so that a grazing beam does not wear a wall away.
    free = np.minimum.reduce(ranges.take(_NEIGHBOURS)) - _SHORT_OF_THE_HIT
    cells = np.minimum(np.maximum(free / CELL, 0), _REACH).astype(np.uint8)
    return cells.take(_NEIGHBOURS[1] + (90 - round(math.degrees(heading))) % RING_SIZE, mode="wrap")


def _shifted(cells: np.ndarray, up: int, right: int) -> np.ndarray:
    def kept(shift: int) -> slice:
        return slice(max(shift, 0), max(len(cells) + shift, 0))

    moved = np.zeros_like(cells)
    moved[kept(-up), kept(-right)] = cells[kept(up), kept(right)]
    return moved


def _carried(
    corner: tuple[int, int], size: int, cell: float, frames: Rigid
) -> tuple[tuple[int, int], tuple[np.ndarray, ...]]:
    """A square grid's corner in another frame, and the old cell that each new one shows."""
    old, half = complex(corner[1], corner[0]), size / 2 * (1 + 1j)
    new = frames((old + half) * cell) / cell - half
    row, column, steps = round(new.imag), round(new.real), np.arange(size) + 0.5
    was = frames.inverse()((column + steps + 1j * (row + steps[:, None])) * cell) / cell - old
    return (row, column), tuple(
        np.clip(a, 0, size - 1).astype(np.intp) for a in (was.imag, was.real)
    )
