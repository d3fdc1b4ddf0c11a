"""What stands free in a room is part of that room."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.places.places import MOST_ID, Places
from lidar_scene_elm.places.segmentation.cleaning import EIGHT_NEIGHBOURS

_LONGEST_METRES = 4.0  # a row of desks; more may be a shaft or a walled core


class Furniture(NamedTuple):
    """A map's free-standing things, as flat indices, each with the number of its thing."""

    free: np.ndarray
    under: tuple[np.ndarray, np.ndarray]
    beside: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, grid: OccupancyGrid) -> Furniture:
        free, longest = grid.free, _LONGEST_METRES / grid.layout.resolution
        things, _ = ndimage.label(~free, EIGHT_NEIGHBOURS)
        boxes = ndimage.find_objects(things)
        small = np.array([False, *(max(s.stop - s.start for s in box) <= longest for box in boxes)])
        small[np.concatenate([things[0], things[-1], things[:, 0], things[:, -1]])] = False
        cells = np.flatnonzero(small[things])
        numbers = things.take(cells)
        steps = np.array([[-1], [1], [-free.shape[1]], [free.shape[1]]])
        rim = free.take(cells + steps)
        return cls(free, (cells, numbers), ((cells + steps)[rim], np.tile(numbers, (4, 1))[rim]))

    def within(self, places: Places) -> Places:
        """A thing that has one place all round it joins that place."""
        ids = places.without_furniture().ids.copy()
        around, count = ids.take(self.beside[0]), self.under[1].max(initial=0) + 1
        low, high = np.full(count, MOST_ID, ids.dtype), np.zeros(count, ids.dtype)
        np.minimum.at(low, self.beside[1][around > 0], around[around > 0])
        np.maximum.at(high, self.beside[1], around)
        ids.put(self.under[0], np.where(low == high, high, 0)[self.under[1]])
        return places._replace(ids=ids, free=self.free)
