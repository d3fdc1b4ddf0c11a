"""The ELM beside scikit-learn's classifiers, on the same features."""

from __future__ import annotations

import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from common import HALVES, bag, both, entries_of, print_machine, print_table
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from sklearn.svm import SVC

from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.learn.model import UNTRAINED, Sample
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.scan.inputs import GEOMETRIC, SURROUND, inputs_of
from lidar_scene_elm.scoring.metrics import Answer, Scores, score
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.recipe import TrainingSettings
from lidar_scene_elm.training.train import train

PEERS = {
    "random forest": lambda: [RandomForestClassifier(200, class_weight="balanced", random_state=0)],
    # Boosting bins its inputs anyway, but with class weights that takes it minutes.
    "gradient boosting": lambda: [
        KBinsDiscretizer(250, encode="ordinal", strategy="uniform"),
        HistGradientBoostingClassifier(class_weight="balanced", random_state=0),
    ],
    "SVM (RBF)": lambda: [StandardScaler(), SVC(class_weight="balanced")],
}


def sample_of(name: str) -> Sample:
    scans = (seen for seen, _ in played(entries_of(name), Pipeline(UNTRAINED)))
    usable = [seen for seen in scans if seen.truth != UNKNOWN and seen.observation.has_rear]
    rows = inputs_of(GEOMETRIC, SURROUND, [seen.observation for seen in usable])
    return Sample(rows, np.array([SCENE_CLASSES.index(seen.truth) for seen in usable]))


def unsmoothed(sample: Sample, answers: np.ndarray) -> Scores:
    pairs = zip(sample.labels, answers, strict=True)
    return score([[Answer(SCENE_CLASSES[truth], SCENE_CLASSES[said], 1) for truth, said in pairs]])


def microseconds(answer: Callable[[], object]) -> str:
    return f"{1e6 * min(timeit.repeat(answer, number=20, repeat=5)) / 20:,.0f}"


def rows() -> Iterator[list[str]]:
    halves = [sample_of(name) for name in HALVES]
    simulated = load_model().heads[SURROUND].replay_buffer
    row, one = ["ELM"], halves[0].rows[:1]
    for weight in (0.0, 1.0):
        models = [
            train([bag(name)], TrainingSettings(simulated_weight=weight)).model for name in HALVES
        ]
        pairs = zip(models, halves[::-1], strict=True)
        row += [both(*(unsmoothed(t, m.logits_from(SURROUND, t.rows).argmax(1)) for m, t in pairs))]
    yield [*row, microseconds(partial(models[0].logits_from, SURROUND, one))]
    for name, peer in PEERS.items():
        row = [name]
        for extra in ([], [simulated]):
            fitted = [make_pipeline(*peer()).fit(*joined(half, *extra)) for half in halves]
            tests = zip(fitted, halves[::-1], strict=True)
            row.append(both(*(unsmoothed(test, each.predict(test.rows)) for each, test in tests)))
        prepared = fitted[0][:-1].transform(one) if len(fitted[0]) > 1 else one
        yield [*row, microseconds(partial(fitted[0][-1].predict, prepared))]


if __name__ == "__main__":
    print_machine()
    print_table(["Classifier", "One half", "With simulated scans", "One answer, µs"], rows())
