"""A plan: cells that are wall, free or unseen, in which virtual scans are cast.

The local grid gives one of the robot's surroundings, and a map one of the whole floor.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

CELL = 0.05  # metres, as in most maps; a thin wall is two cells
UNSEEN, FREE, WALL = range(3)
_BLOCK = 2  # wall cells are merged into one point for each square of this side


def flat_indices(cells: np.ndarray, columns: int) -> np.ndarray:
    """Of points that are given as column + i row."""
    return cells.imag.astype(np.intp) * columns + cells.real.astype(np.intp)


class Plan(NamedTuple):
    """Row 0 is at the lowest y. Points are complex numbers, in metres."""

    states: np.ndarray  # walls are a cell thicker on each side, so that no ray slips through
    walls: np.ndarray  # the cells that really are wall
    origin: complex  # the corner of cell (0, 0)

    @classmethod
    def of(cls, walls: np.ndarray, free: np.ndarray, origin: complex) -> Plan:
        tall = walls.copy()
        tall[1:] |= walls[:-1]
        tall[:-1] |= walls[1:]
        thick = tall.copy()
        thick[:, 1:] |= tall[:, :-1]
        thick[:, :-1] |= tall[:, 1:]
        return cls(np.maximum(free.view(np.uint8), thick.view(np.uint8) * WALL), walls, origin)

    def cells_at(self, points: np.ndarray) -> np.ndarray:
        """Flat indices into `states`."""
        return flat_indices((points - self.origin) / CELL, self.states.shape[1])

    def wall_points(self, centre: complex, reach: float) -> np.ndarray:
        """The walls in a square round `centre`, about every 10 cm, as seen from there."""
        middle, cells = (centre - self.origin) / CELL, round(reach / CELL)
        bottom, left = max(int(middle.imag) - cells, 0), max(int(middle.real) - cells, 0)
        window = self.walls[bottom : bottom + 2 * cells, left : left + 2 * cells]
        rows, columns = np.divmod(window.ravel().nonzero()[0], window.shape[1])
        blocks = rows // _BLOCK * cells + columns // _BLOCK
        counts = np.bincount(blocks)
        used = (counts > 0).nonzero()[0]
        sums = np.bincount(blocks, columns)[used] + 1j * np.bincount(blocks, rows)[used]
        corner = complex(left + 0.5, bottom + 0.5) - middle
        return ((sums / counts[used] + corner) * CELL).astype(np.complex64)
