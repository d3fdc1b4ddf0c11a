"""What a labelled drive teaches the door ELM and the place ELM.

A candidate that the robot drove through is a door if the label said so, and no door if it did not.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, UNKNOWN
from lidar_scene_elm.doors.candidates import Detections
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.learn.model import Head, Sample
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.recordings.playback import LabelledScan
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.yes_or_no import corrected

UNLABELLED = -1
"""The label of a candidate that was seen, and of which the drive says nothing."""

_PATH_METRES = (
    3.5  # of driving before and after an inference, in which its candidates may be passed
)
_AT_THE_MARK, _CLEAR_OF_A_MARK = 0.15, 0.6  # metres of driving; key presses come a little off
_METRES_APART = 0.25  # between the place ELM's rows; closer ones are near copies
_MOST_ROWS = 20_000  # that are learnt, and as many that are unlabelled


class GridExamples(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # 1 for a door or a corridor, 0 for none or a room, or UNLABELLED
    scans: np.ndarray  # of the examples, at which each was passed or seen
    logits: np.ndarray  # that the pretrained model gave; of a place, with the scene ELM's vote

    def fine_tuned(self, elm: Head, allowed: np.ndarray, *, negatives_only: bool = False) -> Head:
        """`allowed` marks the scans to learn from. `negatives_only` unlearns false positives."""
        chosen = allowed[self.scans]
        rows, labels = self.rows[chosen].astype(np.float32), self.labels[chosen]
        labelled = labels == 0 if negatives_only else labels != UNLABELLED
        data = Sample(rows[labelled], labels[labelled])
        return corrected(elm, data, self.logits[chosen][labelled], rows[~labelled])


class _Step(NamedTuple):
    scan: int
    driven: float
    position: complex
    truth: str


def bounded(parts: list[GridExamples]) -> GridExamples | None:
    """Joined, and thinned to what fitting can take."""
    if not parts:
        return None
    whole = joined(*parts)
    kinds = (
        np.flatnonzero((whole.labels == UNLABELLED) == unlabelled) for unlabelled in (False, True)
    )
    kept = np.concatenate([thinned(kind, _MOST_ROWS) for kind in kinds])
    return GridExamples(*(each[kept] for each in whole))


class GridCollector:
    """Takes each usable scan of one drive, right after the pipeline has processed it."""

    def __init__(self) -> None:
        self.doors: list[GridExamples] = []
        self.places: list[GridExamples] = []
        self._scan, self._driven, self._last_row_at = -1, 0.0, complex(np.inf)
        self._path: deque[_Step] = deque()
        self._waiting: deque[tuple[float, Detections]] = deque()

    def add(self, seen: LabelledScan, pipeline: Pipeline) -> None:
        self._scan += 1
        if (position := seen.observation.position) is None:
            return
        path, waiting, classifier = self._path, self._waiting, pipeline.classifier
        if pipeline.local_map.driven < self._driven:  # a reset, after which the path is another
            self.settle()
            path.clear()
        self._driven = driven = pipeline.local_map.driven
        if not path or driven > path[-1].driven + 0.02:
            path.append(_Step(self._scan, driven, position, seen.truth))
        detections = classifier.detections
        if detections and len(detections.logits) and (not waiting or waiting[-1][0] < driven):
            waiting.append((driven, detections))
        self.settle(driven - _PATH_METRES)
        is_due = (
            seen.truth in (ROOM, CORRIDOR) and abs(position - self._last_row_at) > _METRES_APART
        )
        if is_due and (row := classifier.reader.features) is not None:
            values = row, int(seen.truth == CORRIDOR), self._scan, classifier.margin
            self.places.append(GridExamples(*(np.array([each]) for each in values)))
            self._last_row_at = position

    def settle(self, up_to: float = np.inf) -> None:
        """Judge the candidates that were seen up to so many metres of driving."""
        while self._waiting and self._waiting[0][0] <= up_to:
            seen_at, detections = self._waiting.popleft()
            while self._path[0].driven < seen_at - _PATH_METRES:
                self._path.popleft()
            self.doors.append(_labelled_by_the_path(detections, list(self._path), seen_at))


def _labelled_by_the_path(
    detections: Detections, path: list[_Step], seen_at: float
) -> GridExamples:
    """Several candidates may lie in one doorway. The one most like a door stands for it."""
    scans, driven, positions, truths = map(np.array, zip(*path, strict=True))
    found, jambs = detections.candidates, detections.candidates.jambs
    # [candidates, steps], in widths: along the threshold + i through it
    local = (positions - found.middles[:, None]) / (jambs[:, :1] - jambs[:, 1:])
    crosses = (local.imag[:, 1:] > 0) != (local.imag[:, :-1] > 0)
    crosses &= np.abs(local.real[:, 1:] + local.real[:, :-1]) < 1
    marks = np.flatnonzero(truths == DOORWAY)
    runs = np.cumsum(truths != DOORWAY)  # the same number throughout a doorway
    labelled: dict[object, tuple[int, int, int]] = {}
    for number in detections.logits.argsort().tolist():
        for step in np.flatnonzero(crosses[number])[:1]:
            at = (driven[step] + driven[step + 1]) / 2
            apart = np.abs(driven[marks] - at)
            around = truths[np.abs(driven - at) < _CLEAR_OF_A_MARK]
            if len(marks) and apart.min() < _AT_THE_MARK:
                labelled["door", runs[marks[apart.argmin()]]] = number, 1, scans[step]
            elif len(around) and not {DOORWAY, UNKNOWN} & set(around.tolist()):
                labelled[number] = number, 0, scans[step]
    labels = np.full(len(jambs), UNLABELLED)
    passed = np.full(len(labels), scans[np.abs(driven - seen_at).argmin()])
    for number, label, scan in labelled.values():
        labels[number], passed[number] = label, scan
    return GridExamples(found.features.astype(np.float16), labels, passed, detections.logits)
