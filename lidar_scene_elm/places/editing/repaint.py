"""What strokes of paint on labels.png do to the places.

Green or blue makes a room or a corridor, and grey no place. Red from wall to wall makes a door,
and another colour over a door's red takes the door away.
"""

from __future__ import annotations

import logging

import numpy as np
from scipy import ndimage
from skimage.measure import label

from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.morphology import narrowed
from lidar_scene_elm.maps.occupancy_grid import Layout, in_words
from lidar_scene_elm.maps.paint import NO_STROKE, UNPAINTED
from lidar_scene_elm.places.editing.numbering import named
from lidar_scene_elm.places.places import (
    NARROWEST_DOOR,
    RED,
    Places,
    Segments,
    Window,
    colour_of,
    touching,
)
from lidar_scene_elm.places.segmentation.cleaning import EIGHT_NEIGHBOURS, nearest_marked

_SMALLEST_PATCH, _SMALLEST_BAND = 0.5, 0.05  # m²; less is a slip of the brush
_NEARLY_ALL = 0.9
_RIM = 0.12  # metres of a place that paint may miss, since a newer map has its walls elsewhere
_log = logging.getLogger(__name__)


def repainted(places: Places, strokes: np.ndarray) -> Places:
    """`strokes` has a colour's index, UNPAINTED or NO_STROKE for each cell."""
    if (strokes == NO_STROKE).all():
        return places
    doors, removed = _surviving_doors(places, strokes)
    red = places.paint() == RED
    ids, kinds, recoloured = _recoloured(places, strokes, red)
    patches = kinds.keys() - places.by_id.keys()
    extensions = [pair for pair in touching(np.where(red, 0, ids)) if patches & set(pair)]
    ids = _joined(ids, kinds, removed + sorted(extensions))
    if (bare := (strokes == RED) & (ids == 0)).any():  # the doorway of a place that is painted back
        ids[bare] = ids[nearest_marked(ids > 0)][bare]
    for band, window, door in _painted_doors(ids, places.layout, strokes, doors):
        split_by_band(ids, kinds, band, window)
        doors.append(door)
    by_id = {
        number: place._replace(own_kind=False) if number in recoloured else place
        for number, place in places.by_id.items()
    }
    earlier = places._replace(by_id=by_id)
    return named(Segments(ids, kinds, doors), places.layout, places.frame, earlier)


def _surviving_doors(
    places: Places, strokes: np.ndarray
) -> tuple[list[Door], list[tuple[int, int]]]:
    """The doors that are still red between their jambs, and the sides of the others.

    An editor that stayed open saves a painted door as the thin line that it was.
    """
    kept, removed, reach = [], [], places.layout.resolution
    for (_, sides), (door, window, offsets, beside) in zip(
        places.passages, places.round_doors(1.0), strict=True
    ):
        line = strokes[window][beside & door.in_doorway(offsets) & (abs(offsets.real) < reach)]
        if 2 * np.count_nonzero((line != NO_STROKE) & (line != RED)) > len(line):
            removed.append(sides)
        else:
            kept.append(door)
    return kept, removed


def _recoloured(
    places: Places, strokes: np.ndarray, red: np.ndarray
) -> tuple[np.ndarray, dict[int, str], set[int]]:
    """The ids and classes after the strokes, and the places that changed as a whole."""
    cell_area, side = places.layout.resolution**2, 2 * round(_RIM / places.layout.resolution) + 1
    core, white = narrowed(places.ids > 0, side) & ~red, strokes == UNPAINTED
    ids, count = np.where(white, 0, places.ids).astype(np.int32), int(places.ids.max()) + 1
    before, cores, sizes = (
        np.bincount(each, minlength=count) for each in (places.ids[core], ids[core], ids[~red])
    )
    erased = (sizes == 0) | (cores < np.minimum(before / 2, _SMALLEST_PATCH / cell_area))
    ids[np.isin(ids, np.intersect1d(places.ids[white], np.flatnonzero(erased)))] = 0
    kinds = places.kinds
    known = {number: colour_of(kind) for number, kind in kinds.items()}
    changed = (strokes >= 0) & (strokes != RED) & (strokes != places.lookup(known, UNPAINTED))
    changed = ndimage.binary_propagation(changed & ~red, mask=changed)  # not a door painted over
    patches, whole = label(np.where(changed, (ids + 1) * 4 + strokes, 0), connectivity=1), set()
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        patch = patches[box] == number
        old, kind = int(ids[box][patch][0]), SCENE_CLASSES[strokes[box][patch][0]]
        cells, inner = (np.count_nonzero(patch & part) for part in (~red[box], core[box]))
        if old and (cells > _NEARLY_ALL * sizes[old] or inner > _NEARLY_ALL * cores[old]):
            kinds[old] = kind
            whole.add(old)
        elif cells * cell_area >= _SMALLEST_PATCH:
            ids[box][patch] = _new_id(kinds, kind)
    return ids, kinds, whole


