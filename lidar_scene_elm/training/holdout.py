"""Which scans are kept from training, so that a score is not on its neighbours, and that score."""

from __future__ import annotations

from collections.abc import Collection, Sequence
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


def three_ways(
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


def evaluate_examples(
    examples: Examples, *runs: tuple[Model, Sequence[np.ndarray]]
) -> list[Evaluation]:
    """Run each model over the recordings once, and keep its answers to each of its masks."""
    jobs = [
        [(model.without_replay_buffers(), masks, d) for d in examples.drives(np.any(masks, axis=0))]
        for model, masks in runs
    ]
    work = in_parallel(_of_a_drive, [*chain(*jobs)], examples.workers)
    results = iter(list(counted(work, sum(map(len, jobs)), "drives scored")))
    evaluations = []
    for (model, masks), own in zip(runs, jobs, strict=True):
        parts = list(islice(results, len(own)))
        for n in range(len(masks)):
            answered = (part[n] for part in parts if part[n].tracks[0].times)
            evaluations.append(Evaluation.joined(model, answered))
    return evaluations


def _of_a_drive(job: tuple[Model, Sequence[np.ndarray], Drive]) -> list[Evaluation]:
    model, scored, drive = job
    evaluations = [Evaluation(model.classes) for _ in scored]
    for evaluation in evaluations:
        evaluation.start(drive.source.name)
    pipeline = Pipeline(model, drive.source.lidar)
    for number, seen, result in drive.through(pipeline, "scoring"):
        for evaluation, chosen in zip(evaluations, scored, strict=True):
            if chosen[number]:
                evaluation.add(seen, result, pipeline)
    return evaluations
