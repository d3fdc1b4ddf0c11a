"""The local occupancy grid: what the lidar has seen round the robot, in a frame of its own."""

from __future__ import annotations

import math

import numpy as np

from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE, points_of
from lidar_scene_elm.scan.se2 import SE2

CELL = 0.05  # metres, as in most maps; a thin wall is two cells
MOST_EVIDENCE, LEAST_EVIDENCE = 6, -5  # clamps of the log-odds; 0 is unseen
_SIZE, _OFF_CENTRE = 400, 16  # cells; the lidar strays so far, and a turned window still fits
_KEPT_METRES = 20  # of driving, after which drift has smeared a cell
_REACH = 124  # cells round the lidar that a sweep changes
_HIT = 2  # beside -1 for a beam that passes
_SHORT_OF_THE_HIT = 0.08  # metres, so that range noise does not clear a wall
_LONG_BEAM, _FEWEST_LONG_BEAMS, _DRIFT = 1.9, 10, 0.3  # metres; of every second; metres
_LEAF_DEPTH = 0.2  # metres beside the wall's faces that a leaf may have filled
_AROUND_THE_END = np.arange(-4.0, _DRIFT, CELL, dtype=np.float32)

_OFFSETS = np.arange(-_REACH, _REACH + 1)
_CELLS_AWAY = np.hypot(_OFFSETS[:, None], _OFFSETS).round().astype(np.uint8)
_DEGREE = np.degrees(np.arctan2(_OFFSETS[:, None], _OFFSETS)).round().astype(np.intp) % RING_SIZE
_NEIGHBOURS = (np.arange(RING_SIZE) + np.array([[-1], [0], [1]])) % RING_SIZE


def flat_indices(cells: np.ndarray, columns: int) -> np.ndarray:
    """Of points that are given as column + i row."""
    return cells.imag.astype(np.intp) * columns + cells.real.astype(np.intp)


