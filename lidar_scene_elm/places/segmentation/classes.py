"""Room or corridor, for each cell of a map."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.local_map.grid import CELL
from lidar_scene_elm.maps.morphology import narrowed
from lidar_scene_elm.places.segmentation.cleaning import nearest_marked
from lidar_scene_elm.places.segmentation.survey import Survey

_POOLED = 3  # cells along a coarse one; the narrowest door stays open by two
_SPREADING_ROUNDS = 6  # blends the spots within about 0.4 m


def vote_field(survey: Survey, floor: np.ndarray) -> np.ndarray:
    """From -1 for surely a room to 1 for surely a corridor.

    The spots' votes spread over the `floor`, which has its doors shut.
    """
    free = narrowed(np.pad(floor, (0, _POOLED)), _POOLED)[1::_POOLED, 1::_POOLED]
    spread, cells = np.zeros(free.shape, np.complex64), survey.spots / (CELL * _POOLED)
    np.add.at(spread, (cells.imag.astype(np.intp), cells.real.astype(np.intp)), survey.votes)
    spread *= free
    for _ in range(_SPREADING_ROUNDS):
        spread[1:-1] += spread[:-2] + spread[2:]
        spread *= free
        spread[:, 1:-1] += spread[:, :-2] + spread[:, 2:]
        spread *= free
    if not spread.any():
        return np.zeros(floor.shape, np.float32)
    spread = spread[nearest_marked(spread.imag > 0)]
    votes = (spread.real / spread.imag).repeat(_POOLED, 0).repeat(_POOLED, 1)
    return np.asarray(votes[: floor.shape[0], : floor.shape[1]])
