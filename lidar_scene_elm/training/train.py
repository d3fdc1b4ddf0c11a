"""From examples to a model, with scores on stretches that were held out."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.errors import InputError
from lidar_scene_elm.labels import SCENE_CLASSES, check_classes, in_order
from lidar_scene_elm.learn.elm import class_weights
from lidar_scene_elm.learn.metrics import Answer
from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.smoothing import Smoother
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.progress import counted
from lidar_scene_elm.recordings.recording import SourceSettings
from lidar_scene_elm.scan.inputs import FRONT, GEOMETRIC, SURROUND, heads_of
from lidar_scene_elm.training import fitting
from lidar_scene_elm.training.evaluation import Evaluation
from lidar_scene_elm.training.examples import Examples, open_examples
from lidar_scene_elm.training.holdout import Split, hold_out
from lidar_scene_elm.training.recipe import RECIPES, Recipe, TrainingSettings

_FULL_WEIGHT_SECONDS = 0.2  # faster scans share a weight, since they are near copies
_LEAST_SHARE_WITH_REAR = 0.2
_KEEP_WEIGHT = 3.0  # of a stored scan, beside a new one, when a model is adapted
_log = logging.getLogger(__name__)


class Trained(NamedTuple):
    model: Model
    held_out: Evaluation | None  # None if the recordings are too short to spare a stretch
    before: Evaluation | None  # of the model that was adapted, on the same scans


def train(
    arguments: Sequence[str],
    settings: TrainingSettings | None = None,
    source: SourceSettings | None = None,
    lidar: LidarSettings | None = None,
    base: Model | None = None,
) -> Trained:
    """Train on recordings given as PATH or LABEL=PATH, or adapt `base` with them."""
    settings = settings or TrainingSettings()
    recipe = _adaptation_recipe(settings, base) if base else settings.resolved()
    with open_examples(recipe.inputs) as examples:
        examples.read(arguments, source or SourceSettings(), lidar or LidarSettings())
        return Training(examples, recipe, base).run(settings.held_out_share)


def _adaptation_recipe(settings: TrainingSettings, base: Model) -> Recipe:
    if (
        replace(settings, neurons=None, activation=None, recipe="default", simulated_weight=None)
        != settings
    ):
        raise InputError(
            "an adapted model keeps its own recipe, neurons, activation and simulated_weight"
        )
    hidden = base.heads[FRONT].hidden
    given = settings.regularisation
    return settings.resolved()._replace(
        inputs=base.inputs,
        neurons=len(hidden.biases),
        activation=hidden.activation,
        regularisation=min(base.regularisation, RECIPES["default"].regularisation)
        if given is None
        else given,
        simulated_weight=0.0,
    )


class Training:
    """Fits without the held-out scans and scores on them, then adds them to the same sums."""

    def __init__(
        self,
        examples: Examples,
        recipe: Recipe,
        base: Model | None = None,
        sample_rows: int = 3000,
    ) -> None:
        """`sample_rows` scans are held in memory, to shape and to calibrate each ELM."""
        self._examples, self._recipe, self._base = examples, recipe, base
        self._sample_rows, self._rng = sample_rows, np.random.default_rng(recipe.seed)
        self._classes = in_order([*examples.counts(), *(base.classes if base else ())])
        check_classes(self._classes)
        if base and (added := [name for name in self._classes if name not in base.classes]):
            _log.warning("new to the model: %s", ", ".join(map(repr, added)))
        self._labels = examples.labels(self._classes)
        self._weights = self._scan_weights()
        self._simulated = self._simulated_model()

    def run(self, held_out_share: float) -> Trained:
        index = self._examples.index
        teacher = self._base or self._simulated
        known = [n for n, name in enumerate(self._classes) if teacher and name in teacher.classes]
        split = hold_out(self._labels, index["track"], index["time"], held_out_share, known)
        fits = {name: self._start(name, split) for name in self._heads_to_fit()}
        self._add(fits, split.training, "fitting")
        heads = {name: fit.result() for name, fit in fits.items()}
        held_out = before = None
        if split.held_out.any():
            for name, head in heads.items() if not self._base else ():
                sharpness = fitting.calibrated(head, self._sample(name, split.held_out, 0.0))
                heads[name] = replace(head, sharpness=sharpness)
            held_out = self._evaluate(self._model(heads), split.held_out)
            before = self._evaluate(self._base, split.held_out) if self._base else None
            self._add(fits, ~split.training, "adding the held-out scans")
        for name, fit in fits.items():
            sharpness, rehearsal = heads[name].sharpness, self._rehearsal(name, fit.start)
            heads[name] = replace(fit.result(), sharpness=sharpness, rehearsal=rehearsal)
        return Trained(self._model(heads), held_out, before)

    def _scan_weights(self) -> np.ndarray:
        labelled = self._labels >= 0
        counts = np.bincount(self._labels[labelled])
        weights = class_weights(counts, self._recipe.class_balance)[np.maximum(self._labels, 0)]
        if self._recipe.inputs == GEOMETRIC:
            weights *= min(np.median(self._examples.index["elapsed"]) / _FULL_WEIGHT_SECONDS, 1)
        return weights

    def _simulated_model(self) -> Model | None:
        """The shipped model, whose stored scans are the simulated ones that are mixed in."""
        if not self._recipe.simulated_weight:
            return None
        if self._recipe.inputs != GEOMETRIC or len(set(self._classes) & set(SCENE_CLASSES)) < 2:
            _log.info(
                "no simulated scans: they need the default recipe, "
                "and two of room, doorway and corridor"
            )
            self._recipe = self._recipe._replace(simulated_weight=0.0)
            return None
        return load_model()

    def _heads_to_fit(self) -> list[str]:
        if SURROUND not in (self._base.heads if self._base else heads_of(self._recipe.inputs)):
            return [FRONT]
        rear, known = self._examples.index["rear"], self._base.classes if self._base else ()
        for number, name in enumerate(self._classes):
            if name in known or rear[self._labels == number].mean() >= _LEAST_SHARE_WITH_REAR:
                continue
            if not self._base:
                _log.info("the model will see the front only: too few %r scans have a rear", name)
                return [FRONT]
            _log.warning(
                "too few %r scans have a rear, so it may be missed while the rear is in view; "
                "record it with odometry, while driving in and turning",
                name,
            )
        return [FRONT, SURROUND]

    def _start(self, name: str, split: Split) -> fitting.HeadFit:
        regularisation, class_count = self._recipe.regularisation, len(self._classes)
        if self._base:
            numbers = [self._classes.index(each) for each in self._base.classes]
            start = fitting.with_classes(self._base.heads[name], numbers, class_count)
            fit = fitting.HeadFit(start, regularisation)
            fit.keep_answers(start.rehearsal.rows, _KEEP_WEIGHT)
            return fit
        sample = self._sample(name, split.training, 0.5)
        if not len(sample.rows):
            sample = self._sample(FRONT, split.training, 0.5)
        if not self._simulated:
            start = fitting.blank_head(sample, class_count, self._recipe, None)
            return fitting.HeadFit(start, regularisation)
        guide = self._simulated.heads[name]
        numbers = [self._classes.index(c) if c in self._classes else -1 for c in SCENE_CLASSES]
        labels = np.array(numbers)[guide.rehearsal.labels]
        simulated = Sample(guide.rehearsal.rows[labels >= 0], labels[labels >= 0])
        start = fitting.blank_head(
            fitting.joined(sample, simulated), class_count, self._recipe, guide
        )
        fit = fitting.HeadFit(replace(start, rehearsal=simulated), regularisation)
        weights = class_weights(np.bincount(simulated.labels), self._recipe.class_balance)
        fit.add(*simulated, self._recipe.simulated_weight * weights[simulated.labels])
        return fit

    def _usable(self, name: str, mask: np.ndarray) -> np.ndarray:
        return mask & (self._labels >= 0) & (self._examples.index["rear"] | (name == FRONT))

    def _sample(self, name: str, mask: np.ndarray, balance: float, rows: int = 0) -> Sample:
        labels = np.where(self._usable(name, mask), self._labels, -1)
        chosen = fitting.pick(labels, rows or self._sample_rows, balance, self._rng)
        return Sample(self._examples.rows(name, chosen), labels[chosen])

    def _add(self, fits: dict[str, fitting.HeadFit], mask: np.ndarray, what: str) -> None:
        usable = {name: self._usable(name, mask) for name in fits}
        for part, records in counted(self._examples.chunks(), self._examples.chunk_count, what):
            for name, fit in fits.items():
                used = usable[name][part]
                fit.add(records[name][used], self._labels[part][used], self._weights[part][used])

    def _rehearsal(self, name: str, start: Head) -> Sample:
        """Earlier scans give way to new ones, but to no more than a third."""
        earlier, everything = start.rehearsal, np.ones(len(self._labels), bool)
        room = max(fitting.REHEARSAL_ROWS - len(earlier.rows), fitting.REHEARSAL_ROWS // 3)
        new = self._sample(name, everything, 0.5, room)
        kept = fitting.pick(earlier.labels, fitting.REHEARSAL_ROWS - len(new.rows), 0.5, self._rng)
        return fitting.joined(Sample(earlier.rows[kept], earlier.labels[kept]), new)

    def _model(self, heads: dict[str, Head]) -> Model:
        recipe, history = self._recipe, self._base.trained_on if self._base else ()
        step = {"recordings": self._examples.track_names, "scans": self._examples.counts()}
        history += ({**step, **recipe._asdict()},)
        return Model(self._classes, recipe.inputs, heads, recipe.regularisation, history)

    def _evaluate(self, model: Model, scored: np.ndarray) -> Evaluation:
        """Smooth over every scan, as the robot would, and score the held-out ones."""
        evaluation, track = Evaluation(model.classes), -1
        truths = np.where(scored, self._labels, -1)
        for part, records in self._examples.chunks():
            if not scored[part].any() and not scored[part.stop : part.stop + 200].any():
                continue
            logits = {name: model.logits_from(name, records[name]).tolist() for name in model.heads}
            for row, (number, time, elapsed, _, rear) in enumerate(
                self._examples.index[part].tolist()
            ):
                if number != track:
                    track, smoother = number, Smoother(model.classes)
                    evaluation.start(self._examples.track_names[track])
                label, confidence, _ = smoother.decide(logits[model.head_for(rear)][row], elapsed)
                if truths[part.start + row] >= 0:
                    answer = Answer(self._classes[truths[part.start + row]], label, confidence)
                    place = complex(records["position"][row])
                    evaluation.add(
                        time, answer, None if np.isnan(place) else place, records["ring"][row]
                    )
        return evaluation
