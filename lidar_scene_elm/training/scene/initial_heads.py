"""Which ELMs a training fits, and what each starts from: a base model, or simulated scans."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, SCENE_CLASSES
from lidar_scene_elm.learn.elm import class_weights
from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.scan.inputs import FRONT, GEOMETRIC, SURROUND, heads_of
from lidar_scene_elm.training.recipe import Recipe
from lidar_scene_elm.training.scene.fitting import HeadFit, blank_head, joined, with_classes
from lidar_scene_elm.training.scene.training_set import TrainingSet

SPARED = np.s_[::4]
"""The rehearsal rows that join an adaptation last, once they have shown what it loses."""

_LEAST_SHARE_WITH_REAR = 0.2  # of a class's scans, for the rear ELM to learn it
_KEEP_WEIGHT = 3.0  # of a rehearsal row, beside a new scan, when a model is adapted
_log = logging.getLogger(__name__)


def heads_to_fit(lesson: TrainingSet, base: Model | None) -> list[str]:
    if SURROUND not in (base.heads if base else heads_of(lesson.examples.kind)):
        return [FRONT]
    rear, known = lesson.examples.index["rear"], base.classes if base else ()
    for number, name in enumerate(lesson.classes):
        if name in known or rear[lesson.labels == number].mean() >= _LEAST_SHARE_WITH_REAR:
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
    """The shipped model, if its rehearsal rows are to be mixed in and can be."""
    if not recipe.simulated_weight:
        return None
    shipped = load_model()
    if recipe.inputs == shipped.inputs and len(set(classes) & set(SCENE_CLASSES)) >= 2:
        return shipped
    _log.info(
        "no simulated scans: they need the default recipe, and two of room, doorway and corridor"
    )
    return None


def door_elm(recipe: Recipe, classes: tuple[str, ...], base: Model | None) -> Head | None:
    """Classic models, and those without the class doorway, label by their scene ELM alone."""
    if recipe.inputs != GEOMETRIC or DOORWAY not in classes:
        return None
    return (base and base.door) or load_model().door


def from_base(head: str, base: Model, classes: tuple[str, ...], recipe: Recipe) -> HeadFit:
    numbers = [classes.index(each) for each in base.classes]
    fit = HeadFit(with_classes(base.heads[head], numbers, len(classes)), recipe.regularisation)
    rows = fit.start.rehearsal.rows
    fit.keep_answers(np.delete(rows, SPARED, axis=0), _KEEP_WEIGHT)
    return fit


def keep_the_spared(fit: HeadFit) -> None:
    fit.keep_answers(fit.start.rehearsal.rows[SPARED], _KEEP_WEIGHT)


def from_nothing(
    head: str, sample: Sample, classes: tuple[str, ...], recipe: Recipe, simulated: Model | None
) -> HeadFit:
    """`sample` shapes the hidden layer."""
    if not simulated:
        return HeadFit(blank_head(sample, len(classes), recipe, None), recipe.regularisation)
    guide = simulated.heads[head]
    numbers = [classes.index(name) if name in classes else -1 for name in simulated.classes]
    labels = np.array(numbers)[guide.rehearsal.labels]
    mixed_in = Sample(guide.rehearsal.rows[labels >= 0], labels[labels >= 0])
    start = blank_head(joined(sample, mixed_in), len(classes), recipe, guide)
    fit = HeadFit(replace(start, rehearsal=mixed_in), recipe.regularisation)
    weights = class_weights(np.bincount(mixed_in.labels), recipe.class_balance)
    fit.add(*mixed_in, recipe.simulated_weight * weights[mixed_in.labels])
    return fit


def place_teacher(classes: tuple[str, ...], base: Model | None, door: Head | None) -> Model | None:
    """The model whose place ELM is taught: the base, or else the shipped one."""
    if not door or ROOM not in classes or CORRIDOR not in classes:
        return None
    return base if base and base.place else load_model()