def _new_id(kinds: dict[int, str], kind: str) -> int:
    kinds[number := max(kinds, default=0) + 1] = kind
    return number


def _painted_doors(
    ids: np.ndarray, layout: Layout, strokes: np.ndarray, doors: list[Door]
) -> list[tuple[np.ndarray, Window, Door]]:
    bands, _ = ndimage.label(strokes == RED, EIGHT_NEIGHBOURS)
    found = []
    for number, box in enumerate(ndimage.find_objects(bands), 1):
        rows, columns = (slice(max(side.start - 3, 0), side.stop + 3) for side in box)
        band, floor = bands[rows, columns] == number, ids[rows, columns] > 0
        local = layout.of_window((rows, columns))
        middle = complex(local.some_points(band).mean())
        if np.count_nonzero(band) * layout.resolution**2 < _SMALLEST_BAND or any(
            door.holds(middle, further=0.3) > 0.5 for door in doors
        ):
            continue
        if door := _door_in(band, floor, local):
            found.append((band, (rows, columns), door))
        else:
            _log.warning(
                "the red paint at %s makes no door; it must reach from wall to wall",
                in_words(middle),
            )
    return found


def _door_in(band: np.ndarray, floor: np.ndarray, layout: Layout) -> Door | None:
    """The way leads from one rim of the band to the other. Its narrowest part is the door."""
    rims, count = ndimage.label(
        ndimage.binary_dilation(band, iterations=2, mask=floor) & ~band, EIGHT_NEIGHBOURS
    )
    if count < 2:
        return None
    largest = np.bincount(rims.ravel())[1:].argsort()[-2:] + 1
    before, behind = (layout.some_points(rims == number).mean() for number in largest)
    through, points = (behind - before) / max(abs(behind - before), 1e-9), layout.some_points(band)
    offsets = (points - points.mean()) * np.conj(through)
    steps = np.quantile(offsets.real, [0.5, 0.4, 0.6, 0.3, 0.7])
    slices = (offsets[np.abs(offsets.real - step) < layout.resolution] for step in steps)
    line = min(
        (each for each in slices if len(each)), key=lambda each: np.ptp(each.imag), default=offsets
    )
    right, left = (
        complex(points.mean() + complex(line.real.mean(), side) * through)
        for side in (
            line.imag.min() - layout.resolution / 2,
            line.imag.max() + layout.resolution / 2,
        )
    )
    return Door(0, (right, left)) if abs(left - right) >= NARROWEST_DOOR else None


def split_by_band(ids: np.ndarray, kinds: dict[int, str], band: np.ndarray, window: Window) -> None:
    """Give the parts that a band separates ids of their own."""
    cut = np.zeros(ids.shape, bool)
    cut[window] = band
    for number in set(np.unique(ids[cut]).tolist()) - {0}:
        (box,) = ndimage.find_objects((ids == number).view(np.uint8))
        inside = ids[box] == number
        parts, _ = ndimage.label(inside & ~cut[box])
        beside = np.unique(parts[ndimage.binary_dilation(cut[box])])
        sides = sorted(beside[beside > 0], key=np.bincount(parts.ravel()).__getitem__)[-2:]
        if len(sides) == 2 and np.count_nonzero(parts == sides[0]) > np.count_nonzero(band) / 2:
            nearest = nearest_marked(np.isin(parts, sides))
            ids[box][inside & (parts[nearest] == sides[0])] = _new_id(kinds, kinds[number])


def _joined(ids: np.ndarray, kinds: dict[int, str], pairs: list[tuple[int, int]]) -> np.ndarray:
    """Places of one class become one where their door is gone, and where a patch extends one."""
    owner = np.arange(max(kinds, default=0) + 1, dtype=np.int32)
    for first, second in pairs:
        if kinds[first] == kinds[second]:
            owner[owner == owner[second]] = owner[first]
    return owner[ids]
