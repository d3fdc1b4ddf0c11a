"""The local grid as cells that are wall, free or unseen: a fine plan, and a coarse overview."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.local_map.grid import CELL, flat_indices

POOLED = 3  # cells of a plan along a coarse one; the narrowest door stays open by two
COARSE = POOLED * CELL
UNSEEN, FREE, WALL = range(3)
_BLOCK = 2  # wall cells are merged into one point for each square of this side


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


class Overview(NamedTuple):
    """A coarse cell is wall if any of its parts is."""

    states: np.ndarray
    origin: complex

    @classmethod
    def of(cls, walls: np.ndarray, free: np.ndarray, origin: complex, margin: int) -> Overview:
        """With a `margin` of coarse cells that are unseen."""
        rows, columns = (side - side % POOLED for side in walls.shape)
        fine = np.maximum(free.view(np.uint8), walls.view(np.uint8) * WALL)[:rows, :columns]
        fine = np.maximum.reduce([fine[start::POOLED] for start in range(POOLED)])
        coarse = np.maximum.reduce([fine[:, start::POOLED] for start in range(POOLED)])
        return cls(np.pad(coarse, margin), origin - margin * COARSE * (1 + 1j))

    def is_free(self, point: complex) -> bool:
        cell = (point - self.origin) / COARSE
        return bool(self.states[int(cell.imag), int(cell.real)] == FREE)
