"""The mistakes worth showing: the longest runs of wrong labels, each at another place."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.learn.metrics import Answer

MISTAKES_KEPT = 12
_APART_METRES, _APART_SECONDS = 2.5, 5.0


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
