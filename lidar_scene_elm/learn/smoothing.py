"""From logits to a steady label. Evidence is averaged over the metres that the robot drives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.base.settings import Settings, setting

NOMINAL_SPEED = 0.4
"""The m/s at which the settings' seconds become metres, and time passes without poses."""

_DOORWAY_FORGETS_IN = 0.07  # metres in a certain doorway that wipe the place before it
_FIRST_WEIGHT = 0.1  # metres that the first evidence counts for


@dataclass(frozen=True)
class SmoothingSettings(Settings):
    min_confidence: float = setting(
        0.35, "If no class is this probable, the label is unknown.", (0, 1)
    )
    smoothing_seconds: float = setting(
        3.0, "How long evidence for a place lasts, in driving. 0 turns all smoothing off.", (0, 60)
    )
    doorway_seconds: float = setting(0.2, "How long evidence for a doorway lasts.", (0, 5))
    hysteresis: float = setting(
        0.3, "The lead in probability that a class needs to take over the label.", (0, 0.9)
    )


class Decision(NamedTuple):
    label: str
    confidence: float
    probabilities: list[float]


class Smoother:
    """A doorway passes at once, and clears the average, because another place lies behind it."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._door = classes.index(DOORWAY) if DOORWAY in classes else None
        self._means = [0.0] * len(classes)
        self._weight = self._doorway = 0.0
        self._held: int | None = None

    @property
    def is_in_a_doorway(self) -> bool:
        return self._door is not None and self._held == self._door

    def doorway_in(self, logits: Sequence[float]) -> float:
        """The probability of a doorway by one scan alone."""
        return 0.0 if self._door is None else _softmax(logits)[self._door]

    def add(
        self,
        logits: Sequence[float],
        metres: float,
        settings: SmoothingSettings,
        doorway: float | None = None,
    ) -> None:
        """`doorway` is that class's probability, if it is known better than the logits tell."""
        if metres >= 5 * NOMINAL_SPEED * settings.smoothing_seconds:
            self._held, self._weight, metres = None, 0.0, math.inf
        if doorway is None:
            doorway = self.doorway_in(logits)
            doorway += _kept(metres, settings.doorway_seconds) * (self._doorway - doorway)
        self._doorway, fresh = doorway, metres if self._weight else _FIRST_WEIGHT
        kept = _kept(metres, settings.smoothing_seconds)
        kept *= math.exp(-fresh * doorway / _DOORWAY_FORGETS_IN)
        self._weight = self._weight * kept + fresh
        share = fresh / self._weight
        self._means = [a + share * (b - a) for a, b in zip(self._means, logits, strict=True)]

    def decide(self, settings: SmoothingSettings) -> Decision:
        """Hysteresis is a prior for the class that holds the label."""
        posterior = _softmax(
            [-math.inf if n == self._door else m for n, m in enumerate(self._means)]
        )
        if self._door is not None:
            posterior = [(1 - self._doorway) * each for each in posterior]
            posterior[self._door] = self._doorway
        is_unsure = max(posterior) < settings.min_confidence
        if is_unsure and self._held is not None and posterior[self._held] < 1 / len(posterior):
            self._held = None  # or a model that is never sure would keep its first label
        if self._held is not None:
            both = posterior[self._held] + max(
                p for n, p in enumerate(posterior) if n != self._held
            )
            margin = min(settings.hysteresis, 0.99 * both)  # that a rival needs to outweigh it
            posterior[self._held] *= (both + margin) / (both - margin)
        total = sum(posterior)
        posterior = [each / total for each in posterior]
        if max(posterior) < settings.min_confidence:
            self._held = None
            return Decision(UNKNOWN, max(posterior), posterior)
        self._held = posterior.index(max(posterior))
        return Decision(self._classes[self._held], posterior[self._held], posterior)


def _kept(metres: float, seconds: float) -> float:
    return math.exp(-metres / (NOMINAL_SPEED * seconds)) if seconds else 0.0


def _softmax(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    posterior = [math.exp(logit - top) for logit in logits]
    total = sum(posterior)
    return [each / total for each in posterior]
