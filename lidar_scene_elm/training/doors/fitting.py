"""The shipped door ELM: which simulated gaps it learns from, and how it is fitted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lidar_scene_elm.learn.elm import ELM
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.learn.model import Head, Sample
from lidar_scene_elm.sim.tour import random_tour
from lidar_scene_elm.training.doors.examples import (
    UNCLEAR,
    GapExamples,
    gaps_on_plan,
    gaps_on_tour,
    together,
)
from lidar_scene_elm.training.yes_or_no import Recipe, fit_yes_or_no

_METRES_PER_BUILDING, _RATE, _CROWDED_CHANCE, _MAPPED_SPOTS = 50, (2, 3.5), 0.7, 6  # rate in Hz
_OTHERS_KEPT = 0.45  # of the gaps that are no door
# The doubt is 0.4 logits: with homes among the buildings, the judge's prior for a door is too kind.
_RECIPE = Recipe(neurons=6000, penalty_per_row=0.008, balance=0.0, rehearsal_rows=4000, doubt=0.11)
_SHAPE_PENALTY, _SHAPE_ROWS = 200.0, 60_000  # jambs are a smooth function, so both can be modest


def gaps_of_building(seed: int, number: int) -> GapExamples:
    rng = np.random.default_rng([seed, number, 2])  # no `simulate --seed` gives these buildings
    floor, tour = random_tour(rng, _METRES_PER_BUILDING, _RATE, _CROWDED_CHANCE)
    driven = gaps_on_tour(tour, floor.doors, rng)
    driven = driven.at(rng.random(len(driven.labels)) < np.where(driven.labels, 1, _OTHERS_KEPT))
    gaps = together([driven, gaps_on_plan(floor, thinned(tour.positions, _MAPPED_SPOTS), rng)])
    return gaps.at(gaps.labels != UNCLEAR)


def fit_door_elm(gaps: GapExamples, seed: int) -> Head:
    scorer = fit_yes_or_no(Sample(gaps.rows, gaps.labels), _RECIPE, seed, "door ELM")
    doors = gaps.at(thinned(np.flatnonzero(gaps.labels), _SHAPE_ROWS))
    shaper = ELM(regularisation=_SHAPE_PENALTY, hidden=scorer.hidden).fit(doors.rows, doors.shapes)
    weights = np.column_stack([scorer.output_weights, shaper.output_weights]).astype(np.float32)
    return replace(scorer, output_weights=weights)
