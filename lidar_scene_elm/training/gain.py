"""What adapting did: to the scans that were labelled, and to those that stand for all the rest."""

from __future__ import annotations

import itertools
import logging
from collections import Counter
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.doors.candidates import logits_of
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.scan.inputs import FRONT, SURROUND
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.training.scene_elm import SPARED

_LOSS_WORTH_A_WARNING = 0.02  # of a class's stored rows; less is chance
_LASTING_SCANS = 10
_log = logging.getLogger(__name__)


class Spot(NamedTuple):
    """A run of labelled scans that the model got wrong."""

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

    @property
    def loss(self) -> float:
        return (self.before - self.after) / self.rows


class Gain(NamedTuple):
    before: Evaluation  # both on every labelled scan
    after: Evaluation
    kept: list[Kept]

    def summary(self) -> list[str]:
        """Three lines: the labelled places, other buildings, and what to do next."""
        before, after = self.before.scores().accuracy, self.after.scores().accuracy
        worst = max(self.kept, key=lambda each: each.loss)
        name = worst.name.rpartition(" ")[0]
        left = [s for s in self.spots(self.after) if s.scans > _LASTING_SCANS]
        advice = "drive once more, and label what is still wrong; other places gain little"
        if worst.loss > _LOSS_WORTH_A_WARNING:
            advice = f"label some {name!r} too, or keep this model to this building"
        elif left:
            where = f"{left[0].time:.0f} s of {left[0].recording}"
            advice = f"at {where} it still says {left[0].said}; check that label, or add a drive"
        return [
            f"Where you labelled: {before:.0%} right before, and {after:.0%} now. "
            "It has seen these scans, so a second drive there scores somewhat less.",
            f"In other buildings: {name!r} loses most, {100 * max(worst.loss, 0):.1f} points on "
            "the model's stored examples. Whole drives can lose a few points more.",
            f"Next: {advice}.",
        ]

    def spots(self, of: Evaluation | None = None) -> list[Spot]:
        """The mistakes before the training, or those of that evaluation. The longest first."""
        spots = []
        for old, new in zip((of or self.before).tracks, self.after.tracks, strict=True):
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
    for was, now, answers, what in (
        (base.door, model.door, ["no door", "door"], "gaps"),
        (base.place, model.place, [ROOM, CORRIDOR], "grids"),
    ):
        if was and now:
            names, stored = np.array(answers), was.replay_buffer
            old, new = (
                names[(logits_of(each, stored.rows) > 0).astype(int)] for each in (was, now)
            )
            kept += _by_class(names[stored.labels], old, new, what)
    for name, count, before, after, lost_to in kept:
        if before - after > _LOSS_WORTH_A_WARNING * count:
            _log.warning(
                "the model has lost %.1f%% of its stored %s, most of them to %r, so it may be "
                "worse in other places; label some of those too",
                100 * (before - after) / count,
                name,
                lost_to,
            )
    return kept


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
