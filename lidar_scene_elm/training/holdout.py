"""Which scans are kept from training, so that a score is not on its neighbours, and that score."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import counted, in_parallel
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.training.examples import Drive, Examples

HELD_OUT_SHARE = 0.25  # of each class: enough for a score, and the most for fitting
GUARD_SECONDS = 5.0  # between parts, in which a robot leaves the spot


class Split(NamedTuple):
    """Masks over the scans. Guard scans and unlabelled scans are in neither."""

    training: np.ndarray
    held_out: np.ndarray


def hold_out(
    labels: np.ndarray,
    tracks: np.ndarray,
    times: np.ndarray,
    share: float = HELD_OUT_SHARE,
    known: Collection[int] = (),
) -> Split:
    """Hold out the last part of each class, unless that leaves a class nothing to train on.

    `known` classes are learnt elsewhere, and need no training scans of their own.
    """
    classes = set(labels[labels >= 0].tolist())
    spared = set(classes)
    while True:
        held_out = np.zeros(len(labels), bool)
        for label in spared:
            own = np.flatnonzero(labels == label)
            held_out[own[len(own) - int(len(own) * share) :]] = True
        training = (labels >= 0) & ~_near(held_out, tracks, times)
        starved = classes - set(labels[training].tolist())
        if training.any():
            starved -= set(known)
        if not starved:
            return Split(training, held_out)
        if spared & starved:
            spared -= starved
        else:
            crowding = held_out & _near(np.isin(labels, list(starved)), tracks, times)
            spared -= set(labels[crowding][:1].tolist()) or classes


def three_way_split(
    labels: np.ndarray,
    tracks: np.ndarray,
    times: np.ndarray,
    share: float,
    calibration_share: float,
    known: Collection[int] = (),
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of the scans to fit, to calibrate on and to score, with guards between all three."""
    rest, scored = hold_out(labels, tracks, times, share, known)
    remaining = np.where(rest, labels, -1)
    return *hold_out(remaining, tracks, times, calibration_share, known), scored


def _near(marked: np.ndarray, tracks: np.ndarray, times: np.ndarray) -> np.ndarray:
    near = np.zeros(len(marked), bool)
    for track in np.unique(tracks[marked]):
        own = tracks == track
        marks = np.sort(times[own & marked])
        first = marks.searchsorted(times[own] - GUARD_SECONDS)
        near[own] = marks.searchsorted(times[own] + GUARD_SECONDS, "right") > first
    return near


def evaluate_examples(examples: Examples, *runs: tuple[Model, np.ndarray]) -> list[Evaluation]:
    """Run each model over the recordings, and keep its answers to the scans of its mask."""
    jobs = [
        [(model.without_replay_buffers(), mask, drive) for drive in examples.drives(mask)]
        for model, mask in runs
    ]
    work = in_parallel(_of_a_drive, [*chain(*jobs)], examples.workers)
    results = iter(list(counted(work, sum(map(len, jobs)), "drives scored")))
    return [
        Evaluation.joined(model, islice(results, len(own)))
        for (model, _), own in zip(runs, jobs, strict=True)
    ]


def _of_a_drive(job: tuple[Model, np.ndarray, Drive]) -> Evaluation:
    model, scored, drive = job
    evaluation, pipeline = Evaluation(model.classes), Pipeline(model, drive.source.lidar)
    evaluation.start(drive.source.name)
    for number, seen, result in drive.through(pipeline):
        if scored[number]:
            evaluation.add(seen, result, pipeline)
    return evaluation
