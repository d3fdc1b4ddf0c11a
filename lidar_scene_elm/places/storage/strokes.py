"""What someone has meant to paint on labels.png, as against what an image editor did to it."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.morphology import narrowed, widened
from lidar_scene_elm.maps.occupancy_grid import Layout, in_words
from lidar_scene_elm.maps.paint import NO_STROKE, OWN_CLASS, UNPAINTED, read_colour_codes
from lidar_scene_elm.places.storage.record import NOT_FREE, Record, bit_of

_MOSTLY = 0.5  # of a patch shows its old colour, if the image is an old one
_THINNEST_ERASURE = 3  # cells; a thinner one is the pale rim of a brush
_log = logging.getLogger(__name__)


def new_strokes(image: Path, record: Record, layout: Layout) -> np.ndarray | None:
    """A colour's index, UNPAINTED or NO_STROKE for each cell; None if nothing is painted."""
    colours = read_colour_codes(image, record.paint.shape, quiet=True)
    if (colours == UNPAINTED).all() and (record.paint >= 0).any():
        raise InputError(
            f"{image} has no colour at all, which would erase every place; save it as RGB, or "
            "delete it to have it drawn anew"
        )
    stroked = (colours != record.paint) & (record.paint != NOT_FREE)
    if not stroked.any():
        return None
    read_colour_codes(image, record.paint.shape)  # says how the colours were read
    stroked &= (colours != NO_STROKE) & (colours != OWN_CLASS)  # a soft brush blends its rim
    pale = colours == UNPAINTED
    stroked &= ~pale | widened(narrowed(pale, _THINNEST_ERASURE), _THINNEST_ERASURE)
    if (
        record.outdated is not None
        and (old := _out_of_date(colours, record.outdated) & stroked).any()
    ):
        _log.warning(
            "%s shows colours from before a later edit, as at %s, and these are left "
            "out. Reload it in your image editor; to go back, use `scene_elm edit`",
            image.name,
            in_words(layout.some_points(old)[0]),
        )
        stroked &= ~old
    if not stroked.any():
        return None
    _log.info("%s: %.1f m² are repainted", image.name, stroked.sum() * layout.resolution**2)
    return np.where(stroked, colours, np.int8(NO_STROKE))


def _out_of_date(colours: np.ndarray, outdated: np.ndarray) -> np.ndarray:
    as_before = (outdated & bit_of(colours)) > 0
    patches, _ = ndimage.label(outdated)
    shown, sizes = (np.bincount(patches.ravel(), each) for each in (as_before.ravel(), None))
    return np.asarray(as_before & (shown > _MOSTLY * sizes)[patches])
