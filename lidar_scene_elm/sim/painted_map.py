"""A Nav2 map and its painted label image, as a floor."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.base.limits import MAX_MAP_CELLS
from lidar_scene_elm.sim.floor import FREE, GLASS, SOLID, UNLABELLED, Floor

LABEL_IMAGE = "labels.png"
_CLASS_OF_CHANNEL = np.array([1, 0, 2], np.int8)  # red doorway, green room, blue corridor
_LEAST_COLOUR = 60
_MAP_SAVER_UNKNOWN = 205


def load_map(path: Path, label_image: Path | None = None) -> Floor:
    """`path` is the map's YAML file, or a folder with a map.yaml."""
    path = path / "map.yaml" if path.is_dir() else path
    try:
        loaded = yaml.safe_load(path.read_bytes())
        pairs = loaded.items() if isinstance(loaded, dict) else ()
        entries = {key: value for key, value in pairs if value is not None}
        image, resolution = path.parent / entries["image"], float(entries["resolution"])
        occupied = float(entries.get("occupied_thresh", 0.65))
        free = float(entries.get("free_thresh", 0.196))
        negate = bool(int(entries.get("negate", 0)))
    except KeyError as error:
        raise InputError(f"{path}: the map has no {error} entry") from error
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a Nav2 map file: {' '.join(str(error).split())}") from error
    if not 0.005 <= resolution <= 0.25:
        raise InputError(f"{path}: the resolution must be 0.005 to 0.25 m a cell, not {resolution}")

    grey = _pixels(image).mean(axis=2, dtype=np.float32)
    darkness = grey / 255 if negate else 1 - grey / 255
    # Unexplored cells stop the robot but not the beam: no beam returned from them when mapping.
    materials = np.where((darkness < free) & (grey != _MAP_SAVER_UNKNOWN), FREE, GLASS)
    materials[darkness > occupied] = SOLID
    label_image = label_image or path.parent / LABEL_IMAGE
    places = _places(_pixels(label_image))
    if places.shape != grey.shape:
        sizes = [" x ".join(map(str, each.shape[::-1])) for each in (places, grey)]
        raise InputError(f"{label_image} is {sizes[0]} pixels, but the map is {sizes[1]}")
    if (places == UNLABELLED).all():
        raise InputError(f"{label_image} has no green (room), red (doorway) or blue (corridor)")
    return Floor(materials.astype(np.uint8), places, resolution, SCENE_CLASSES)


def _places(colours: np.ndarray) -> np.ndarray:
    """The strongest channel names the class, so any clear green, red or blue will do."""
    ordered = np.sort(colours, axis=2)
    painted = ordered[..., 2] - ordered[..., 1] >= _LEAST_COLOUR
    return np.where(painted, _CLASS_OF_CHANNEL[colours.argmax(axis=2)], UNLABELLED).astype(np.int8)


def _pixels(path: Path) -> np.ndarray:
    """RGB values with the bottom row first. Transparent parts are unexplored grey."""
    too_large = InputError(f"{path} passes the limit of {MAX_MAP_CELLS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                if image.width * image.height > MAX_MAP_CELLS:
                    raise too_large
                ground = Image.new("RGBA", image.size, (_MAP_SAVER_UNKNOWN,) * 3)
                return np.asarray(Image.alpha_composite(ground, image.convert("RGBA")))[::-1, :, :3]
    except Image.DecompressionBombError as error:
        raise too_large from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'not a readable image'}") from error
