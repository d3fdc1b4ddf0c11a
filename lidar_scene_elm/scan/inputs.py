"""What each kind of model reads from an observation, for each of its ELMs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.features import FEATURE_COUNT, front_features, geometric_features
from lidar_scene_elm.scan.observer import Observation
from lidar_scene_elm.scan.ring import FRONT_SIZE

GEOMETRIC = "geometric"
INPUT_KINDS = (GEOMETRIC, *PREPARATIONS)
FRONT, SURROUND = "front", "surround"
_SCANS_AT_ONCE = 32  # more would spill out of the cache


def heads_of(kind: str) -> tuple[str, ...]:
    return (FRONT, SURROUND) if kind == GEOMETRIC else (FRONT,)


def input_count(kind: str) -> int:
    return FEATURE_COUNT if kind == GEOMETRIC else FRONT_SIZE


def inputs_of(kind: str, head: str, observations: Sequence[Observation]) -> np.ndarray:
    if kind != GEOMETRIC:
        return PREPARATIONS[kind](np.array([each.raw for each in observations]))
    features = geometric_features if head == SURROUND else front_features
    if len(observations) == 1:
        return features(observations[0].ring[None])
    rings = np.array([each.ring for each in observations])
    starts = range(0, len(rings), _SCANS_AT_ONCE)
    return np.concatenate([features(rings[start : start + _SCANS_AT_ONCE]) for start in starts])
