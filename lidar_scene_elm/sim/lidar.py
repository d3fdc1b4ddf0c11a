"""Simulated lidars: ray casting, people, noise and dropouts."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lidar_scene_elm.base.settings import Settings, setting

_LEGS_SEEN = (0.35, 6)  # metres
_BURST_BEAMS = 5  # that a dark or shiny patch loses together

# The training lidars: each value, with its chance.
_FIELDS_OF_VIEW = {180.0: 0.36, 240.0: 0.04, 270.0: 0.08, 360.0: 0.52}
_STEPS = {0.5: 0.15, 1.0: 0.72, 1.7: 0.13}
_RANGES = {3.5: 0.13, 5.6: 0.1, 8.0: 0.15, 12.0: 0.3, 30.0: 0.32}
_DROPOUTS = {0.0: 0.45, 0.03: 0.35, 0.1: 0.15, 0.3: 0.05}
_RATES = {0.4: 0.07, 0.65: 0.15, 1.2: 0.1, 2.0: 0.38, 2.8: 0.3}
_NOISE = (0.003, 0.025)


@dataclass(frozen=True)
class Lidar(Settings):
    """A lidar that faces ahead."""

    field_of_view: float = setting(270.0, "Degrees that the lidar sees.", (10, 360))
    step: float = setting(1.0, "Degrees between beams.", (0.05, 10))
    max_range: float = setting(12.0, "Metres that the lidar reaches.", (1, 100))
    noise: float = setting(0.01, "Range noise in metres.", (0, 0.5))
    dropouts: float = setting(0.02, "Share of beams that return nothing.", (0, 0.9))
    rate: float = setting(5.0, "Scans a second.", (0.1, 100))

    @property
    def angles(self) -> np.ndarray:
        beams = round(self.field_of_view / self.step) + (self.field_of_view < 360)
        return np.radians(np.arange(beams) * self.step - self.field_of_view / 2)


def random_lidar(rng: np.random.Generator) -> Lidar:
    """A training lidar. It is slow, because near copies of a scan teach nothing."""

    def drawn(chances: dict[float, float]) -> float:
        return float(rng.choice(list(chances), p=list(chances.values())))

    return Lidar(
        field_of_view=drawn(_FIELDS_OF_VIEW),
        step=drawn(_STEPS),
        max_range=drawn(_RANGES),
        noise=rng.uniform(*_NOISE),
        dropouts=drawn(_DROPOUTS),
        rate=drawn(_RATES),
    )


def add_legs(ranges: np.ndarray, bearings: np.ndarray, offsets: np.ndarray, radius: float) -> None:
    """Shorten the beams that hit a disc at each scan's offset from the lidar."""
    scans = np.flatnonzero((np.abs(offsets) > _LEGS_SEEN[0]) & (np.abs(offsets) < _LEGS_SEEN[1]))
    distance = np.abs(offsets[scans])[:, None].astype(np.float32)
    aside = (bearings[scans] - np.angle(offsets[scans])[:, None]).astype(np.float32)
    along = distance * np.cos(aside)
    inside = radius**2 - distance**2 + along**2
    hit = np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), math.inf)
    ranges[scans] = np.minimum(ranges[scans], hit)


def add_faults(ranges: np.ndarray, lidar: Lidar, rng: np.random.Generator) -> np.ndarray:
    """Noise, and dropouts that come singly and in bursts, more often far away."""
    capped = np.minimum(ranges, lidar.max_range)
    noise = lidar.noise * (0.7 + 0.15 * capped) * rng.standard_normal(ranges.shape, np.float32)
    chance = lidar.dropouts * (0.3 + 0.8 * capped / lidar.max_range)
    bursts = rng.random((len(ranges), ranges.shape[1] // _BURST_BEAMS + 1)).repeat(
        _BURST_BEAMS, axis=1
    )
    lost = np.minimum(rng.random(ranges.shape), 2 * bursts[:, : ranges.shape[1]]) < chance
    measured = ranges + noise
    return np.where(lost | (measured >= lidar.max_range), math.inf, measured).astype(np.float32)
