"""A map as segmentation works on it: cropped, in cells of 5 cm, and denoised."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.errors import MAX_MAP_SQUARE_METRES, InputError
from lidar_scene_elm.local_map.grid import CELL, LEAST_EVIDENCE, MOST_EVIDENCE
from lidar_scene_elm.local_map.window import MARGIN as WINDOW_MARGIN
from lidar_scene_elm.maps.morphology import narrowed, widened
from lidar_scene_elm.maps.occupancy_grid import Layout, OccupancyGrid

MARGIN = 100  # cells round the free space, so that all which a window tells of lies within
RIM = WINDOW_MARGIN - MARGIN + 2
_SHADES = {(21, 35): -2, (36, 49): -1, (50, 64): 2}  # occupancy in per cent, and its evidence
EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
_SPECK, _HOLE = 3, 200  # cells: an obstacle that is noise, and an unexplored hole that is floor
_THINNEST = 5  # cells; free space that is thinner is a stray ray, or lies within a doubled wall
_STRIPE = 7  # cells; an unexplored stripe that is thinner, and far from walls, lies between rays
_FEW_WALLS = 0.1  # of the floor's outline
_FURNITURE_METRES = 2.0  # a longer obstacle may be a wall


class CleanMap(NamedTuple):
    """Its own points are column + i row, times CELL. `layout` places them on the map."""

    free: np.ndarray
    walls: np.ndarray  # what a lidar sees: the faces of what is occupied
    evidence: np.ndarray  # as the local grid would hold it, with a RIM beyond the others
    open: np.ndarray  # the floor of places: free space, and the furniture that stands free in it
    layout: Layout
    edge: np.ndarray  # the floor at the rim of a map that has no unexplored cell


def cleaned(grid: OccupancyGrid) -> CleanMap | None:
    """None if the map has no free space."""
    free = grid.free
    if not free.any():
        return None
    spans = [np.flatnonzero(free.any(axis=axis))[[0, -1]] for axis in (1, 0)]
    window = tuple(slice(max(first - 3, 0), last + 4) for first, last in spans)
    scale = grid.layout.resolution / CELL
    area = free[window].size * grid.layout.resolution**2
    if area > MAX_MAP_SQUARE_METRES:
        raise InputError(f"the map spans {area:,.0f} m²; the limit is {MAX_MAP_SQUARE_METRES:,} m²")
    walls = _rescaled(grid.walls[window], scale)
    free = _rescaled(free[window], scale) & ~walls
    corner = complex(window[1].start, window[0].start) - MARGIN * (1 + 1j) / scale
    layout = Layout(CELL, grid.layout.to_map(corner), grid.layout.yaw)

    rim = ~free & widened(free, 3)
    if np.count_nonzero(rim & widened(walls, 5)) < _FEW_WALLS * np.count_nonzero(rim):
        free = _closed(free, 3) & ~walls
        walls = ~free  # its thresholds have made them unexplored
    else:
        free |= _closed(free, _STRIPE) & ~widened(walls, _STRIPE)
    specks = _parts_within(~free, cells=_SPECK)
    holes = _parts_within(~free & ~walls, cells=_HOLE)
    free, walls = free | specks | holes, walls & ~specks
    floor = free | _parts_within(~free, extent=round(_FURNITURE_METRES / CELL))
    floor = widened(narrowed(floor, _THINNEST), _THINNEST)
    inside = _rescaled(np.full(grid.cells[window].shape, grid.cells.min() >= 0), scale)
    edge = floor & inside & ~narrowed(inside, 3)
    faces = walls & widened(free, 5)
    evidence = np.where(faces, np.int8(MOST_EVIDENCE), free * np.int8(LEAST_EVIDENCE))
    for (low, high), weight in _SHADES.items():
        if (shade := (grid.cells[window] >= low) & (grid.cells[window] <= high)).any():
            evidence[_rescaled(shade, scale) & ~faces & ~specks] = weight
    return CleanMap(free, walls & widened(~walls, 3), np.pad(evidence, RIM), floor, layout, edge)


def _closed(marked: np.ndarray, size: int) -> np.ndarray:
    return narrowed(widened(marked, size), size)


def _rescaled(marked: np.ndarray, scale: float) -> np.ndarray:
    """With the margin. A coarser cell is marked if any of its parts is, so no thin wall is lost."""
    for axis in (0, 1) if scale != 1 else ():
        starts = (np.arange(np.ceil(marked.shape[axis] * scale - 1e-6)) / scale + 1e-6).astype(
            np.intp
        )
        marked = np.logical_or.reduceat(marked, starts, axis)
    return np.pad(marked, MARGIN)


def _parts_within(marked: np.ndarray, cells: int = 0, extent: int = 0) -> np.ndarray:
    """The connected parts that have at most so many cells, or whose box is at most so long."""
    parts, _ = ndimage.label(marked, EIGHT_NEIGHBOURS)
    small = np.bincount(parts.ravel()) <= cells
    if extent:
        boxes = ndimage.find_objects(parts)
        small[1:] = [max(side.stop - side.start for side in box) <= extent for box in boxes]
    small[0] = False
    return small[parts]


def nearest_marked(marked: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each cell, the index of the nearest marked one."""
    return tuple(
        ndimage.distance_transform_edt(~marked, return_distances=False, return_indices=True)
    )
