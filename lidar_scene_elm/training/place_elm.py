"""The place ELM: the spots that it learns from, how it is fitted, and how it is taught."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.cores import in_parallel
from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.halls.features import FLOOR_FEATURE_COUNT, with_leads
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.learn.model_file import door_elm_of
from lidar_scene_elm.local_map.plan import CELL
from lidar_scene_elm.maps.occupancy_grid import UNEXPLORED
from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.places.segmentation.classes import ballot_of
from lidar_scene_elm.places.segmentation.cleaning import cleaned
from lidar_scene_elm.places.segmentation.doors import candidate_doors, likely
from lidar_scene_elm.recordings.playback import Seen, played
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.sim.building import UNLABELLED, Building
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.tour import random_tour
from lidar_scene_elm.training.examples import Examples, StoredTrack
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.recipe import SIMULATED_LIDAR
from lidar_scene_elm.training.yes_or_no import Recipe, corrected, fit_yes_or_no

NO_SPOTS = Sample(np.empty((0, FLOOR_FEATURE_COUNT), np.float32), np.empty(0, np.intp))
_METRES_APART = 0.25  # along a drive; closer rows are near copies
_BLANK = Head(
    HiddenLayer(np.zeros((FLOOR_FEATURE_COUNT, 1)), np.zeros(1), "relu"),
    np.zeros((1, 1)),
    1,
    NO_SPOTS,
)

_METRES_PER_BUILDING, _RATE = 40, (1.8, 2.6)  # Hz; just enough scans for tracked doors
_CROWDED_CHANCE = 0.4
_SPOTS_PER_MAP = 160  # about as many as a tour gives, so that large floors do not outweigh homes
_RECIPE = Recipe(neurons=3000, penalty_per_row=0.008, balance=1.0, buffer_rows=4000)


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


def spots_on_a_map(floor: Building, model: Model, most: int, degrees: float) -> Sample:
    """Of the floor's map, turned by so many degrees."""
    grid = map_of_building(floor)
    cells, places = (
        ndimage.rotate(each, degrees, order=0, cval=beyond)
        for each, beyond in ((grid.cells, UNEXPLORED), (floor.places, UNLABELLED))
    )
    if not (canvas := cleaned(grid._replace(cells=cells))):
        return NO_SPOTS
    ballot = ballot_of(canvas, likely(candidate_doors(canvas, door_elm_of(model))), model, most)
    truths = grid.layout.sample(places, canvas.layout.to_map(ballot.spots / CELL))
    is_corridor = truths == floor.classes.index(CORRIDOR)
    known = is_corridor | (truths == floor.classes.index(ROOM))
    return Sample(with_leads(ballot.rows, ballot.leads)[known], is_corridor[known].astype(np.intp))


def spots_of_building(model: Model, seed: int, number: int) -> Sample:
    """`model` has the scene and door ELMs that the place ELM will work with."""
    rng = np.random.default_rng([seed, number, 3])  # no `simulate --seed` gives these buildings
    _, tour = random_tour(rng, _METRES_PER_BUILDING, _RATE, _CROWDED_CHANCE)
    pipeline = Pipeline(reading_the_floor(model), SIMULATED_LIDAR)
    driven = as_sample(spots_on_a_drive(played(tour_entries(tour), pipeline), pipeline))
    return joined(
        driven, spots_on_a_map(tour.floor, model, _SPOTS_PER_MAP, math.degrees(tour.turned))
    )


def fit_place_elm(spots: Sample, seed: int) -> Head:
    return fit_yes_or_no(spots, _RECIPE, seed, "place ELM")


class PassedSpots(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # 1 for a corridor
    scans: np.ndarray  # of the examples

    def taught(self, place: Head, allowed: np.ndarray) -> Head:
        """`allowed` marks the scans to learn from."""
        chosen = allowed[self.scans]
        return corrected(place, Sample(self.rows[chosen], self.labels[chosen]))


def passed_spots(examples: Examples, model: Model) -> PassedSpots:
    """As `model` reads them, so that the lesson holds where its scene ELM is still wrong."""
    tracks = examples.replays(examples.index["label"] > 0)
    work = partial(_on_a_track, model.without_replay_buffers())
    parts = [PassedSpots(*NO_SPOTS, NO_SPOTS.labels), *in_parallel(work, tracks, examples.workers)]
    return joined(*parts)


def _on_a_track(model: Model, track: StoredTrack) -> PassedSpots:
    pipeline = Pipeline(model)
    spots = list(spots_on_a_drive(track.through(pipeline), pipeline))
    scans = np.array([track.number_of(seen) for seen, _ in spots], np.intp)
    return PassedSpots(*as_sample(spots), scans)
