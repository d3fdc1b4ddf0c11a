"""From a map to its places and doors."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage
from skimage.draw import line
from skimage.measure import label
from skimage.segmentation import watershed

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.local_map.grid import CELL
from lidar_scene_elm.maps.morphology import narrowed, widened
from lidar_scene_elm.maps.occupancy_grid import Layout, OccupancyGrid
from lidar_scene_elm.places.places import Segments, sides_of
from lidar_scene_elm.places.segmentation.classes import vote_field
from lidar_scene_elm.places.segmentation.cleaning import EIGHT_NEIGHBOURS, CleanMap, cleaned
from lidar_scene_elm.places.segmentation.doors import MapDoor, candidate_doors
from lidar_scene_elm.places.segmentation.regions import SMALLEST_PLACE, merged
from lidar_scene_elm.places.segmentation.survey import surveyed

_PEAKS_APART = 15  # cells
_CONFIDENT_DOOR = 0.8  # a less likely one counts only where the places part anyway
_LEAST_WALLED = 0.4  # of the outline of a place with at most one door
_LONGEST_AT_THE_EDGE = 2.0  # metres; a door to the street is narrower
_POST_CELLS = 15  # a thing within half of this of a door is its post, in a wall with cracks
_ROOMY = 17  # cells; walled-in floor with no such square is the inside of a shelf
_USUAL_DOOR, _ENOUGH_DOORS = (0.65, 1.2), 3  # metres; so many show that the scale is right
_TRIED_METRES = 30.0  # across the part of a map that is tried at another scale
_RIM_CELLS = 6  # by which places grow: half a thick wall
_log = logging.getLogger(__name__)


def segment(grid: OccupancyGrid, model: Model, known: Sequence[Door] = ()) -> Segments:
    """`known` doors are those of an earlier map, and get the benefit of any doubt."""
    canvas = cleaned(grid)
    if canvas is None or not canvas.open.any():
        return Segments(np.zeros(grid.cells.shape, np.uint16), {}, [])
    if not (model.cnn and model.place):
        _log.warning("the model has no CNN or no place ELM, so the shipped model cuts the map")
        model = shipped_model()
    survey = surveyed(canvas, model)
    earlier = np.array([canvas.layout.to_cells(door.position) * CELL for door in known], complex)
    candidates = candidate_doors(survey, canvas.free, earlier)
    sure = [each for each in candidates if each.door.confidence > _CONFIDENT_DOOR]
    floor = _cut(canvas, _without_twins(canvas, sure))
    clearance = (ndimage.distance_transform_edt(floor) * CELL).astype(np.float32)
    votes = vote_field(survey, floor)
    basins = label(2 * _basins(floor, clearance) + (floor & (votes > 0)), connectivity=1)
    sums, sizes = (np.bincount(basins[floor], each) for each in (votes[floor], None))
    owner, regions = merged(basins, clearance, sums / np.maximum(sizes, 1))
    ids = owner.astype(np.int32)[basins]
    kept = _real_places(ids, canvas, [door for door, _ in candidates])
    numbers = np.zeros(len(owner), np.uint16)
    numbers[kept] = np.arange(1, len(kept) + 1)
    ids = _on_the_map(_grown(numbers[ids], canvas.free | canvas.open), canvas, grid)
    doors = [_in_the_maps_frame(door, canvas) for door, _ in candidates]
    classes = {int(numbers[each]): CORRIDOR if regions[each].vote > 0 else ROOM for each in kept}
    return Segments(ids, classes, [door for door in doors if sides_of(door, ids, grid.layout)])


def likelier_resolution(grid: OccupancyGrid, doors: Sequence[Door]) -> float | None:
    """Some map savers always write 0.05. A map with few usual doors is tried at other scales."""

    def usual(found: Iterable[Door]) -> int:
        return sum(_USUAL_DOOR[0] < door.width < _USUAL_DOOR[1] for door in found)

    if (own := usual(doors)) >= max(_ENOUGH_DOORS, 0.6 * len(doors)) or not grid.free.any():
        return None
    middle = [int(np.median(each)) for each in grid.free.nonzero()]
    for resolution in (2 * grid.layout.resolution, grid.layout.resolution / 2):
        reach = round(_TRIED_METRES / 2 / resolution)
        cells = grid.cells[tuple(slice(max(at - reach, 0), at + reach) for at in middle)]
        part = OccupancyGrid(cells, Layout(resolution))
        if usual(segment(part, shipped_model()).doors) >= max(_ENOUGH_DOORS, 2 * own + 1):
            return resolution
    return None


def _without_twins(canvas: CleanMap, doors: list[MapDoor]) -> list[MapDoor]:
    """Two doors with only a scrap between them would both lead nowhere, so the likelier stays."""
    parts, _ = ndimage.label(_cut(canvas, doors))
    areas, kept = np.bincount(parts.ravel()) * CELL**2, []
    entered: set[int] = set()
    for each in doors:
        sides = sides_of(each.door, parts, Layout(CELL)) or ()
        scraps = {side for side in sides if areas[side] < SMALLEST_PLACE}
        if not scraps & entered:
            kept.append(each)
            entered |= scraps
    return kept


def _in_the_maps_frame(door: Door, canvas: CleanMap) -> Door:
    right, left = (canvas.layout.to_map(jamb / CELL) for jamb in door.jambs)
    return door._replace(jambs=(right, left))


def _real_places(ids: np.ndarray, canvas: CleanMap, doors: list[Door]) -> np.ndarray:
    """All but scraps, the insides of shelves, and the fans of rays that leaked through a window."""
    areas = np.bincount(ids.ravel()) * CELL**2
    outline = (ids > 0) & ~narrowed(canvas.open, 3)
    walled = widened(canvas.walls, 7)[outline]
    walls, length = (np.bincount(ids[outline], each, len(areas)) for each in (walled, None))
    needed = np.full(len(areas), _LEAST_WALLED)
    sides = [side for door in doors for side in sides_of(door, ids, Layout(CELL)) or ()]
    leads_somewhere = np.bincount(np.array(sides, np.intp), minlength=len(areas)) > 1
    needed[leads_somewhere] = 0
    real = (walls >= needed * length) & ~_outdoors(ids, canvas, len(areas))
    parts, _ = ndimage.label(canvas.open)
    has_room = np.bincount(parts.ravel(), narrowed(canvas.open, _ROOMY).ravel()) > 0
    real &= (areas >= SMALLEST_PLACE) & (np.bincount(ids.ravel(), has_room[parts].ravel()) > 0)
    areas[0], real[0] = 0, False
    real[areas.argmax()] |= areas.max() > 0 and not real.any()
    return np.flatnonzero(real)


def _outdoors(ids: np.ndarray, canvas: CleanMap, count: int) -> np.ndarray:
    """A flattened point cloud has nothing unexplored, so what is outdoors runs to its edge."""
    touches = np.bincount(ids[canvas.edge], minlength=count) * CELL
    return np.asarray(touches > _LONGEST_AT_THE_EDGE)


def _cut(canvas: CleanMap, doors: list[MapDoor]) -> np.ndarray:
    """The floor with its doors shut. What holds a door is a wall, however much like furniture."""
    shut = np.zeros_like(canvas.open)
    for door, (first, second) in doors:
        cells = [(int(p.imag / CELL), int(p.real / CELL)) for p in (first, *door.jambs, second)]
        for start, end in itertools.pairwise(cells):
            shut[line(*start, *end)] = True
    shut = widened(shut, 2)
    things, _ = ndimage.label(canvas.open & ~canvas.free, EIGHT_NEIGHBOURS)
    holds_a_door = np.bincount(things[widened(shut, _POST_CELLS)], minlength=things.max() + 1) > 0
    holds_a_door[0] = False
    return canvas.open & ~shut & ~holds_a_door[things]


def _basins(floor: np.ndarray, clearance: np.ndarray) -> np.ndarray:
    """A watershed of the clearance, whose borders lie where the way is narrowest."""
    peaks, _ = ndimage.label(
        floor & (clearance >= ndimage.maximum_filter(clearance, _PEAKS_APART)), EIGHT_NEIGHBOURS
    )
    return np.asarray(watershed(-clearance, peaks, mask=floor))


def _grown(ids: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Thresholds, corners and nooks go to the place beside them."""
    flat, width = ids.ravel(), ids.shape[1]
    waiting = np.flatnonzero(free & (ids == 0))
    for _ in range(_RIM_CELLS):
        flat[waiting] = flat[waiting + np.array([[-1], [1], [-width], [width]])].max(axis=0)
        waiting = waiting[flat[waiting] == 0]
    return flat.reshape(ids.shape)


def _on_the_map(ids: np.ndarray, canvas: CleanMap, grid: OccupancyGrid) -> np.ndarray:
    corner, scale = canvas.layout.to_cells(grid.layout.origin), grid.layout.resolution / CELL
    rows, columns = (
        np.clip(start + (np.arange(size) + 0.5) * scale, 0, limit - 1).astype(np.intp)
        for start, size, limit in zip(
            (corner.imag, corner.real), grid.cells.shape, ids.shape, strict=True
        )
    )
    return np.where(grid.free, ids[rows][:, columns], 0)
