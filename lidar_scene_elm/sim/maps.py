"""A building as the map that SLAM would give of it, and a painted map as a building."""

from __future__ import annotations

import shlex
from pathlib import Path

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED, Layout, OccupancyGrid
from lidar_scene_elm.maps.paint import LABEL_IMAGE, UNPAINTED, read_paint
from lidar_scene_elm.places.storage.folder import is_places, load_places, read_folder
from lidar_scene_elm.sim.building import FREE, GLASS, SOLID, UNLABELLED, Building


def map_of_building(floor: Building) -> OccupancyGrid:
    """Its frame is the floor's. Rooms behind shut doors stay unexplored."""
    parts, _ = ndimage.label(floor.materials == FREE)
    driven = parts == np.bincount(parts[(parts > 0) & (floor.places != UNLABELLED)]).argmax()
    under_tables = (floor.places != UNLABELLED) & (floor.materials == GLASS)
    free = ndimage.binary_propagation(driven, mask=driven | under_tables)
    walls = ~free & ndimage.binary_dilation(free, iterations=2)
    cells = np.select([free, walls], [0, OCCUPIED], UNEXPLORED).astype(np.int8)
    return OccupancyGrid(cells, Layout(floor.resolution))


def load_map(path: Path, label_image: Path | None = None) -> Building:
    """`path` is the map's YAML file, a folder with a map.yaml, or a folder of places."""
    grid = read_folder(path).grid if path.is_dir() and is_places(path) else read_map(path)
    label_image = label_image or (path if path.is_dir() else path.parent) / LABEL_IMAGE
    if not label_image.exists():
        raise InputError(
            f"{label_image}: No such file; `scene_elm map {shlex.quote(str(path))} -o places` "
            f"makes one, to give as --labels places/{LABEL_IMAGE}"
        )
    places, classes = read_paint(label_image, grid.cells.shape), list(SCENE_CLASSES)
    if is_places(label_image.parent):  # the image has one colour for all of the owner's classes
        own = load_places(label_image.parent).without_furniture()
        classes += sorted({place.kind for place in own.by_id.values()} - {*classes, UNKNOWN})
        numbers = {n: classes.index(p.kind) for n, p in own.by_id.items() if p.kind in classes[3:]}
        if numbers and own.ids.shape == places.shape:
            places = np.where(places == UNPAINTED, own.lookup(numbers, UNPAINTED), places)
    if (places == UNPAINTED).all():
        raise InputError(f"{label_image} has no green (room), red (doorway) or blue (corridor)")
    # Unexplored cells stop the robot but not the beam: no beam returned from them when mapping.
    materials = np.select([grid.free, grid.walls], [FREE, SOLID], GLASS).astype(np.uint8)
    return Building(materials, places, grid.layout.resolution, tuple(classes))
