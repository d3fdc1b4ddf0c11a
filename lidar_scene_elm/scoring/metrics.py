"""Scores of predicted labels against true ones, and of how early doors were announced."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN, in_order
from lidar_scene_elm.scan.se2 import driven_along

_CALIBRATION_BINS = 10

WARNING_METRES, IN_TIME_METRES, FAR_METRES = 1.5, 0.7, 2.0  # see `Announcements`
_AT_THE_DOOR = 0.2  # metres before the middle; past that a door is no longer ahead


class Answer(NamedTuple):
    truth: str
    label: str
    confidence: float


@dataclass(frozen=True)
class Scores:
    """Rows of `confusion` are true classes. Its columns are the classes, then unknown."""

    classes: tuple[str, ...]
    confusion: np.ndarray
    doors: int
    doors_found: int
    false_doors: int
    label_changes: int
    true_changes: int
    calibration_error: float
    # Of door_distance; `Announcements` defines them.
    announced_metres: tuple[float, ...] = ()
    announced_in_time: int = 0
    needless_warning_share: float = 0.0

    @property
    def scans(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.scans)

    @property
    def recall(self) -> dict[str, float]:
        rows = enumerate(zip(self.classes, self.confusion, strict=True))
        return {name: float(row[index] / row.sum()) for index, (name, row) in rows if row.any()}

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean(list(self.recall.values())))

    def as_dict(self) -> dict[str, Any]:
        return {
            "scans": self.scans,
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "recall": self.recall,
            **vars(self),
            # Further digits are float32 rounding, which varies with the number of BLAS threads.
            "calibration_error": round(self.calibration_error, 5),
            "confusion": self.confusion.tolist(),
            "confusion_columns": [*self.classes, UNKNOWN],
        }


def score(stretches: Sequence[Sequence[Answer]]) -> Scores:
    """Score unbroken stretches of driving. Scans whose truth is unknown are left out."""
    labelled = [[answer for answer in each if answer.truth != UNKNOWN] for each in stretches]
    answers = list(itertools.chain.from_iterable(labelled))
    classes = in_order(name for answer in answers for name in (answer.truth, answer.label))
    index = {name: number for number, name in enumerate((*classes, UNKNOWN))}
    confusion = np.zeros((len(classes), len(classes) + 1), int)
    for answer in answers:
        confusion[index[answer.truth], index[answer.label]] += 1
    true_doors = [{a.label for a in run} for run in _door_runs(stretches, "truth")]
    said_doors = [{a.truth for a in run} - {UNKNOWN} for run in _door_runs(stretches, "label")]
    neighbours = [pair for each in labelled for pair in itertools.pairwise(each)]
    return Scores(
        classes,
        confusion,
        doors=len(true_doors),
        doors_found=sum(DOORWAY in labels for labels in true_doors),
        false_doors=sum(bool(truths) and DOORWAY not in truths for truths in said_doors),
        label_changes=sum(first.label != second.label for first, second in neighbours),
        true_changes=sum(first.truth != second.truth for first, second in neighbours),
        calibration_error=_calibration_error(answers),
    )


def _door_runs(stretches: Sequence[Sequence[Answer]], field: str) -> Iterator[list[Answer]]:
    for stretch in stretches:
        for name, run in itertools.groupby(stretch, lambda answer: getattr(answer, field)):
            if name == DOORWAY:
                yield list(run)


def _calibration_error(answers: list[Answer]) -> float:
    """The mean gap between confidence and accuracy, over equal bins of confidence."""
    confidence = np.array([answer.confidence for answer in answers])
    right = np.array([answer.label == answer.truth for answer in answers])
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(answers))


class Approach(NamedTuple):
    """One scan."""

    in_doorway: bool  # truly
    position: complex | None
    door_distance: float


class Announcements(NamedTuple):
    """Distances are metres of driving to the middle of a passage."""

    ahead: list[float]  # for each passage, since when door_distance had been finite
    in_time: int  # passages with door_distance under WARNING_METRES at IN_TIME_METRES
    needless_share: float  # of the scans over FAR_METRES from any passage, those with it under


def announcements(stretches: Iterable[Sequence[Approach]]) -> Announcements:
    ahead, in_time, needless = [], 0, []
    for stretch in stretches:
        places = np.array([np.nan if s.position is None else s.position for s in stretch], complex)
        driven = driven_along(places)
        distances = np.array([scan.door_distance for scan in stretch])
        far = np.ones(len(stretch), bool)
        for first, last in _passages(stretch):
            middle = (driven[first] + driven[last]) / 2
            far &= (driven < driven[first] - FAR_METRES) | (driven > driven[last] + FAR_METRES)
            before = max(driven.searchsorted(middle - IN_TIME_METRES, "right") - 1, 0)
            in_time += bool(distances[before] < WARNING_METRES)
            since = end = driven.searchsorted(middle - _AT_THE_DOOR)
            while since and distances[since - 1] < np.inf:
                since -= 1
            ahead.append(round(float(middle - driven[since]), 2) if since < end else 0.0)
        needless += (distances[far] < WARNING_METRES).tolist()
    return Announcements(ahead, in_time, float(np.mean(needless or [0])))


def _passages(stretch: Sequence[Approach]) -> Iterable[tuple[int, int]]:
    for in_doorway, run in itertools.groupby(range(len(stretch)), lambda n: stretch[n].in_doorway):
        if in_doorway:
            scans = list(run)
            yield scans[0], scans[-1]
