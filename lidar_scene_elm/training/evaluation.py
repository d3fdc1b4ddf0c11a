"""A model's answers beside the truth, with what a report needs of them."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN, check_classes
from lidar_scene_elm.doors.announcements import Approach, announcements
from lidar_scene_elm.learn.metrics import Answer, Scores, score
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.recordings.recording import Recording, SourceSettings, open_recording
from lidar_scene_elm.training.examples import Examples
from lidar_scene_elm.training.observing import Seen, classified

_BREAK_SECONDS = 5.0
_MISTAKES_KEPT = 12
_MISTAKES_APART_SECONDS = 5.0
_log = logging.getLogger(__name__)


class Mistake(NamedTuple):
    recording: str
    time: float
    answer: Answer
    ring: np.ndarray


@dataclass
class Track:
    """One recording's scans, in order."""

    name: str
    times: list[float] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    positions: list[complex | None] = field(default_factory=list)


class Evaluation:
    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes  # the model's
        self.tracks: list[Track] = []
        self.mistakes: list[Mistake] = []  # the most confident first
        self._stretches: list[list[Answer]] = []
        self._approaches: list[list[Approach]] = []

    def start(self, name: str) -> None:
        self.tracks.append(Track(name))

    def add(
        self,
        time: float,
        answer: Answer,
        position: complex | None,
        ring: np.ndarray,
        door_distance: float = math.inf,
    ) -> None:
        track = self.tracks[-1]
        if not track.times or time - track.times[-1] > _BREAK_SECONDS:
            self._stretches.append([])
            self._approaches.append([])
        self._approaches[-1].append(Approach(answer.truth == DOORWAY, position, door_distance))
        self._stretches[-1].append(answer)
        track.times.append(time)
        track.answers.append(answer)
        track.positions.append(position)
        if answer.truth not in (UNKNOWN, answer.label):
            self._keep(Mistake(track.name, time, answer, ring.copy()))

    def add_recording(self, recording: Recording, pipeline: Pipeline) -> None:
        self.start(recording.name)
        for seen, result in classified(recording, pipeline):
            self.add_result(seen, result)

    def add_result(self, seen: Seen, result: Result) -> None:
        answer = Answer(seen.truth, result.label, result.confidence)
        self.add(
            seen.time,
            answer,
            seen.observation.position,
            seen.observation.ring,
            result.door_distance,
        )

    def truths(self) -> set[str]:
        return {answer.truth for track in self.tracks for answer in track.answers} - {UNKNOWN}

    def scores(self) -> Scores:
        truths = sorted(self.truths())
        if not truths:
            raise InputError("no scan has a label, so there is nothing to score")
        check_classes(truths, at_least=1)
        told = announcements(self._approaches)
        return replace(
            score(self._stretches),
            announced_metres=tuple(told.ahead),
            announced_in_time=told.in_time,
            needless_warning_share=told.needless_share,
        )

    def _keep(self, mistake: Mistake) -> None:
        """Of mistakes close in time, which look alike, keep the most confident."""
        ranked = sorted([*self.mistakes, mistake], key=lambda each: -each.answer.confidence)
        near = [
            each
            for each in ranked
            if each.recording == mistake.recording
            and abs(each.time - mistake.time) < _MISTAKES_APART_SECONDS
        ]
        dropped = {id(each) for each in near[1:]}
        self.mistakes = [each for each in ranked if id(each) not in dropped][:_MISTAKES_KEPT]


def evaluate(
    arguments: Iterable[str],
    model: Model,
    source: SourceSettings | None = None,
    lidar: LidarSettings | None = None,
    smoothing: SmoothingSettings | None = None,
) -> Evaluation:
    """Label each recording as the live node would."""
    evaluation = Evaluation(model.classes)
    for argument in arguments:
        with open_recording(argument, source) as recording:
            evaluation.add_recording(recording, Pipeline(model, lidar, smoothing))
    for name in sorted(evaluation.truths() - set(model.classes))[:5]:
        _log.warning("the model has no class %r, so those scans count as wrong", name)
    return evaluation


def evaluate_examples(model: Model, examples: Examples, scored: np.ndarray) -> Evaluation:
    """Run the pipeline over the scans, as the robot would, and keep its answers to those scored."""
    evaluation, current = Evaluation(model.classes), -1
    for track, batch in examples.replayed(scored):
        if track != current:
            current, pipeline = track, Pipeline(model)
            evaluation.start(examples.track_names[track])
        results = pipeline.classify([seen.observation for seen in batch])
        for seen, result in zip(batch, results, strict=True):
            if seen.truth != UNKNOWN:
                evaluation.add_result(seen, result)
    return evaluation
