"""A floor as two grids, what each cell is made of and what it is called, and how to paint them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lidar_scene_elm.maps.rays import RayCaster

# Materials. GLASS stands for all that stops the robot but not the beam, table tops included.
# DARK stops the beam and returns nothing, like a window or a black sofa.
FREE, SOLID, GLASS, DARK = range(4)
UNLABELLED = -1

Cells = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Box:
    """A rectangle. Points and directions are complex numbers, in metres."""

    centre: complex
    direction: complex
    length: float
    width: float

    def at(self, along: float, across: float) -> complex:
        return self.centre + self.direction * complex(along, across)

    def grown(self, margin: float) -> Box:
        return Box(self.centre, self.direction, self.length + 2 * margin, self.width + 2 * margin)

    def turned(self, quarters: int) -> Box:
        """The same rectangle, with another of its sides as the first."""
        sides = (self.width, self.length) if quarters % 2 else (self.length, self.width)
        return Box(self.centre, self.direction * 1j**quarters, *sides)


@dataclass
class Building:
    """Row 0 is at y = 0. `places` holds indices into `classes`, or UNLABELLED."""

    materials: np.ndarray
    places: np.ndarray
    resolution: float
    classes: tuple[str, ...]
    doors: tuple[Box, ...] = ()  # the open ones: as long as from jamb to jamb, as wide as the wall

    def cells_at(self, points: np.ndarray) -> Cells:
        rows, columns = self.materials.shape
        return (
            np.clip((points.imag / self.resolution).astype(np.intp), 0, rows - 1),
            np.clip((points.real / self.resolution).astype(np.intp), 0, columns - 1),
        )

    def points_of(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.asarray((columns + 0.5 + 1j * (rows + 0.5)) * self.resolution)

    def ray_caster(self) -> RayCaster:
        return RayCaster(self.materials == SOLID, self.materials == DARK, self.resolution)

    def cells_in(self, box: Box, rounded: bool = False) -> Cells:
        """The cells of a box or of the ellipse inside it. A thin box leaves no leak."""
        size = self.resolution
        half_length, half_width = max(box.length, size) / 2, max(box.width, size) / 2
        cos, sin = abs(box.direction.real), abs(box.direction.imag)
        height, width = self.materials.shape
        rows = _span(box.centre.imag, sin * half_length + cos * half_width, size, height)
        columns = _span(box.centre.real, cos * half_length + sin * half_width, size, width)
        points = (columns + 0.5) * size + ((rows + 0.5) * size * 1j - box.centre)[:, None]
        local = points * box.direction.conjugate()
        along, across = np.abs(local.real) / half_length, np.abs(local.imag) / half_width
        inside = np.hypot(along, across) <= 1 if rounded else np.maximum(along, across) <= 1
        row, column = inside.nonzero()
        return rows[row], columns[column]


def _span(centre: float, reach: float, size: float, count: int) -> np.ndarray:
    """Cell indices along one axis. The outermost cells are never painted."""
    first, last = math.floor((centre - reach) / size), math.ceil((centre + reach) / size)
    return np.arange(max(1, first), min(count - 1, last))
