"""Fitting one scene ELM, from nothing or on top of an earlier one, and calibrating it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from lidar_scene_elm.learn.elm import ELM, ELMClassifier, class_weights
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.learn.model import Head, Sample
from lidar_scene_elm.learn.model_file import storable
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.training.recipe import Recipe

Columns = TypeVar("Columns", bound=Any)
_UNCALIBRATED_INVERSE_TEMPERATURE = 5.0  # typical of calibrated ELMs
PILOT_NEURONS, _PILOT_ROUNDS = 800, 2  # enough to find directions, in a second or two
_BLENDS, _BLEND_SHARES = 2000, (0.3, 0.6)  # how many; how far towards the labelled rows
_INVERSE_TEMPERATURE_CHOICES = np.arange(0.5, 10.1, 0.25)


class HeadFit:
    """Solves for the change to `start`'s output weights. More data can follow a `result`."""

    def __init__(self, start: Head, regularisation: float) -> None:
        self.start = start
        self._elm = ELM(regularisation=regularisation, hidden=start.hidden)

    def add(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
        if len(rows):
            targets = np.eye(self.start.output_weights.shape[1], dtype=np.float32)[labels]
            if self.start.output_weights.any():
                targets -= self.start.outputs(rows)
            self.add_changes(rows, targets, weights)

    def add_changes(self, rows: np.ndarray, changes: np.ndarray, weights: np.ndarray) -> None:
        """Ask that the outputs for these rows change by so much."""
        self._elm.partial_fit(rows, changes, weights)

    def keep_answers(self, rows: np.ndarray, weight: float) -> None:
        """Ask that the answers to these rows stay as they are."""
        if len(rows):
            no_change = np.zeros((len(rows), self.start.output_weights.shape[1]))
            self.add_changes(rows, no_change, np.full(len(rows), weight))

    def keep_local(self, changed: np.ndarray, weight: float) -> None:
        """Keep the answers on the way from the replay buffer's rows towards the changed ones.

        Other real buildings lie there, as they resemble a real one more than simulation does.
        """
        rng, stored = np.random.default_rng(0), self.start.replay_buffer.rows
        if len(changed) and len(stored):
            near, far = (rows[rng.integers(len(rows), size=_BLENDS)] for rows in (changed, stored))
            shares = rng.uniform(*_BLEND_SHARES, (_BLENDS, 1)).astype(np.float32)
            self.keep_answers(far + shares * (near - far), weight)

    def result(self) -> Head:
        weights = self.start.output_weights + self._elm.output_weights
        return replace(self.start, output_weights=weights.astype(np.float32))


def blank_head(sample: Sample, class_count: int, recipe: Recipe, guide: Head | None) -> Head:
    """Draw a hidden layer that favours the directions that tell the classes apart.

    `guide` knows those directions already. Without one, small pilot ELMs find them.
    """
    rng = np.random.default_rng(recipe.seed)
    rows, neurons, activation = sample.rows, recipe.neurons, recipe.activation
    if recipe.inputs in PREPARATIONS:
        hidden = HiddenLayer.classic(rows.shape[1], neurons, activation, rng)
    else:
        shape = guide.hidden.telling_directions(rows, guide.output_weights) if guide else None
        for _ in range(0 if guide else _PILOT_ROUNDS):
            layer = HiddenLayer.standardised(rows, PILOT_NEURONS, "relu", rng, shape)
            pilot = ELMClassifier(regularisation=max(len(rows) / 1000, 1), hidden=layer)
            shape = layer.telling_directions(rows, pilot.fit(*sample).output_weights)
        hidden = HiddenLayer.standardised(rows, neurons, activation, rng, shape)
    nothing = np.zeros((neurons, class_count), np.float32)
    return Head(
        storable(hidden),
        nothing,
        _UNCALIBRATED_INVERSE_TEMPERATURE,
        Sample(rows[:0], sample.labels[:0]),
    )


def with_classes(head: Head, numbers: list[int], class_count: int) -> Head:
    """Renumber a head's classes, leaving room for new ones."""
    weights = np.zeros((len(head.output_weights), class_count), np.float32)
    weights[:, numbers] = head.output_weights
    replay_buffer = Sample(head.replay_buffer.rows, np.array(numbers)[head.replay_buffer.labels])
    return replace(head, output_weights=weights, replay_buffer=replay_buffer)


def pick(labels: np.ndarray, count: int, balance: float, rng: np.random.Generator) -> np.ndarray:
    """Rising indices of at most `count` of the scans whose label is not -1."""
    candidates = np.flatnonzero(labels >= 0)
    if len(candidates) <= count:
        return candidates
    odds = class_weights(np.bincount(labels[candidates]), balance)[labels[candidates]]
    return np.sort(rng.choice(candidates, count, replace=False, p=odds / odds.sum()))


def joined(*samples: Columns) -> Columns:
    """Named tuples of arrays, row after row."""
    return type(samples[0])(*map(np.concatenate, zip(*samples, strict=True)))


def best_inverse_temperature(outputs: np.ndarray, labels: np.ndarray) -> float:
    """That under which labels that an ELM was not fitted to are most likely."""
    behind = outputs.astype(float) - outputs[np.arange(len(outputs)), labels][:, None]
    losses = [
        np.logaddexp.reduce(each * behind, axis=1).mean() for each in _INVERSE_TEMPERATURE_CHOICES
    ]
    return float(_INVERSE_TEMPERATURE_CHOICES[np.argmin(losses)])
