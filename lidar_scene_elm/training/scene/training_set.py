"""Examples as one model is to learn them, and the rehearsal that it keeps of them.

A rehearsal is some rows of features, which stand in for all training scans. Adapting asks that the
answers to them stay, and training mixes in those of the shipped model. They are features and not
rings, so they serve only a model of the same feature set.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from lidar_scene_elm.base.progress import counted
from lidar_scene_elm.learn.elm import class_weights
from lidar_scene_elm.learn.model import Sample
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.inputs import FRONT
from lidar_scene_elm.training.examples.store import Examples
from lidar_scene_elm.training.recipe import Recipe
from lidar_scene_elm.training.scene.fitting import HeadFit, joined, pick

_FULL_WEIGHT_SECONDS = 0.2  # faster scans share a weight, since they are near copies

REHEARSAL_ROWS = 8000  # for each ELM; they are most of a model file
_BALANCE = 0.5  # halfway between keeping every class alike and every scan


class TrainingSet:
    """A mask has an entry for each scan. A head uses those of its scans that it can read."""

    def __init__(self, examples: Examples, classes: tuple[str, ...], recipe: Recipe) -> None:
        self.examples, self.classes = examples, classes
        self.labels = examples.labels(classes)
        self.rng = np.random.default_rng(recipe.seed)
        counts = np.bincount(self.labels[self.labels >= 0])
        self._weights = class_weights(counts, recipe.class_balance)[np.maximum(self.labels, 0)]
        if recipe.inputs not in PREPARATIONS:
            self._weights *= min(np.median(examples.index["elapsed"]) / _FULL_WEIGHT_SECONDS, 1)

    def sample(self, head: str, mask: np.ndarray, balance: float, rows: int) -> Sample:
        labels = np.where(self._usable(head, mask), self.labels, -1)
        chosen = pick(labels, rows, balance, self.rng)
        return Sample(self.examples.rows(head, chosen), labels[chosen])

    def teach(self, fits: Mapping[str, HeadFit], mask: np.ndarray, what: str) -> None:
        usable = {head: self._usable(head, mask) for head in fits}
        for part, records in counted(self.examples.chunks(), self.examples.chunk_count, what):
            for head, fit in fits.items():
                used = usable[head][part]
                fit.add(records[head][used], self.labels[part][used], self._weights[part][used])

    def _usable(self, head: str, mask: np.ndarray) -> np.ndarray:
        return mask & (self.labels >= 0) & (self.examples.index["rear"] | (head == FRONT))


def renewed(earlier: Sample, lesson: TrainingSet, head: str) -> Sample:
    """Earlier rows give way to new ones, but to no more than a third."""
    room = max(REHEARSAL_ROWS - len(earlier.rows), REHEARSAL_ROWS // 3)
    new = lesson.sample(head, np.ones(len(lesson.labels), bool), _BALANCE, room)
    kept = pick(earlier.labels, REHEARSAL_ROWS - len(new.rows), _BALANCE, lesson.rng)
    return joined(Sample(earlier.rows[kept], earlier.labels[kept]), new)
