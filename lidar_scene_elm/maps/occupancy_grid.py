"""An occupancy map, as nav_msgs/OccupancyGrid holds it."""

from __future__ import annotations

import cmath
import hashlib
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import MAP_RESOLUTIONS, MAX_MAP_CELLS, InputError

UNEXPLORED, OCCUPIED = -1, 100
# Of the values between, which Cartographer and scale maps have.
_FREE_UP_TO, _OCCUPIED_FROM = 49, 65  # per cent; floor that was seen once is barely below 50
_MOST_POINTS = 200_000  # that stand for a large area; enough for shares to a per cent


class Layout(NamedTuple):
    """Where a grid lies in the map's frame. Row 0 is at the origin. Points are complex numbers."""

    resolution: float
    origin: complex = 0j
    yaw: float = 0.0

    def to_map(self, cells: Any) -> Any:
        """From column + i row, where a cell's middle is at a half."""
        return self.origin + cells * cmath.rect(self.resolution, self.yaw)

    def to_cells(self, points: Any) -> Any:
        return (points - self.origin) / cmath.rect(self.resolution, self.yaw)

    def sample(self, grid: np.ndarray, points: Any, outside: int = 0) -> np.ndarray:
        """A grid's values at points of the map's frame."""
        cells = np.asarray(self.to_cells(points))
        inside = (cells.real >= 0) & (cells.real < grid.shape[1])
        inside &= (cells.imag >= 0) & (cells.imag < grid.shape[0])
        cells = np.where(inside, cells, 0)
        return np.where(
            inside, grid[cells.imag.astype(np.intp), cells.real.astype(np.intp)], outside
        )

    def some_points(self, marked: np.ndarray) -> np.ndarray:
        """The middles of the marked cells; of many, an even sample."""
        cells = np.flatnonzero(marked)
        rows, columns = np.divmod(cells[:: len(cells) // _MOST_POINTS + 1], marked.shape[1])
        return self.to_map(columns + 0.5 + 1j * (rows + 0.5))

    def window(
        self, shape: tuple[int, ...], centre: complex, reach: float
    ) -> tuple[tuple[slice, slice], np.ndarray]:
        """The cells of a square round a point, and their middles."""
        middle, cells = self.to_cells(centre), reach / self.resolution
        rows, columns = (
            slice(*np.clip([at - cells, at + cells + 1], 0, size).astype(int))
            for at, size in zip((middle.imag, middle.real), shape, strict=True)
        )
        ups, rights = np.ogrid[rows, columns]
        return (rows, columns), self.to_map(rights + 0.5 + 1j * (ups + 0.5))

    def of_window(self, window: tuple[slice, slice]) -> Layout:
        return self._replace(origin=self.to_map(complex(window[1].start, window[0].start)))

    def check(self, rows: int, columns: int) -> None:
        finest, coarsest = MAP_RESOLUTIONS
        if not finest <= self.resolution <= coarsest:
            raise InputError(
                f"the resolution must be {finest} to {coarsest} m a cell, not {self.resolution}"
            )
        if not cmath.isfinite(self.origin + self.yaw):
            raise InputError("the origin must be finite")
        if not 0 < rows * columns <= MAX_MAP_CELLS:
            raise InputError(
                f"the map has {rows * columns:,} cells; it needs 1 to {MAX_MAP_CELLS:,}"
            )


class OccupancyGrid(NamedTuple):
    cells: np.ndarray  # int8: UNEXPLORED, or 0 for free up to OCCUPIED
    layout: Layout
    frame: str = "map"

    @property
    def digest(self) -> str:
        """The same for the same map, from a file or from a message."""
        marks = np.packbits([self.free, self.walls]).tobytes()
        return hashlib.sha256(marks + repr((self.cells.shape, *self.layout)).encode()).hexdigest()

    @property
    def free(self) -> np.ndarray:
        return (self.cells >= 0) & (self.cells <= _FREE_UP_TO)

    @property
    def walls(self) -> np.ndarray:
        return self.cells >= _OCCUPIED_FROM


def nearest(points: np.ndarray, wanted: complex) -> complex:
    return complex(points[np.abs(points - wanted).argmin()])


def in_words(point: complex) -> str:
    return f"x {point.real:.1f}, y {point.imag:.1f}"


def map_of(message: Any) -> OccupancyGrid:
    """Convert an OccupancyGrid of rclpy or of rosbags."""
    info, place = message.info, message.info.origin.position  # Nav2 ignores the origin's yaw
    layout = Layout(round(info.resolution, 7), complex(place.x, place.y))  # it was a float32
    layout.check(info.height, info.width)
    if len(message.data) != info.height * info.width:
        raise InputError(f"the map has {len(message.data)} cells, not {info.width} x {info.height}")
    cells = np.asarray(message.data, np.int8).reshape(info.height, info.width)
    return OccupancyGrid(cells, layout, message.header.frame_id.lstrip("/") or "map")
