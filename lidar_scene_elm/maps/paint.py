"""labels.png: a map painted with a colour for each class."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np
from PIL import Image

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, SCENE_CLASSES
from lidar_scene_elm.maps.images import read_colours
from lidar_scene_elm.maps.nav2_file import greys_of
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid

LABEL_IMAGE = "labels.png"
UNPAINTED, NO_STROKE = -1, -2  # grey, and among edits a cell that was left as it was
COLOURS = np.array([(0, 200, 0), (255, 0, 0), (0, 0, 255)], np.uint8)  # of SCENE_CLASSES
OWN_CLASS = len(COLOURS)
_ALL_COLOURS = np.array([*COLOURS, (190, 90, 230)], np.uint8)  # violet, for any class of the user's

# In degrees. They hold the reports' green (164), orange (41) and blue (202), and leave out yellow,
# cyan, violet and pink.
_HUES = {ROOM: [(72, 170)], DOORWAY: [(0, 45), (343, 360)], CORRIDOR: [(193, 260)]}
_LEAST_COLOUR = 50  # between the strongest and the weakest channel; less is the map's own grey
_COLOURS_NAMED, _SHARE_WORTH_NAMING = 3, 0.002
_log = logging.getLogger(__name__)


def read_paint(path: Path, shape: tuple[int, ...], *, quiet: bool = False) -> np.ndarray:
    """Each cell's index in SCENE_CLASSES, or UNPAINTED. It logs how the colours were read."""
    classes = read_colour_codes(path, shape, quiet=quiet)
    return np.where((classes == OWN_CLASS) | (classes == NO_STROKE), np.int8(UNPAINTED), classes)


def read_colour_codes(path: Path, shape: tuple[int, ...], *, quiet: bool = False) -> np.ndarray:
    """`read_paint`, but with OWN_CLASS, and with NO_STROKE for a colour that means nothing."""
    colours = read_colours(path)
    if colours.shape[:2] != shape:
        sizes = [f"{each[1]} x {each[0]}" for each in (colours.shape, shape)]
        raise InputError(f"{path} is {sizes[0]} pixels, but the map is {sizes[1]}")
    is_paint = colours.max(axis=2) - colours.min(axis=2) >= _LEAST_COLOUR
    hues = np.asarray(Image.fromarray(np.ascontiguousarray(colours)).convert("HSV"))[..., 0]
    degrees, class_of_hue = np.arange(256) * 360 / 255, np.full(256, NO_STROKE, np.int8)
    for name, ranges in _HUES.items():
        for low, high in ranges:
            class_of_hue[(degrees >= low) & (degrees <= high)] = SCENE_CLASSES.index(name)
    classes = np.where(is_paint, class_of_hue[hues], UNPAINTED).astype(np.int8)
    classes[(colours == _ALL_COLOURS[OWN_CLASS]).all(axis=2)] = OWN_CLASS
    if not quiet:
        _explain(path, colours[is_paint], classes[is_paint])
    return classes


def painted(classes: np.ndarray, grid: OccupancyGrid) -> np.ndarray:
    """RGB: the classes over the map."""
    table = np.concatenate([_ALL_COLOURS, np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3)])
    greys = greys_of(grid).astype(np.int16) + len(_ALL_COLOURS)
    return table.take(np.where(classes >= 0, classes, greys), axis=0)


def _explain(path: Path, colours: np.ndarray, classes: np.ndarray) -> None:
    for number, name in [*enumerate(SCENE_CLASSES), (NO_STROKE, "")]:
        own = colours[classes == number].astype(np.uint32) @ np.array(
            [1 << 16, 1 << 8, 1], np.uint32
        )
        if not len(own):
            continue
        codes, counts = np.unique(own, return_counts=True)
        named = ", ".join(f"#{code:06X}" for code in codes[np.argsort(-counts)[:_COLOURS_NAMED]])
        share = len(own) / len(colours)
        if name:
            _log.info(
                "%s: %s read as %s (%.1f%% of the paint)", path.name, named, name, 100 * share
            )
        else:
            _log.log(
                logging.WARNING if share > _SHARE_WORTH_NAMING else logging.INFO,
                "%s: %.1f%% of the paint is not understood, and counts as unpainted: %s; "
                "paint rooms green, doorways red and corridors blue",
                path.name,
                100 * share,
                named,
            )
