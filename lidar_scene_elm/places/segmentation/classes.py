"""Room or corridor, all over a map: by the scene ELM's virtual scans, and the place ELM."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.halls.features import (
    FLOOR_FEATURE_COUNT,
    MARGIN,
    building_length,
    floor_features,
    with_doors,
)
from lidar_scene_elm.halls.vote import joined
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.local_map import plan
from lidar_scene_elm.local_map.overview import COARSE, POOLED, Overview
from lidar_scene_elm.local_map.plan import CELL
from lidar_scene_elm.maps.morphology import narrowed, widened
from lidar_scene_elm.maps.rays import RayCaster
from lidar_scene_elm.places.segmentation.cleaning import MARGIN as CANVAS_MARGIN
from lidar_scene_elm.places.segmentation.cleaning import CleanMap, nearest_marked
from lidar_scene_elm.scan.inputs import FEATURE_SETS
from lidar_scene_elm.scan.ring import BEARINGS, FAR, FRONT_SIZE, RING_SIZE

_SCANS_AT_ONCE = 64  # more would spill out of the cache

# In the overview's cells of 15 cm.
_PADDING = MARGIN - CANVAS_MARGIN // POOLED + 1
_ROOM_TO_SCAN, _OPEN_FLOOR = 3, 15  # free squares round a spot; where a quarter of the spots do
_CELLS_PER_SPOT, _LATTICE_SHEAR = 15, 4  # sheared, so that no narrow hall lies between two rows
_SPREADING_ROUNDS = 10  # blends the spots within about 0.6 m


class Ballot(NamedTuple):
    """The spots of a map that are judged, and what the place ELM reads at each."""

    overview: Overview
    cells: tuple[np.ndarray, np.ndarray]  # of the overview
    spots: np.ndarray
    rows: np.ndarray
    leads: np.ndarray  # by the scene ELM


def ballot_of(canvas: CleanMap, doors: Iterable[Door], model: Model, most: int = 0) -> Ballot:
    """With `most`, only so many spots, evenly spread."""
    rim = ~canvas.free & widened(canvas.free, 3)  # a map hides nothing behind it
    states = np.pad(Overview.of(rim, canvas.free, 0j).states, _PADDING)
    overview = with_doors(Overview(states, -_PADDING * COARSE * (1 + 1j)), doors)
    free = overview.states == plan.FREE
    rows, columns = narrowed(free, _ROOM_TO_SCAN).nonzero()
    chosen = (columns + _LATTICE_SHEAR * rows) % _CELLS_PER_SPOT == 0
    chosen &= ~narrowed(free, _OPEN_FLOOR)[rows, columns] | ((rows | columns) % 2 == 0)
    rows, columns = (thinned(each[chosen], most or len(each)) for each in (rows, columns))
    spots = (columns + 0.5 + 1j * (rows + 0.5)) * COARSE + overview.origin
    starts = range(0, len(spots), _SCANS_AT_ONCE)
    features = [floor_features(overview, spots[at : at + _SCANS_AT_ONCE]) for at in starts]
    table = np.concatenate([np.empty((0, FLOOR_FEATURE_COUNT - 2), np.float32), *features])
    return Ballot(overview, (rows, columns), spots, table, _ring_leads(canvas, spots, model))


def vote_field(canvas: CleanMap, doors: Iterable[Door], model: Model) -> np.ndarray:
    """For each cell, from -1 for surely a room to 1 for surely a corridor.

    The spots' votes spread over the floor, but through no wall or door.
    """
    overview, cells, spots, rows, leads = ballot_of(canvas, doors, model)
    if not len(spots):
        return np.zeros(canvas.free.shape, np.float32)
    leads = joined(model, rows, leads, building_length(rows))
    free = overview.states == plan.FREE
    spread = np.zeros(free.shape, np.complex64)  # the votes' sum, and their weight
    spread[cells] = np.tanh(leads / 2) + 1j
    for _ in range(_SPREADING_ROUNDS):
        spread[1:-1] += spread[:-2] + spread[2:]
        spread *= free
        spread[:, 1:-1] += spread[:, :-2] + spread[:, 2:]
        spread *= free
    spread = spread[nearest_marked(spread.imag != 0)][_PADDING:, _PADDING:]
    height, width = canvas.free.shape
    votes = (spread.real / spread.imag).repeat(POOLED, 0).repeat(POOLED, 1)
    return np.asarray(votes[:height, :width])


def _ring_leads(canvas: CleanMap, spots: np.ndarray, model: Model) -> np.ndarray:
    caster = RayCaster(~canvas.free, np.zeros_like(canvas.free), CELL)
    head = model.head_for(has_rear=True)
    features, leads = FEATURE_SETS[model.inputs], [np.empty(0)]
    degrees = FRONT_SIZE if features.reads == "raw" else RING_SIZE
    for start in range(0, len(spots), _SCANS_AT_ONCE):
        part = spots[start : start + _SCANS_AT_ONCE]
        rings = caster.cast(part, np.tile(BEARINGS, (len(part), 1)), FAR)
        logits = model.logits_from(
            head, features.heads[head](np.clip(rings[:, :degrees], CELL, FAR))
        )
        leads.append(
            logits[:, model.classes.index(CORRIDOR)] - logits[:, model.classes.index(ROOM)]
        )
    return np.concatenate(leads)
