"""Images as arrays with the bottom row first, as maps have them."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from lidar_scene_elm.base.errors import MAX_MAP_CELLS, InputError


def read_grey(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Values of 0 to 255, and which pixels are opaque."""
    with _opened(path) as image:
        if image.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
            grey = (np.asarray(image) / 257).round().astype(np.uint8)[::-1]
            return grey, np.ones(grey.shape, bool)
        pixels = np.asarray(image.convert("RGBA").convert("LA"))[::-1]
        return pixels[..., 0], pixels[..., 1] == 255


def is_lossy(path: Path) -> bool:
    with Image.open(path) as image:
        return image.format in ("JPEG", "MPO", "WEBP")


def read_colours(path: Path) -> np.ndarray:
    """RGB, on a white ground."""
    with _opened(path) as image:
        ground = Image.new("RGBA", image.size, "white")
        return np.asarray(Image.alpha_composite(ground, image.convert("RGBA")))[::-1, :, :3]


def read_numbers(path: Path) -> np.ndarray:
    with _opened(path) as image:
        if len(image.getbands()) > 1:
            raise InputError(f"{path}: it has colours, where it should hold a number for each cell")
        return np.asarray(image).astype(np.uint16)[::-1]


def encoded(pixels: np.ndarray, picture_format: str = "png") -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels[::-1])).save(file, picture_format, compress_level=1)
    return file.getvalue()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = InputError(f"{path} passes the limit of {MAX_MAP_CELLS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                if image.width * image.height > MAX_MAP_CELLS:
                    raise too_large
                image.load()
                yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three for damage
        cause = getattr(error, "strerror", None) or "not a readable image"
        raise InputError(f"{path}: {cause}") from error
