"""From each scan's logits to a steady label."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.scan.sweep import NOMINAL_PERIOD

_HAIR = 1e-4  # of probability, by which the held label stays ahead
_DOORWAY_FORGETS_IN = 0.3  # seconds in a certain doorway that wipe the place before it


@dataclass(frozen=True)
class SmoothingSettings(Settings):
    min_confidence: float = setting(
        0.35, "If no class is this probable, the label is unknown.", (0, 1)
    )
    smoothing_seconds: float = setting(
        3.0, "How long evidence for a place lasts. 0 turns all smoothing off.", (0, 60)
    )
    doorway_seconds: float = setting(0.2, "How long evidence for a doorway lasts.", (0, 5))
    hysteresis: float = setting(
        0.3, "The lead in probability that a class needs to take over the label.", (0, 0.9)
    )


class Decision(NamedTuple):
    label: str
    confidence: float
    probabilities: list[float]

    def agreeing(self) -> Decision:
        """A label that hysteresis holds shares the lead with the class that overtook it."""
        best = max(self.probabilities)
        if best == self.confidence or self.label == UNKNOWN:
            return self
        held, mean = self.probabilities.index(self.confidence), (best + self.confidence) / 2
        probabilities = [mean - _HAIR if each == best else each for each in self.probabilities]
        probabilities[held] = 0.0
        probabilities[held] = 1 - sum(probabilities)
        return Decision(self.label, probabilities[held], probabilities)


class Smoother:
    """Averages places over seconds, but lets a doorway through at once.

    A doorway also clears the average, because another place lies behind it. All decay is by
    elapsed time, so the scan rate does not matter.
    """

    def __init__(self, classes: Sequence[str], settings: SmoothingSettings | None = None) -> None:
        self.settings = settings or SmoothingSettings()
        self._classes = classes
        self._door = classes.index(DOORWAY) if DOORWAY in classes else None
        self._means = [0.0] * len(classes)
        self._weight = self._doorness = 0.0
        self._winner: int | None = None
        self._unused_seconds = math.inf

    def skip(self, elapsed: float) -> Decision:
        """Answer a scan that could not be classified."""
        self._unused_seconds += elapsed
        return Decision(UNKNOWN, 0.0, [1 / len(self._classes)] * len(self._classes))

    def doorway_in(self, logits: Sequence[float]) -> float:
        """The probability of a doorway by one scan alone."""
        return 0.0 if self._door is None else _softmax(logits)[self._door]

    def decide(
        self, logits: Sequence[float], elapsed: float, doorway: float | None = None
    ) -> Decision:
        """`doorway` is that class's probability, if it is known better than the logits tell."""
        settings = self.settings
        elapsed, self._unused_seconds = elapsed + self._unused_seconds, 0.0
        if elapsed >= 5 * settings.smoothing_seconds:
            self._winner, elapsed = None, math.inf
        if self._door is not None and doorway is not None:
            self._doorness = doorway
        elif self._door is not None:
            lag = _kept(elapsed, settings.doorway_seconds)
            self._doorness += (1 - lag) * (self.doorway_in(logits) - self._doorness)
        probabilities = self._places(logits, elapsed)

        best = max(probabilities)
        needed = max(best - settings.hysteresis, settings.min_confidence)
        if self._winner is None or probabilities[self._winner] < needed:
            self._winner = probabilities.index(best)
        label = self._classes[self._winner] if best >= settings.min_confidence else UNKNOWN
        return Decision(label, probabilities[self._winner], probabilities)

    def _places(self, logits: Sequence[float], elapsed: float) -> list[float]:
        kept, fresh = 0.0, NOMINAL_PERIOD
        if elapsed < math.inf:
            kept = _kept(elapsed, self.settings.smoothing_seconds)
            kept *= _kept(elapsed * self._doorness, _DOORWAY_FORGETS_IN)
            fresh = elapsed
        self._weight = self._weight * kept + fresh
        share = fresh / self._weight
        self._means = [a + share * (b - a) for a, b in zip(self._means, logits, strict=True)]
        if self._door is None:
            return _softmax(self._means)
        others = _softmax(self._means[: self._door] + self._means[self._door + 1 :])
        probabilities = [(1 - self._doorness) * other for other in others]
        probabilities.insert(self._door, self._doorness)
        return probabilities


def _kept(elapsed: float, time_constant: float) -> float:
    return math.exp(-elapsed / time_constant) if time_constant else 0.0


def _softmax(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    return [odd / total for odd in odds]
