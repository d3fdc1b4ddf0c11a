"""Accuracy on the real recordings and maps, and beside scikit-learn's classifiers."""

from __future__ import annotations

import time
from collections.abc import Iterator

import numpy as np
from common import DATA, HALVES, bag, both, entries_of, print_machine, print_table, scores_of
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.learn.metrics import Answer, Scores, score
from lidar_scene_elm.learn.model import Model, Sample
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scan.inputs import GEOMETRIC, SURROUND, inputs_of
from lidar_scene_elm.scan.messages import Odometry, Scan
from lidar_scene_elm.scan.observer import Observer
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.painted_map import load_map
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.observing import observe
from lidar_scene_elm.training.recipe import TrainingSettings
from lidar_scene_elm.training.tours import tour_entries
from lidar_scene_elm.training.train import train

MAP_TOUR_METRES = 400
PEERS = {
    "random forest": lambda: RandomForestClassifier(
        200, class_weight="balanced", n_jobs=-1, random_state=0
    ),
    "gradient boosting": lambda: HistGradientBoostingClassifier(
        class_weight="balanced", random_state=0
    ),
    "SVM (RBF)": lambda: make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
}


def details(scores: Scores) -> list[str]:
    doors = f"{scores.doors_found} of {scores.doors}"
    return [both(scores), doors, str(scores.false_doors), f"{scores.calibration_error:.3f}"]


def cut(entries: list[Entry], metres: float) -> Iterator[Entry]:
    for entry in entries:
        is_scan = isinstance(entry.event, Scan)
        yield entry._replace(event=entry.event._replace(range_max=metres)) if is_scan else entry  # type: ignore


def target_rows(shipped: Model, own: list[Model]) -> Iterator[list[str]]:
    halves = [entries_of(name) for name in HALVES]
    crossed = [scores_of(model, half) for model, half in zip(own, halves[::-1], strict=True)]
    for name, other, scores in zip(HALVES, HALVES[::-1], crossed, strict=True):
        yield [f"trained on {name}", other, "", *details(scores)]
    yield ["trained on one half", "the other, mean", "96 / 94", both(*crossed), "", "", ""]
    targets = {"intel": "88 / 88", "saarbruecken_360": "88 / 88", "csail": "80 / –"}
    for name, target in (dict.fromkeys(HALVES, "90 / 88") | targets).items():
        yield ["shipped", name, target, *details(scores_of(shipped, entries_of(name)))]
    yield ["shipped", "fr079", "", *details(scores_of(shipped, *halves))]
    blind = ([each for each in half if not isinstance(each.event, Odometry)] for half in halves)
    yield ["shipped, no odometry", "fr079", "85 / 78", *details(scores_of(shipped, *blind))]
    short = (cut(half, 3.5) for half in halves)
    yield ["shipped, cut at 3.5 m", "fr079", "82 / 80", *details(scores_of(shipped, *short))]


def map_rows(shipped: Model) -> Iterator[list[str]]:
    for folder in sorted((DATA / "maps").iterdir()):
        row, floor = [folder.name], load_map(folder)
        for field_of_view in (360.0, 180.0):
            tour = Tour(floor, Lidar(field_of_view), np.random.default_rng(0), MAP_TOUR_METRES)
            row += details(scores_of(shipped, tour_entries(tour)))[:3]
        yield row


def sample_of(name: str) -> Sample:
    scans = observe(entries_of(name), Observer())
    usable = [seen for seen in scans if seen.truth != UNKNOWN and seen.observation.has_rear]
    rows = inputs_of(GEOMETRIC, SURROUND, [seen.observation for seen in usable])
    return Sample(rows, np.array([SCENE_CLASSES.index(seen.truth) for seen in usable]))


def unsmoothed(sample: Sample, answers: np.ndarray) -> Scores:
    pairs = zip(sample.labels, answers, strict=True)
    return score([[Answer(SCENE_CLASSES[truth], SCENE_CLASSES[said], 1) for truth, said in pairs]])


def peer_rows(shipped: Model, own: list[Model]) -> Iterator[list[str]]:
    halves, simulated = [sample_of(name) for name in HALVES], shipped.heads[SURROUND].rehearsal
    alone = [train([bag(name)], TrainingSettings(simulated_weight=0.0)).model for name in HALVES]
    row = ["ELM"]
    for models in (alone, own):
        pairs = zip(models, halves[::-1], strict=True)
        row += [both(*(unsmoothed(t, m.logits_from(SURROUND, t.rows).argmax(1)) for m, t in pairs))]
    yield row
    for name, peer in PEERS.items():
        row = [name]
        for extra in ([], [simulated]):
            crossed = [
                unsmoothed(test, peer().fit(*joined(training, *extra)).predict(test.rows))
                for training, test in (halves, halves[::-1])
            ]
            row.append(both(*crossed))
        yield row


def main() -> None:
    print_machine()
    shipped, own = load_model(), []
    for name in HALVES:
        started = time.perf_counter()
        own.append(train([bag(name)]).model)
        print(f"Training on {name} took {time.perf_counter() - started:.0f} s.")
    doors = ["Doors found", "False doors"]
    headings = ["Model", "Tested on", "Target", "Result", *doors, "Calibration error"]
    print_table(headings, target_rows(shipped, own))
    print_table(["Map", "360° lidar", *doors, "180° lidar", *doors], map_rows(shipped))
    print_table(["Classifier", "One half", "With simulated scans"], peer_rows(shipped, own))


if __name__ == "__main__":
    main()
