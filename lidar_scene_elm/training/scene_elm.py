"""The scene ELMs of a training: their examples, their replay buffers, and what each starts from."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lidar_scene_elm.base.cores import counted
from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.learn.elm import class_weights
from lidar_scene_elm.learn.model import UNTRAINED, Model, Sample
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.inputs import FRONT, GEOMETRIC, SURROUND, heads_of
from lidar_scene_elm.training.examples import Examples
from lidar_scene_elm.training.fitting import HeadFit, blank_head, joined, pick, with_classes
from lidar_scene_elm.training.recipe import Recipe

_FULL_WEIGHT_SECONDS = 0.2  # faster scans share a weight, since they are near copies

BUFFER_ROWS = 8000  # for each ELM; they are most of a model file
_BALANCE = 0.5  # halfway between keeping every class alike and every scan

SPARED = np.s_[::4]
"""The replay buffer rows that join an adaptation last, once they have shown what it loses."""

_LEAST_SHARE_WITH_REAR = 0.2  # of a class's scans, for the rear ELM to learn it
_KEEP_WEIGHT = 3.0  # of a row whose answer is to stay, beside 1 for a new scan
_log = logging.getLogger(__name__)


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

    def accumulate(self, fits: Mapping[str, HeadFit], mask: np.ndarray, what: str) -> None:
        usable = {head: self._usable(head, mask) for head in fits}
        for part, records in counted(self.examples.chunks(), self.examples.chunk_count, what):
            for head, fit in fits.items():
                used = usable[head][part]
                fit.add(records[head][used], self.labels[part][used], self._weights[part][used])

    def _usable(self, head: str, mask: np.ndarray) -> np.ndarray:
        return mask & (self.labels >= 0) & (self.examples.index["rear"] | (head == FRONT))


def renewed(earlier: Sample, data: TrainingSet, head: str) -> Sample:
    """Earlier rows give way to new ones, but to no more than a third."""
    room = max(BUFFER_ROWS - len(earlier.rows), BUFFER_ROWS // 3)
    new = data.sample(head, np.ones(len(data.labels), bool), _BALANCE, room)
    kept = pick(earlier.labels, BUFFER_ROWS - len(new.rows), _BALANCE, data.rng)
    return joined(Sample(earlier.rows[kept], earlier.labels[kept]), new)


def heads_to_fit(data: TrainingSet, base: Model | None) -> list[str]:
    if SURROUND not in (base.heads if base else heads_of(data.examples.kind)):
        return [FRONT]
    rear, known = data.examples.index["rear"], base.classes if base else ()
    for number, name in enumerate(data.classes):
        if name in known or rear[data.labels == number].mean() >= _LEAST_SHARE_WITH_REAR:
            continue
        if not base:
            _log.info("the model will see the front only: too few %r scans have a rear", name)
            return [FRONT]
        _log.warning(
            "too few %r scans have a rear, so it may be missed while the rear is in view; "
            "record it with odometry, while driving in and turning",
            name,
        )
    return [FRONT, SURROUND]


def simulated_model(recipe: Recipe, classes: tuple[str, ...]) -> Model | None:
    """The shipped model, if its replay buffer rows are to be mixed in and can be."""
    if not recipe.simulated_weight:
        return None
    shipped = load_model()
    if recipe.inputs == shipped.inputs and len(set(classes) & set(SCENE_CLASSES)) >= 2:
        return shipped
    _log.info(
        "no simulated scans: they need the default recipe, and two of room, doorway and corridor"
    )
    return None


def grid_base_of(recipe: Recipe, base: Model | None) -> Model:
    """The model whose door ELM and place ELM are fine-tuned. A classic model gets neither."""
    if recipe.inputs != GEOMETRIC:
        return base or UNTRAINED
    return base if base and base.door else load_model()


def from_base(
    head: str, sample: Sample, base: Model, classes: tuple[str, ...], recipe: Recipe
) -> HeadFit:
    numbers = [classes.index(each) for each in base.classes]
    fit = HeadFit(with_classes(base.heads[head], numbers, len(classes)), recipe.regularisation)
    rows = fit.start.replay_buffer.rows
    fit.keep_answers(np.delete(rows, SPARED, axis=0), _KEEP_WEIGHT)
    is_wrong = fit.start.outputs(sample.rows).argmax(axis=1) != sample.labels
    fit.keep_local(sample.rows[is_wrong], _KEEP_WEIGHT)
    return fit


def keep_the_spared(fit: HeadFit) -> None:
    fit.keep_answers(fit.start.replay_buffer.rows[SPARED], _KEEP_WEIGHT)


def from_nothing(
    head: str, sample: Sample, classes: tuple[str, ...], recipe: Recipe, simulated: Model | None
) -> HeadFit:
    """`sample` shapes the hidden layer."""
    if not simulated:
        return HeadFit(blank_head(sample, len(classes), recipe, None), recipe.regularisation)
    guide = simulated.heads[head]
    numbers = [classes.index(name) if name in classes else -1 for name in simulated.classes]
    labels = np.array(numbers)[guide.replay_buffer.labels]
    mixed_in = Sample(guide.replay_buffer.rows[labels >= 0], labels[labels >= 0])
    start = blank_head(joined(sample, mixed_in), len(classes), recipe, guide)
    fit = HeadFit(replace(start, replay_buffer=mixed_in), recipe.regularisation)
    weights = class_weights(np.bincount(mixed_in.labels), recipe.class_balance)
    fit.add(*mixed_in, recipe.simulated_weight * weights[mixed_in.labels])
    return fit
