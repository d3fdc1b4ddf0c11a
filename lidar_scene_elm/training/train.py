"""From examples to a model, with scores on stretches that were held out."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, check_classes, in_order
from lidar_scene_elm.learn.model import UNTRAINED, Head, Model
from lidar_scene_elm.learn.model_file import FORMAT_VERSION
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings, listed
from lidar_scene_elm.scan.inputs import FRONT
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.training import scene_elm
from lidar_scene_elm.training.examples import Examples, open_examples
from lidar_scene_elm.training.first_pass import Findings, FirstPass
from lidar_scene_elm.training.fitting import HeadFit, best_inverse_temperature
from lidar_scene_elm.training.gain import Gain, kept_by
from lidar_scene_elm.training.holdout import evaluate_examples, three_way_split
from lidar_scene_elm.training.recipe import RECIPES, Recipe, TrainingSettings
from lidar_scene_elm.training.scene_elm import TrainingSet, renewed

_log = logging.getLogger(__name__)


class Trained(NamedTuple):
    model: Model
    held_out: Evaluation | None  # None if the recordings are too short to spare a stretch
    before: Evaluation | None  # of the model that was adapted, on the same scans
    gain: Gain | None = None  # of adapting


def train(
    arguments: Sequence[str],
    settings: TrainingSettings | None = None,
    source: SourceSettings | None = None,
    lidar: LidarSettings | None = None,
    base: Model | None = None,
    workers: int = 1,
) -> Trained:
    """Train on recordings given as PATH or LABEL=PATH, or adapt `base` with them.

    `workers` processes share the recordings. The model does not depend on their number.
    """
    arguments = listed(arguments)
    settings = settings or TrainingSettings()
    recipe = _adaptation_recipe(settings, base) if base else settings.resolved()
    pretrained = scene_elm.grid_base_of(recipe, base)
    first_pass = FirstPass(source or SourceSettings(), lidar or LidarSettings(), pretrained, base)
    with open_examples(recipe.inputs, workers) as examples:
        findings = first_pass.read(arguments, examples)
        examples.check(base.classes if base else ())
        return Training(examples, recipe, pretrained, base, findings).run(settings.held_out_share)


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
    """Fits without the held-out scans, calibrates and scores on them, and then adds them."""

    def __init__(
        self,
        examples: Examples,
        recipe: Recipe,
        pretrained: Model,
        base: Model | None = None,
        findings: Findings | None = None,
        sample_rows: int = 3000,
    ) -> None:
        """`sample_rows` scans are held in memory, to shape and to calibrate each ELM.

        The door ELM and the place ELM are those of `pretrained`, fine-tuned on the `findings`.
        """
        classes = in_order([*examples.counts(), *(base.classes if base else ())])
        check_classes(classes)
        if base and (added := [name for name in classes if name not in base.classes]):
            _log.warning("new to the model: %s", ", ".join(map(repr, added)))
        learnt = (
            {name for step in base.trained_on for name in step.get("recordings", ())}
            if base
            else ()
        )
        for name in (each for each in examples.track_names if each in learnt):
            _log.warning("the model has learnt a %r before, so held-out scores may flatter", name)
        self._data, self._base = TrainingSet(examples, classes, recipe), base
        self._simulated = scene_elm.simulated_model(recipe, classes)
        self._recipe = recipe if self._simulated else recipe._replace(simulated_weight=0.0)
        self._sample_rows = sample_rows
        # Models without the class doorway label by their scene ELM alone.
        place = pretrained.place if ROOM in classes and CORRIDOR in classes else None
        self._pretrained = replace(pretrained, place=place) if DOORWAY in classes else UNTRAINED
        self._doors, self._places, self._before = findings or Findings()

    def run(self, held_out_share: float) -> Trained:
        data, base = self._data, self._base
        training, calibration, scored = self._split(held_out_share)
        fits = {name: self._start(name, training) for name in scene_elm.heads_to_fit(data, base)}
        data.accumulate(fits, training, "fitting")
        heads = {name: self._calibrated(name, fit, calibration) for name, fit in fits.items()}

        partly = self._model(heads, training) if scored.any() else None
        data.accumulate(fits, ~training, "adding the held-out scans")
        checked = {name: fit.result() for name, fit in fits.items()} if base else {}
        for name, fit in fits.items():
            if base:
                scene_elm.keep_the_spared(fit)
            replay_buffer = renewed(fit.start.replay_buffer, data, name)
            heads[name] = replace(
                fit.result(),
                inverse_temperature=heads[name].inverse_temperature,
                replay_buffer=replay_buffer,
            )
        labelled = data.labels >= 0
        model = self._model(heads, labelled)
        runs = ([(model, labelled)] if base else []) + ([(partly, scored)] if partly else [])
        evaluations = evaluate_examples(data.examples, *runs)
        held_out = evaluations.pop() if partly else None
        if not (base and (was := self._before)):
            return Trained(model, held_out, None)
        (now,) = evaluations
        kept, now = self._without_new_false_doors(model, was, now)
        if partly and kept is not model:  # the scores must be of the way that was taken
            held_out = self._evaluated(self._without_new_doors(partly, training), scored)
        gain = Gain(was, now, kept_by(replace(kept, heads=checked), base))
        return Trained(kept, held_out, held_out and was.part(scored[labelled]), gain)

    def _evaluated(self, model: Model, scans: np.ndarray) -> Evaluation:
        return evaluate_examples(self._data.examples, (model, scans))[0]

    def _without_new_false_doors(
        self, model: Model, was: Evaluation, now: Evaluation
    ) -> tuple[Model, Evaluation]:
        """A few passages of a missed door can teach its surroundings too. Then it stays missed."""
        if now.scores().false_doors <= was.scores().false_doors:
            return model, now
        careful_model = self._without_new_doors(model, self._data.labels >= 0)
        careful = self._evaluated(careful_model, self._data.labels >= 0)
        if careful.scores().false_doors >= now.scores().false_doors:
            return model, now
        _log.warning(
            "no new doors were learnt, since they brought false ones with them; "
            "train on a longer drive, or a simulated tour of your map"
        )
        return careful_model, careful

    def _without_new_doors(self, model: Model, scans: np.ndarray) -> Model:
        if not (self._pretrained.door and self._doors):
            return model
        return replace(
            model, door=self._doors.fine_tuned(self._pretrained.door, scans, negatives_only=True)
        )

    def _split(self, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Masks of the scans to fit, to calibrate on and to score. Adapting does not calibrate."""
        data, pretrained = self._data, self._base or self._simulated
        known = [
            n for n, name in enumerate(data.classes) if pretrained and name in pretrained.classes
        ]
        index, calibration_share = data.examples.index, 0 if self._base else share / 2
        return three_way_split(
            data.labels, index["track"], index["time"], share, calibration_share, known
        )

    def _start(self, name: str, training: np.ndarray) -> HeadFit:
        data = self._data
        sample = data.sample(name, training, 0.5, self._sample_rows)
        if self._base:
            return scene_elm.from_base(name, sample, self._base, data.classes, self._recipe)
        if not len(sample.rows):
            sample = data.sample(FRONT, training, 0.5, self._sample_rows)
        return scene_elm.from_nothing(name, sample, data.classes, self._recipe, self._simulated)

    def _calibrated(self, name: str, fit: HeadFit, calibration: np.ndarray) -> Head:
        head, sample = fit.result(), self._data.sample(name, calibration, 0, self._sample_rows)
        if len(np.unique(sample.labels)) < 2:
            return head
        return replace(
            head,
            inverse_temperature=best_inverse_temperature(head.outputs(sample.rows), sample.labels),
        )

    def _model(self, heads: dict[str, Head], scans: np.ndarray) -> Model:
        """With a door ELM and a place ELM that have learnt from those scans."""
        pretrained, recipe, examples = self._pretrained, self._recipe, self._data.examples
        door, place = (
            data.fine_tuned(elm, scans) if elm and data else elm
            for elm, data in ((pretrained.door, self._doors), (pretrained.place, self._places))
        )
        step = {"recordings": examples.track_names, "scans": examples.counts(), **recipe._asdict()}
        history = (
            *(self._base.trained_on if self._base else ()),
            step | {"format": FORMAT_VERSION},
        )
        scene = Model(self._data.classes, recipe.inputs, heads, recipe.regularisation, history)
        return replace(scene, door=door, place=place, cnn=pretrained.cnn)
