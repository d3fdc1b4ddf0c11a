"""Spots as the place ELM meets them, along a drive and on a map, with what they truly are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.floor.features import FLOOR_FEATURE_COUNT, with_leads
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.learn.model_file import door_elm_of
from lidar_scene_elm.maps.grid_map import UNEXPLORED
from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.places.canvas import canvas_of
from lidar_scene_elm.places.map_doors import candidate_doors, likely
from lidar_scene_elm.places.votes import ballot_of
from lidar_scene_elm.recordings.playback import Seen
from lidar_scene_elm.sim.floor import UNLABELLED, Floor
from lidar_scene_elm.sim.floor_map import map_of_floor
from lidar_scene_elm.world.plan import CELL

NO_SPOTS = Sample(np.empty((0, FLOOR_FEATURE_COUNT), np.float32), np.empty(0, np.intp))
_METRES_APART = 0.25  # along a drive; closer rows are near copies
_BLANK = Head(
    HiddenLayer(np.zeros((FLOOR_FEATURE_COUNT, 1)), np.zeros(1), "relu"),
    np.zeros((1, 1)),
    1,
    NO_SPOTS,
)


def reading_the_floor(model: Model) -> Model:
    """A pipeline with this model computes the floor's features, even if it cannot judge them."""
    return replace(model, place=model.place or _BLANK)


def spots_on_a_drive(
    results: Iterable[tuple[Seen, Result]], pipeline: Pipeline
) -> Iterator[tuple[Seen, np.ndarray]]:
    """Scans in rooms and corridors, each with its row. `results` is the pipeline's stream."""
    last = complex(np.inf)
    for seen, _ in results:
        position, floor = seen.observation.position, pipeline.place.features
        if position is None or floor is None or not pipeline.logits:
            continue
        if seen.truth in (ROOM, CORRIDOR) and abs(position - last) > _METRES_APART:
            last, lead = position, pipeline.place.lead_of(pipeline.logits)
            yield seen, with_leads(floor, np.array([lead]))[0]


def as_sample(spots: Iterable[tuple[Seen, np.ndarray]]) -> Sample:
    pairs = [(row, int(seen.truth == CORRIDOR)) for seen, row in spots]
    return Sample(*map(np.array, zip(*pairs, strict=True))) if pairs else NO_SPOTS


def spots_on_a_map(floor: Floor, model: Model, most: int, degrees: float) -> Sample:
    """Of the floor's map, turned by so many degrees."""
    grid = map_of_floor(floor)
    cells, places = (
        ndimage.rotate(each, degrees, order=0, cval=beyond)
        for each, beyond in ((grid.cells, UNEXPLORED), (floor.places, UNLABELLED))
    )
    if not (canvas := canvas_of(grid._replace(cells=cells))):
        return NO_SPOTS
    ballot = ballot_of(canvas, likely(candidate_doors(canvas, door_elm_of(model))), model, most)
    truths = grid.layout.sample(places, canvas.layout.to_map(ballot.spots / CELL))
    is_corridor = truths == floor.classes.index(CORRIDOR)
    known = is_corridor | (truths == floor.classes.index(ROOM))
    return Sample(with_leads(ballot.rows, ballot.leads)[known], is_corridor[known].astype(np.intp))
