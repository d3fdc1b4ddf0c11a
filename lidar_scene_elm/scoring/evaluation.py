"""Evaluation of a model, with the mistakes that are worth showing."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import in_parallel
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN, check_classes
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.recordings.playback import LabelledScan, classified
from lidar_scene_elm.recordings.recording import (
    Labels,
    Recording,
    SourceSettings,
    listed,
    open_recording,
)
from lidar_scene_elm.scoring.drive_log import DriveLog
from lidar_scene_elm.scoring.metrics import Answer, Approach, Scores, announcements, score

MISTAKES_KEPT = 12  # three rows of a report
_APART_METRES, _APART_SECONDS = 2.5, 5.0  # nearer mistakes have one cause

_BREAK_SECONDS = 5.0  # without a scan, after which the drive goes on elsewhere
_log = logging.getLogger(__name__)


class Mistake(NamedTuple):
    recording: str
    time: float
    answer: Answer
    ring: np.ndarray


@dataclass
class WrongRun:
    """Consecutive scans of one track with the same wrong label."""

    shown: Mistake  # the most confident of them
    position: complex | None  # of that scan
    first: int  # in the track
    scans: int = 1
    track: int = 0

    def is_beside(self, other: WrongRun) -> bool:
        if self.track != other.track:
            return False
        if self.position is not None and other.position is not None:
            return abs(self.position - other.position) < _APART_METRES
        return abs(self.shown.time - other.shown.time) < _APART_SECONDS


def longest(runs: list[WrongRun], count: int = MISTAKES_KEPT) -> list[WrongRun]:
    chosen: list[WrongRun] = []
    for run in sorted(runs, key=lambda each: (-each.scans, -each.shown.answer.confidence)):
        if len(chosen) < count and not any(map(run.is_beside, chosen)):
            chosen.append(run)
    return chosen


@dataclass
class Track:
    """One recording's scans, in order."""

    name: str
    times: list[float] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    positions: list[complex | None] = field(default_factory=list)
    door_distances: list[float] = field(default_factory=list)
    drive_log: DriveLog = field(default_factory=DriveLog)

    def stretches(self) -> list[range]:
        """The numbers of its scans, cut where the drive breaks off."""
        cuts = np.flatnonzero(np.diff(self.times, prepend=-np.inf) > _BREAK_SECONDS).tolist()
        return [range(*each) for each in itertools.pairwise([*cuts, len(self.times)])]


class Evaluation:
    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes  # the model's
        self.tracks: list[Track] = []
        self._runs: list[WrongRun] = []  # the last one may still grow

    @property
    def wrong_runs(self) -> list[WrongRun]:
        """The longest first, each at another place."""
        return longest(self._runs)

    @property
    def mistakes(self) -> list[Mistake]:
        return [run.shown for run in self.wrong_runs]

    @classmethod
    def joined(cls, model: Model, parts: Iterable[Evaluation]) -> Evaluation:
        whole = cls(model.classes)
        for part in parts:
            whole._runs += [replace(run, track=run.track + len(whole.tracks)) for run in part._runs]
            whole.tracks += part.tracks
        return whole

    def part(self, kept: np.ndarray) -> Evaluation:
        """For the scores of some scans alone. `kept` is a mask over those of all tracks."""
        part, ends = Evaluation(self.classes), np.cumsum([len(each.times) for each in self.tracks])
        for track, own in zip(self.tracks, np.split(kept, ends[:-1]), strict=True):
            columns = track.times, track.answers, track.positions, track.door_distances
            chosen: list[Any] = [list(itertools.compress(each, own)) for each in columns]
            part.tracks += [Track(track.name, *chosen)] if own.any() else []
        return part

    def start(self, name: str) -> None:
        self.tracks.append(Track(name))

    def add(self, seen: LabelledScan, result: Result, pipeline: Pipeline) -> None:
        """`pipeline` has just given that result."""
        track, time, position = self.tracks[-1], seen.time, seen.observation.position
        answer = Answer(seen.truth, result.label, result.confidence)
        track.drive_log.add(len(track.times), time, result, pipeline)
        track.times.append(time)
        track.answers.append(answer)
        track.positions.append(position)
        track.door_distances.append(result.door_distance)
        if answer.truth not in (UNKNOWN, answer.label):
            self._keep(Mistake(track.name, time, answer, seen.observation.ring.copy()), position)

    def add_recording(self, recording: Recording, pipeline: Pipeline) -> None:
        self.start(recording.name)
        for seen, result in classified(recording, pipeline):
            self.add(seen, result, pipeline)
        self.describe(pipeline)

    def describe(self, pipeline: Pipeline) -> None:
        """Note what the pipeline that observed the last track found out about the robot."""
        drive_log = self.tracks[-1].drive_log
        drive_log.facts = {"blind bearings": pipeline.blind_bearings()}
        drive_log.warnings |= dict.fromkeys(pipeline.warnings())

    def truths(self) -> set[str]:
        return {answer.truth for track in self.tracks for answer in track.answers} - {UNKNOWN}

    def scores(self) -> Scores:
        truths = sorted(self.truths())
        if not truths:
            raise InputError("no scan has a label, so there is nothing to score")
        check_classes(truths, at_least=1)
        stretches = [(track, scans) for track in self.tracks for scans in track.stretches()]
        told = announcements(
            [
                Approach(t.answers[n].truth == DOORWAY, t.positions[n], t.door_distances[n])
                for n in scans
            ]
            for t, scans in stretches
        )
        return replace(
            score([track.answers[scans.start : scans.stop] for track, scans in stretches]),
            announced_metres=tuple(told.ahead),
            announced_in_time=told.in_time,
            needless_warning_share=told.needless_share,
        )

    def _keep(self, mistake: Mistake, position: complex | None) -> None:
        track, number = len(self.tracks) - 1, len(self.tracks[-1].times) - 1
        is_unbroken = number and mistake.time - self.tracks[-1].times[-2] <= _BREAK_SECONDS
        run = self._runs[-1] if self._runs and is_unbroken else None
        goes_on = run and (run.track, run.first + run.scans) == (track, number)
        if not (run and goes_on and run.shown.answer[:2] == mistake.answer[:2]):
            if len(self._runs) > 8 * MISTAKES_KEPT:
                self._runs = longest(self._runs, 2 * MISTAKES_KEPT)
            self._runs.append(WrongRun(mistake, position, number, track=track))
            return
        run.scans += 1
        if mistake.answer.confidence > run.shown.answer.confidence:
            run.shown, run.position = mistake, position


def evaluate(
    arguments: Iterable[str],
    model: Model,
    source: SourceSettings | None = None,
    lidar: LidarSettings | None = None,
    smoothing: SmoothingSettings | None = None,
    workers: int = 1,
) -> Evaluation:
    """Label each recording as the live node would. `workers` processes share the recordings."""
    work = partial(_of_recording, model, source, lidar, smoothing)
    evaluation = Evaluation.joined(model, in_parallel(work, listed(arguments), workers))
    for name in sorted(evaluation.truths() - set(model.classes))[:5]:
        _log.warning("the model has no class %r, so those scans count as wrong", name)
    return evaluation


def _of_recording(
    model: Model,
    source: SourceSettings | None,
    lidar: LidarSettings | None,
    smoothing: SmoothingSettings | None,
    argument: str,
) -> Evaluation:
    evaluation = Evaluation(model.classes)
    with open_recording(argument, source, Labels.REQUIRED) as recording:
        evaluation.add_recording(recording, Pipeline(model, lidar, smoothing))
    return evaluation
