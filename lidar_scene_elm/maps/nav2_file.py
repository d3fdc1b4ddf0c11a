"""Map files, read by the rules of Nav2's map server."""

from __future__ import annotations

import logging
import os
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.maps.images import encoded, is_lossy, read_grey
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED, Layout, OccupancyGrid
from lidar_scene_elm.maps.typed_yaml import YamlNode

MAP_SAVER_FREE, MAP_SAVER_UNEXPLORED = 254, 205  # greys
FREE_THRESH, OCCUPIED_THRESH = 0.196, 0.65  # of darkness, as most maps have them
_IMAGE_SUFFIXES = (".pgm", ".png", ".jpg", ".jpeg")
_OUR_OUTPUTS = ("places", "speed_mask", "keepout_mask")
_MODES = ("trinary", "scale", "raw")
_NEGATE = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
_KEYS = ("image", "resolution", "origin", "mode", "negate", "occupied_thresh", "free_thresh")
_log = logging.getLogger(__name__)


def map_file_in(folder: Path) -> Path:
    """map.yaml, or the folder's only YAML file that has an image of its name and is not ours."""
    maps = [
        file
        for file in folder.glob("*.yaml")
        if any(file.with_suffix(suffix).exists() for suffix in _IMAGE_SUFFIXES)
        and file.stem not in _OUR_OUTPUTS
    ]
    return maps[0] if len(maps) == 1 and not (folder / "map.yaml").exists() else folder / "map.yaml"


def files_of(path: Path) -> tuple[Path, Path]:
    """A map's YAML file and its image."""
    path = map_file_in(path) if path.is_dir() else path
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        raise InputError(f"{path} is an image; give the map's YAML file")
    return path, _image_of(path)[0]


def _image_of(path: Path) -> tuple[Path, str]:
    """With a note, where the file names a path of another computer."""
    named = YamlNode.read(path).entry("image").text()
    beside = path.parent / PureWindowsPath(named).name  # which knows both kinds of slash
    if os.path.exists(path.parent / named) or not beside.is_file():  # noqa: PTH110  (never raises)
        return path.parent / named, ""
    return beside, f"{path}: there is no {named}, so the {beside.name} beside it is used"


def read_map(path: Path) -> OccupancyGrid:
    """`path` is the map's YAML file, or its folder."""
    path, image = files_of(path)
    if note := _image_of(path)[1]:
        _log.warning("%s", note)
    file = YamlNode.read(path)
    given, resolution = file.entries(), file.entry("resolution").number()
    for key in given.keys() - _KEYS:
        _log.warning("%s: %r is ignored; a map has %s", path, key, ", ".join(_KEYS))
    x, y, yaw = (
        [each.number() for each in given["origin"].items(3)] if "origin" in given else [0] * 3
    )
    mode = given["mode"].text().lower() if "mode" in given else _MODES[0]
    negate = given["negate"].text().lower() if "negate" in given else "0"
    if mode not in _MODES:
        raise given["mode"].error(f"the mode must be one of {', '.join(_MODES)}")
    if negate not in _NEGATE:
        raise given["negate"].error("negate must be 0 or 1")
    free, occupied = (
        given[key].number(0, 1) if key in given else usual
        for key, usual in (("free_thresh", FREE_THRESH), ("occupied_thresh", OCCUPIED_THRESH))
    )
    grey, opaque = read_grey(image)
    if mode == "trinary" and not _NEGATE[negate] and is_lossy(image):
        _log.warning(
            "%s is compressed with loss, so each grey counts as the nearest of a map saver's "
            "three; Nav2 reads it otherwise, so save it as a PNG",
            image,
        )
        greys = np.array([0, MAP_SAVER_UNEXPLORED, MAP_SAVER_FREE], np.uint8)
        grey = greys[np.abs(np.subtract.outer(np.arange(256), greys)).argmin(axis=1)][grey]
    if yaw:
        _log.warning(
            "%s: the origin's yaw is ignored, as AMCL and Nav2's costmaps do; set it to 0, or RViz "
            "draws the map turned",
            path,
        )
    layout = Layout(resolution, complex(x, y))
    try:
        layout.check(*grey.shape)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    cells = _cell_of_grey(mode, _NEGATE[negate], free, occupied)[grey]
    if mode != "raw":
        cells[~opaque] = UNEXPLORED
    return OccupancyGrid(cells, layout)


def write_map(path: Path, grid: OccupancyGrid) -> None:
    """As Nav2's map saver does, with the image beside the YAML file."""
    layout, image = grid.layout, path.with_suffix(".pgm")
    with replacing(image) as draft:
        draft.write_bytes(encoded(greys_of(grid), "ppm"))
    origin = [float(each) for each in (layout.origin.real, layout.origin.imag, layout.yaw)]
    entries = (image.name, layout.resolution, origin, _MODES[0], 0, OCCUPIED_THRESH, FREE_THRESH)
    with replacing(path) as draft:
        draft.write_text(
            yaml.safe_dump(dict(zip(_KEYS, entries, strict=True)), default_flow_style=None)
        )


def greys_of(grid: OccupancyGrid) -> np.ndarray:
    return np.where(
        grid.free,
        np.uint8(MAP_SAVER_FREE),
        np.where(~grid.walls, np.uint8(MAP_SAVER_UNEXPLORED), np.uint8(0)),
    )


def _cell_of_grey(mode: str, negate: bool, free: float, occupied: float) -> np.ndarray:
    grey = np.arange(256)
    if mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNEXPLORED).astype(np.int8)
    darkness = (grey if negate else 255 - grey) / 255
    between = np.round(OCCUPIED * (darkness - free) / max(occupied - free, 1e-9))
    cells = np.select(
        [darkness <= free, darkness >= occupied, np.full(256, mode == "scale")],
        [0, OCCUPIED, between],
        UNEXPLORED,
    )
    if mode == "trinary" and not negate:  # the map saver's own free_thresh of 0.25 would free it
        cells[MAP_SAVER_UNEXPLORED] = cells[MAP_SAVER_UNEXPLORED] or UNEXPLORED
    return cells.astype(np.int8)
