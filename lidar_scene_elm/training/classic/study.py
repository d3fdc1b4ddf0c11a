"""The classic study: small ELMs on prepared ranges, task by task, beside the default recipe."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import counted
from lidar_scene_elm.base.errors import MAX_NEURONS, InputError
from lidar_scene_elm.base.labels import UNKNOWN, check_classes, in_order
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.elm import ELMClassifier
from lidar_scene_elm.learn.hidden import ACTIVATIONS, thinned
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.playback import observations_by_class
from lidar_scene_elm.recordings.recording import SourceSettings, paths_of
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.inputs import FRONT, inputs_of
from lidar_scene_elm.scan.sweep import Observation
from lidar_scene_elm.training.recipe import RECIPES, TrainingSettings
from lidar_scene_elm.training.train import train

SINGLE_RUNS = 5
_MOST_CLASSES = 6
_CLASSIC = RECIPES["classic_raw"]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudySettings(Settings):
    runs: int = setting(1000, "Runs with different random weights.", (1, 100_000))
    per_class: int = setting(150, "Scans of each class, on each side.", (1, 100_000))
    neurons: int = setting(_CLASSIC.neurons, "Hidden neurons.", (1, MAX_NEURONS))
    activation: str = setting(
        _CLASSIC.activation, "The hidden neurons' function.", choices=tuple(ACTIVATIONS)
    )
    seed: int = setting(0, "Seed of the first run.", (0, 2**32 - 1))


class Runs(NamedTuple):
    """One task with one preparation. Accuracies are by run; the confusion matrix is their mean."""

    training: np.ndarray
    test: np.ndarray
    confusion: np.ndarray

    def as_dict(self) -> dict[str, Any]:
        summary = {
            name: {
                "single_runs": values[:SINGLE_RUNS].tolist(),
                "single_runs_mean": values[:SINGLE_RUNS].mean(),
                "mean": values.mean(),
                "std": values.std(),
            }
            for name, values in (("training", self.training), ("test", self.test))
        }
        return {**summary, "confusion": self.confusion.tolist()}


class Task(NamedTuple):
    classes: tuple[str, ...]
    classic: dict[str, Runs]  # by preparation
    default_confusion: np.ndarray

    @property
    def name(self) -> str:
        return "-".join(self.classes)

    @property
    def default_accuracy(self) -> float:
        return float(self.default_confusion.trace() / self.default_confusion.sum())


class Study(NamedTuple):
    settings: StudySettings
    training_scans: int  # of each class
    test_scans: int
    tasks: list[Task]
    default_model: Model

    def as_dict(self) -> dict[str, Any]:
        tasks = [
            {
                "classes": task.classes,
                "classic": {name: runs.as_dict() for name, runs in task.classic.items()},
                "default_recipe": {
                    "accuracy": task.default_accuracy,
                    "confusion": task.default_confusion.tolist(),
                },
            }
            for task in self.tasks
        ]
        per_class = {"training": self.training_scans, "test": self.test_scans}
        return {**vars(self.settings), "per_class": per_class, "tasks": tasks}


def run_study(
    training: Sequence[str],
    test: Sequence[str],
    settings: StudySettings,
    source: SourceSettings,
    lidar: LidarSettings,
) -> Study:
    paths = [{path.resolve() for path in paths_of(side)} for side in (training, test)]
    for path in paths[0] & paths[1]:
        _log.warning("%s is on both sides, so its test scores mean little", path.name)
    sides = [observations_by_class(side, source, lidar) for side in (training, test)]
    classes = in_order(set(sides[0]) & set(sides[1]))
    for name in sorted({*sides[0], *sides[1]} - {*classes, UNKNOWN}):
        _log.warning("the class %r is on one side only, and is left out", name)
    if len(classes) < 2 or len(classes) > _MOST_CLASSES:
        raise InputError(
            f"the study needs 2 to {_MOST_CLASSES} classes that are on both sides, "
            f"and there are {len(classes)}"
        )
    check_classes(classes)
    seen, unseen = (_balanced(side, classes, settings.per_class) for side in sides)
    model = train(training, TrainingSettings(held_out_share=0.0), source, lidar).model
    logits = {name: np.array([*map(model.logits_of, scans)]) for name, scans in unseen.items()}

    tasks, groups = [], list(dict.fromkeys([*itertools.combinations(classes, 2), classes]))
    for group in counted(groups, len(groups), "tasks"):
        classic = {kind: _runs(kind, group, seen, unseen, settings) for kind in PREPARATIONS}
        columns = [model.classes.index(name) for name in group]
        answers = np.concatenate([logits[name][:, columns].argmax(axis=1) for name in group])
        tasks.append(Task(group, classic, _confusion(answers, len(group))))
    return Study(settings, len(seen[classes[0]]), len(unseen[classes[0]]), tasks, model)


def _balanced(
    side: dict[str, list[Observation]], classes: Sequence[str], most: int
) -> dict[str, list[Observation]]:
    count = min(most, *(len(side[name]) for name in classes))
    return {
        name: [side[name][index] for index in thinned(np.arange(len(side[name])), count)]
        for name in classes
    }


def _runs(
    kind: str,
    classes: Sequence[str],
    seen: dict[str, list[Observation]],
    unseen: dict[str, list[Observation]],
    settings: StudySettings,
) -> Runs:
    rows, test_rows = (
        np.concatenate([inputs_of(kind, FRONT, side[name]) for name in classes], dtype=float)
        for side in (seen, unseen)
    )
    labels = np.arange(len(classes)).repeat(len(rows) // len(classes))
    training, confusions = [], []
    for seed in range(settings.seed, settings.seed + settings.runs):
        elm = ELMClassifier(settings.neurons, settings.activation, 0.0, seed, standardise=False)
        training.append(np.mean(elm.fit(rows, labels).predict(rows) == labels))
        confusions.append(_confusion(elm.predict(test_rows), len(classes)))
    test = np.trace(np.array(confusions), axis1=1, axis2=2) / len(test_rows)
    return Runs(np.array(training), test, np.mean(confusions, axis=0))


def _confusion(answers: np.ndarray, classes: int) -> np.ndarray:
    """The answers come class by class, equally many for each."""
    return (answers.reshape(classes, -1, 1) == np.arange(classes)).sum(axis=1)
