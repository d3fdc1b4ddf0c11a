"""The shipped place ELM: which simulated spots it learns from, and how it is fitted."""

from __future__ import annotations

import math

import numpy as np

from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.sim.tour import random_tour
from lidar_scene_elm.training.place.examples import (
    as_sample,
    reading_the_floor,
    spots_on_a_drive,
    spots_on_a_map,
)
from lidar_scene_elm.training.recipe import SIMULATED_LIDAR
from lidar_scene_elm.training.scene.fitting import joined
from lidar_scene_elm.training.yes_or_no import Recipe, fit_yes_or_no

_METRES_PER_BUILDING, _RATE = 40, (1.8, 2.6)  # Hz; just enough scans for tracked doors
_CROWDED_CHANCE = 0.4
_SPOTS_PER_MAP = 160  # about as many as a tour gives, so that large floors do not outweigh homes
_RECIPE = Recipe(neurons=3000, penalty_per_row=0.008, balance=1.0, rehearsal_rows=4000)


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
