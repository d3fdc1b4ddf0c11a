"""The floor seen so far, in coarse cells: what the place ELM reads, live and of a map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.local_map.grid import RollingGrid
from lidar_scene_elm.local_map.plan import CELL, FREE, UNSEEN, WALL, Plan

POOLED = 3
"""Cells of a plan along one coarse cell. The narrowest door stays open by two."""

COARSE = POOLED * CELL
SIZE = 256  # cells; leaves 14 m round the lidar, for a spot ahead and the features round it
_OFF_CENTRE = 32  # cells that the lidar may stray before the grid follows it
_KEPT_METRES = 60  # of driving; more than a tour of a home, and drift soon smears older cells


class Overview(NamedTuple):
    """Row 0 is at the lowest y. A cell is unseen, free or wall, as in a plan."""

    states: np.ndarray
    origin: complex

    @classmethod
    def of(cls, walls: np.ndarray, free: np.ndarray, origin: complex) -> Overview:
        """From a plan's cells. A coarse cell is wall if any of its parts is."""
        rows, columns = (side - side % POOLED for side in walls.shape)
        fine = np.maximum(free.view(np.uint8), walls.view(np.uint8) * WALL)[:rows, :columns]
        fine = np.maximum.reduce([fine[start::POOLED] for start in range(POOLED)])
        return cls(np.maximum.reduce([fine[:, start::POOLED] for start in range(POOLED)]), origin)

    def is_free(self, point: complex) -> bool:
        cell = (point - self.origin) / COARSE
        return bool(self.states[int(cell.imag), int(cell.real)] == FREE)


class LastingGrid(RollingGrid):
    """Each plan of the local grid is laid over the earlier ones.

    The local grid has already voted people out. What it shows replaces what was there, so drift
    leaves no second wall near the robot.
    """

    def __init__(self) -> None:
        super().__init__(SIZE, COARSE, _OFF_CENTRE, np.uint8)
        self._aged_at = 0

    def add(self, plan: Plan, lidar: complex, driven: float) -> None:
        self._follow(lidar)
        self._age(int(driven) - self._aged_at)
        self._aged_at = int(driven)
        row, column = round(plan.origin.imag / CELL), round(plan.origin.real / CELL)
        aligned = np.s_[-row % POOLED :, -column % POOLED :]
        fresh = Overview.of(plan.walls[aligned], plan.states[aligned] != UNSEEN, 0j).states
        bottom, left = (
            -(-at // POOLED) - own for at, own in zip((row, column), self._corner, strict=True)
        )
        window = np.s_[bottom : bottom + fresh.shape[0], left : left + fresh.shape[1]]
        np.copyto(self._values[window], fresh, where=fresh != UNSEEN)
        np.copyto(self._metres_left[window], _KEPT_METRES, where=fresh != UNSEEN)

    def overview(self) -> Overview:
        return Overview(self._values, self._origin())
