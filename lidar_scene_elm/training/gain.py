"""What adapting did: to the scans that were taught, and to those that stand for all the rest."""

from __future__ import annotations

import itertools
import logging
from collections import Counter
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.doors.candidates import logits_of
from lidar_scene_elm.learn.model import Head, Model
from lidar_scene_elm.scan.inputs import FRONT, SURROUND
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.training.scene_elm import SPARED

_LOSS_WORTH_A_WARNING = 0.02  # of a class's stored rows; less is chance
_log = logging.getLogger(__name__)


class Spot(NamedTuple):
    """A run of taught scans that the model got wrong."""

    recording: str
    time: float
    truth: str
    said: str
    scans: int
    right_now: int


class Kept(NamedTuple):
    """The stored rows of one class, and how many of them are right."""

    name: str
    rows: int
    before: int
    after: int
    lost_to: str  # the commonest answer among those that were right


class Gain(NamedTuple):
    before: Evaluation  # both on every taught scan
    after: Evaluation
    kept: list[Kept]

    def spots(self) -> list[Spot]:
        """The longest first."""
        spots = []
        for old, new in zip(self.before.tracks, self.after.tracks, strict=True):
            scans = zip(old.answers, new.answers, old.times, strict=True)
            for (truth, said), group in itertools.groupby(scans, lambda each: each[0][:2]):
                if truth != said:
                    _, answers, times = zip(*group, strict=True)
                    right = sum(answer.label == truth for answer in answers)
                    spots.append(Spot(old.name, times[0], str(truth), str(said), len(times), right))
        return sorted(spots, key=lambda spot: -spot.scans)


def kept_by(model: Model, base: Model) -> list[Kept]:
    """Check an adapted model against its base's spared rows, and warn of what it lost."""
    head = SURROUND if SURROUND in base.heads else FRONT
    rows, labels = (each[SPARED] for each in base.heads[head].replay_buffer)
    old, new = (
        np.array(m.classes)[m.logits_from(head, rows).argmax(axis=1)] for m in (base, model)
    )
    kept = _by_class(np.array(base.classes)[labels], old, new, "scans")
    if base.door and model.door:
        names, gaps = np.array(["no door", "door"]), base.door.replay_buffer
        old, new = (names[_is_door(each, gaps.rows)] for each in (base.door, model.door))
        kept += _by_class(names[gaps.labels], old, new, "gaps")
    for name, count, before, after, lost_to in kept:
        if before - after > _LOSS_WORTH_A_WARNING * count:
            _log.warning(
                "the model has lost %.1f%% of its stored %s, most of them to %r, so it may be "
                "worse in other places; teach it more of those too",
                100 * (before - after) / count,
                name,
                lost_to,
            )
    return kept


def _is_door(elm: Head, rows: np.ndarray) -> np.ndarray:
    return (logits_of(elm, rows) > 0).astype(np.intp)


def _by_class(truths: np.ndarray, old: np.ndarray, new: np.ndarray, what: str) -> list[Kept]:
    kept = []
    for name in np.unique(truths).tolist():
        own = truths == name
        lost = Counter(new[own & (old == name) & (new != name)].tolist()).most_common(1)
        before, after = (int(np.count_nonzero(each[own] == name)) for each in (old, new))
        kept.append(
            Kept(f"{name} {what}", int(own.sum()), before, after, lost[0][0] if lost else "")
        )
    return kept
