"""The shipped door ELM: which simulated gaps it learns from, and how it is fitted."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from lidar_scene_elm.learn.elm import ELM
from lidar_scene_elm.learn.hidden import HiddenLayer, thinned
from lidar_scene_elm.learn.model import Head, Sample
from lidar_scene_elm.learn.model_file import storable
from lidar_scene_elm.sim.building import random_building
from lidar_scene_elm.sim.lidar import random_lidar
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.training.doors.examples import (
    UNCLEAR,
    GapExamples,
    gaps_on_plan,
    gaps_on_tour,
    together,
)
from lidar_scene_elm.training.scene.fitting import pick

_METRES_PER_BUILDING, _RATE, _CROWDED_CHANCE, _MAPPED_SPOTS = 50, (2, 3.5), 0.7, 6  # rate in Hz
_OTHERS_KEPT = 0.45  # of the gaps that are no door
# Small pilot ELMs shape the hidden layer. More neurons cost each look, and gain little.
_NEURONS, _PILOT_NEURONS, _PILOT_ROUNDS, _PILOT_ROWS = 3000, 800, 3, 100_000
_PENALTY_PER_ROW = 0.02  # strong, since real clutter differs from the simulator's
_SHAPE_PENALTY = 200.0  # jambs are a smooth function, so a mild one does
_SHAPE_ROWS, _REHEARSAL_ROWS = 60_000, 4000  # more add nothing; bounds the file
_CALIBRATION_SHARE = 0.04  # of the gaps; one number is fitted to them
_log = logging.getLogger(__name__)


def gaps_of_building(seed: int, number: int) -> GapExamples:
    rng = np.random.default_rng([seed, number, 2])  # no `simulate --seed` gives these buildings
    floor, lidar = random_building(rng), replace(random_lidar(rng), rate=rng.uniform(*_RATE))
    tour = Tour(floor, lidar, rng, _METRES_PER_BUILDING, crowded=rng.random() < _CROWDED_CHANCE)
    driven = gaps_on_tour(tour, floor.doors, rng)
    driven = driven.at(rng.random(len(driven.labels)) < np.where(driven.labels, 1, _OTHERS_KEPT))
    gaps = together([driven, gaps_on_plan(floor, thinned(tour.positions, _MAPPED_SPOTS), rng)])
    return gaps.at(gaps.labels != UNCLEAR)


def fit_door_elm(gaps: GapExamples, seed: int) -> Head:
    """The gaps are in the order of their buildings, so the last ones calibrate on other places."""
    rng, split = np.random.default_rng(seed), round(len(gaps.labels) * (1 - _CALIBRATION_SHARE))
    fitted, spared = (Sample(gaps.rows[part], gaps.labels[part]) for part in np.s_[:split, split:])
    hidden = storable(_hidden_layer(fitted, rng))
    scorer = _scorer(hidden, fitted)
    margins = scorer.predict(spared.rows) * (2 * spared.labels - 1)
    _log.info("door ELM: %.1f%% of held-out gaps are right", 100 * np.mean(margins > 0))
    sharpness = min(np.arange(1, 8, 0.25), key=lambda s: np.logaddexp(0, -s * margins).mean())

    doors = gaps.at(thinned(np.flatnonzero(gaps.labels), _SHAPE_ROWS))
    shaper = ELM(regularisation=_SHAPE_PENALTY, hidden=hidden).fit(doors.rows, doors.shapes)
    weights = np.column_stack([scorer.output_weights, shaper.output_weights]).astype(np.float32)
    kept = pick(gaps.labels.astype(np.intp), _REHEARSAL_ROWS, 0.5, rng)
    rehearsal = Sample(gaps.rows[kept].astype(np.float32), gaps.labels[kept].astype(np.intp))
    return Head(hidden, weights, float(sharpness), rehearsal)


def _hidden_layer(gaps: Sample, rng: np.random.Generator) -> HiddenLayer:
    """Small pilot ELMs find the directions that tell doors from the gaps most like them."""
    pilot, shape = Sample(*(thinned(each, _PILOT_ROWS) for each in gaps)), None
    sample = thinned(pilot.rows).astype(np.float32)
    for _ in range(_PILOT_ROUNDS):
        layer = HiddenLayer.standardised(sample, _PILOT_NEURONS, "relu", rng, shape)
        scorer = _scorer(layer, pilot, _PENALTY_PER_ROW / 10)
        doubtful = np.abs(scorer.predict(pilot.rows)).argsort()[: len(pilot.rows) // 4]
        sample = thinned(pilot.rows[np.sort(doubtful)]).astype(np.float32)
        shape = layer.telling_directions(sample, scorer.output_weights)
    return HiddenLayer.standardised(sample, _NEURONS, "relu", rng, shape)


def _scorer(hidden: HiddenLayer, gaps: Sample, penalty_per_row: float = _PENALTY_PER_ROW) -> ELM:
    """Least squares towards 1 for a door, and -1 for another gap."""
    elm = ELM(regularisation=max(penalty_per_row * len(gaps.rows), 1), hidden=hidden)
    return elm.fit(gaps.rows, 2 * gaps.labels - 1)
