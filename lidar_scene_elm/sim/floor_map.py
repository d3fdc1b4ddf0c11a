"""A simulated floor as the map that SLAM would give of it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from lidar_scene_elm.maps.grid_map import OCCUPIED, UNEXPLORED, GridMap, Layout
from lidar_scene_elm.sim.floor import FREE, GLASS, UNLABELLED, Floor


def map_of_floor(floor: Floor) -> GridMap:
    """Its frame is the floor's. Rooms behind shut doors stay unexplored."""
    parts, _ = ndimage.label(floor.materials == FREE)
    driven = parts == np.bincount(parts[(parts > 0) & (floor.places != UNLABELLED)]).argmax()
    under_tables = (floor.places != UNLABELLED) & (floor.materials == GLASS)
    free = ndimage.binary_propagation(driven, mask=driven | under_tables)
    walls = ~free & ndimage.binary_dilation(free, iterations=2)
    cells = np.select([free, walls], [0, OCCUPIED], UNEXPLORED).astype(np.int8)
    return GridMap(cells, Layout(floor.resolution))