class LocalGrid:
    """Each cell sums evidence: up for a hit, down for a beam that passes. Row 0 has the lowest y.

    Space that was seen free takes three hits to become wall, so someone who walks leaves none.
    Cells age by the distance driven and not by the clock, so standing still forgets nothing.
    """

    def __init__(self) -> None:
        self.evidence: np.ndarray = np.zeros((_SIZE, _SIZE), np.int8)
        self._metres_left: np.ndarray = np.zeros((_SIZE, _SIZE), np.uint8)
        self._corner = (0, 0)  # row and column of cell (0, 0), counted from the frame's origin
        self._unaged = 0.0

    @property
    def origin(self) -> complex:
        return complex(self._corner[1], self._corner[0]) * CELL

    def add(self, ring: np.ndarray, pose: SE2, driven: float) -> None:
        """`driven` is the metres since the last sweep."""
        row, column = self.recentre(pose.xy)
        metres, self._unaged = divmod(self._unaged + driven, 1)
        self._age(int(metres))
        lidar = SE2(pose.xy - self.origin, pose.yaw)  # small, for single precision
        hits = flat_indices(lidar(points_of(ring, ring < _REACH * CELL)) / CELL, _SIZE)
        after_the_hit = np.minimum(self.evidence.take(hits) + _HIT, MOST_EVIDENCE)

        window = np.s_[row - _REACH : row + _REACH + 1, column - _REACH : column + _REACH + 1]
        passed = _free_cells(ring, pose.yaw).take(_DEGREE) > _CELLS_AWAY
        evidence, metres_left = self.evidence[window], self._metres_left[window]
        evidence -= (passed & (evidence > LEAST_EVIDENCE)).view(np.int8)
        np.maximum(metres_left, passed.view(np.uint8) * _KEPT_METRES, out=metres_left)
        self.evidence.put(hits, after_the_hit)
        self._metres_left.put(hits, _KEPT_METRES)

    def reopen(self, jambs: tuple[complex, complex], depth: float) -> None:
        """Take a leaf near the lidar out at once, or its door would seem to have gone."""
        span, reach = jambs[1] - jambs[0], depth / 2 + _LEAF_DEPTH
        through = np.arange(-reach, reach, CELL / 2) * 1j * span / abs(span)
        cells = self._cells_at(jambs[0] + np.add.outer(through, np.linspace(0.1, 0.9, 60) * span))
        self.evidence.put(cells, np.minimum(self.evidence.take(cells), 0))

    def contradicts(self, ring: np.ndarray, pose: SE2) -> bool:
        """Whether most long beams end on open floor, or pass a wall that is too far for a leaf."""
        points = points_of(ring, (ring > _LONG_BEAM) & (ring < _REACH * CELL))[::2]
        if len(points) < _FEWEST_LONG_BEAMS:
            return False
        ranges = np.abs(points)[:, None]
        steps = np.maximum(ranges + _AROUND_THE_END, _LONG_BEAM)
        evidence = self.evidence.take(self._cells_at(pose(points[:, None] * (steps / ranges))))
        is_near = _AROUND_THE_END > -_DRIFT
        agrees = (evidence[:, is_near] > 0).any(axis=1)
        differs = (evidence[:, is_near] < -2).all(axis=1) | (evidence[:, ~is_near] > 4).any(axis=1)
        against = np.count_nonzero(differs & ~agrees)
        return bool(against >= _FEWEST_LONG_BEAMS and against > 1.5 * np.count_nonzero(agrees))

    def around(self, point: complex, reach: float) -> np.ndarray:
        """A view of the square round a point near the lidar."""
        cell, cells = (point - self.origin) / CELL, round(reach / CELL)
        row, column = int(cell.imag), int(cell.real)
        return self.evidence[row - cells : row + cells, column - cells : column + cells]

    def seen(self) -> np.ndarray:
        return np.asarray(self._metres_left > 0)

    def _cells_at(self, points: np.ndarray) -> np.ndarray:
        return flat_indices((points - self.origin) / CELL, _SIZE)

    def recentre(self, position: complex) -> tuple[int, int]:
        """Keep the lidar near the middle, and return its cell."""
        row = math.floor(position.imag / CELL) - self._corner[0]
        column = math.floor(position.real / CELL) - self._corner[1]
        up, right = row - _SIZE // 2, column - _SIZE // 2
        if max(abs(up), abs(right)) <= _OFF_CENTRE:
            return row, column
        self._corner = (self._corner[0] + up, self._corner[1] + right)
        self.evidence = _shifted(self.evidence, up, right)
        self._metres_left = _shifted(self._metres_left, up, right)
        return _SIZE // 2, _SIZE // 2

    def _age(self, metres: int) -> None:
        if metres:
            self._metres_left -= np.minimum(self._metres_left, min(metres, 255))
            self.evidence *= (self._metres_left > 0).view(np.int8)


def _free_cells(ring: np.ndarray, heading: float) -> np.ndarray:
    """For each degree in the grid's frame, how many cells its beam surely passed.

    A beam without a return proves nothing, since a dark or glossy wall gives none either.
    """
    # The shortest of three neighbours, so that a grazing beam does not wear a wall away.
    free = np.where(
        ring < NO_RETURN, np.minimum.reduce(ring.take(_NEIGHBOURS)) - _SHORT_OF_THE_HIT, 0
    )
    cells = np.minimum(np.maximum(free / CELL, 0), _REACH).astype(np.uint8)
    return cells.take(_NEIGHBOURS[1] + (90 - round(math.degrees(heading))) % RING_SIZE, mode="wrap")


def _shifted(cells: np.ndarray, up: int, right: int) -> np.ndarray:
    def kept(shift: int) -> slice:
        return slice(max(shift, 0), max(len(cells) + shift, 0))

    moved = np.zeros_like(cells)
    moved[kept(-up), kept(-right)] = cells[kept(up), kept(right)]
    return moved
