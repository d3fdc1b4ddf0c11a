"""Fitting and fine-tuning an ELM that answers one question: door or not, corridor or room."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.learn.elm import ELM, class_weights
from lidar_scene_elm.learn.hidden import HiddenLayer, thinned
from lidar_scene_elm.learn.model import Head, Sample
from lidar_scene_elm.learn.model_file import storable
from lidar_scene_elm.training.fitting import (
    PILOT_NEURONS,
    HeadFit,
    best_inverse_temperature,
    joined,
    pick,
)

_PILOT_ROUNDS, _PILOT_ROWS = 3, 100_000  # enough to find directions
_CALIBRATION_SHARE = 0.04  # of the rows; one number is fitted to them

# Fine-tuning.
_RIGHT_FROM, _TARGET = 0.6, 1.4  # logits; asking for more would change other buildings too
_PENALTY, _WEIGHT_OF_A_MISTAKE = 10.0, 20.0  # weights are beside 1 for a row that stays
_BYSTANDER_WEIGHT = 3.0
_MOST_FINE_TUNED = 3000  # neurons, since the time grows with their cube
_MOST_KEPT = 1500  # labelled rows that join the replay buffer
_log = logging.getLogger(__name__)


class Recipe(NamedTuple):
    neurons: int
    penalty_per_row: float
    balance: float  # 1 weighs both answers alike, 0 every row
    buffer_rows: int


def fit_yes_or_no(sample: Sample, recipe: Recipe, seed: int, name: str) -> Head:
    """The rows are in the order of their buildings, so the last ones calibrate on other places."""
    rng, split = np.random.default_rng(seed), round(len(sample.rows) * (1 - _CALIBRATION_SHARE))
    fitted, spared = (Sample(sample.rows[at], sample.labels[at]) for at in np.s_[:split, split:])
    hidden = storable(_hidden_layer(fitted, recipe, rng))
    scorer = _scorer(hidden, fitted, recipe)
    scores = scorer.predict(spared.rows)
    right = np.mean((scores > 0) == spared.labels)
    _log.info("%s: %.1f%% of the held-out rows are right", name, 100 * right)
    inverse_temperature = best_inverse_temperature(np.outer(scores, (0, 1)), spared.labels)
    kept = pick(sample.labels.astype(np.intp), recipe.buffer_rows, 0.5, rng)
    replay_buffer = Sample(
        sample.rows[kept].astype(np.float32), sample.labels[kept].astype(np.intp)
    )
    return Head(
        hidden, scorer.output_weights.astype(np.float32), inverse_temperature, replay_buffer
    )


def corrected(elm: Head, data: Sample, logits: np.ndarray, bystanders: np.ndarray) -> Head:
    """Change the scores of the rows whose `logits` were wrong, and as little else as can be.

    The rows join the replay buffer, so that no later fine-tuning undoes this one. `bystanders` are
    rows of the same place without a label. They are the most alike, and keep their scores.
    """
    if not len(data.rows):
        return elm
    signs, weights = 2 * data.labels - 1, elm.output_weights.copy()
    wrong = signs * logits < _RIGHT_FROM
    if wrong.any():
        fine_tuned = weights[:_MOST_FINE_TUNED, :1]
        part = replace(elm, hidden=elm.hidden.first(_MOST_FINE_TUNED), output_weights=fine_tuned)
        fit = HeadFit(part, _PENALTY)
        changes = wrong * (_TARGET * signs - logits) / elm.inverse_temperature
        fit.add_changes(data.rows, changes[:, None], np.where(wrong, _WEIGHT_OF_A_MISTAKE, 1))
        fit.keep_answers(elm.replay_buffer.rows, 1)
        fit.keep_answers(bystanders, _BYSTANDER_WEIGHT)
        fit.keep_local(data.rows[wrong], 1)
        fine_tuned[:] = fit.result().output_weights
    new = Sample(*(thinned(each, _MOST_KEPT) for each in data))
    old = Sample(*(thinned(each, 4 * _MOST_KEPT) for each in elm.replay_buffer))
    return replace(elm, output_weights=weights, replay_buffer=joined(old, new))


def _hidden_layer(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> HiddenLayer:
    """Small pilot ELMs find the directions that tell the most uncertain rows apart."""
    pilot, shape = Sample(*(thinned(each, _PILOT_ROWS) for each in sample)), None
    rows = thinned(pilot.rows).astype(np.float32)
    loose = recipe._replace(penalty_per_row=recipe.penalty_per_row / 10)
    for _ in range(_PILOT_ROUNDS):
        layer = HiddenLayer.standardised(rows, PILOT_NEURONS, "relu", rng, shape)
        scorer = _scorer(layer, pilot, loose)
        doubtful = np.abs(scorer.predict(pilot.rows)).argsort()[: len(pilot.rows) // 4]
        rows = thinned(pilot.rows[np.sort(doubtful)]).astype(np.float32)
        shape = layer.telling_directions(rows, scorer.output_weights)
    return HiddenLayer.standardised(rows, recipe.neurons, "relu", rng, shape)


def _scorer(hidden: HiddenLayer, sample: Sample, recipe: Recipe) -> ELM:
    """Least squares towards 1 for yes, and -1 for no."""
    elm = ELM(regularisation=max(recipe.penalty_per_row * len(sample.rows), 1), hidden=hidden)
    weights = class_weights(np.bincount(sample.labels), recipe.balance)[sample.labels]
    return elm.fit(sample.rows, 2 * sample.labels - 1, weights)
