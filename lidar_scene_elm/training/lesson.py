"""Examples as one model is to learn them: numbered by its classes, and weighted."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from lidar_scene_elm.base.progress import counted
from lidar_scene_elm.learn.elm import class_weights
from lidar_scene_elm.learn.model import Sample
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.inputs import FRONT
from lidar_scene_elm.training.examples import Examples
from lidar_scene_elm.training.fitting import HeadFit, pick
from lidar_scene_elm.training.recipe import Recipe

_FULL_WEIGHT_SECONDS = 0.2  # faster scans share a weight, since they are near copies


class Lesson:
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
