"""Feature sets: what a model reads from an observation, for each of its ELMs.

A model file names its set. The name stands for every step from the ring to the row, constants
included, so a set never changes: a new feature goes into a new set with a new name.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.features import FEATURE_COUNT, front_features, geometric_features
from lidar_scene_elm.scan.ring import FRONT_SIZE
from lidar_scene_elm.scan.sweep import Observation

GEOMETRIC = "geometric"
FRONT, SURROUND = "front", "surround"
_SCANS_AT_ONCE = 32  # more would spill out of the cache


class FeatureSet(NamedTuple):
    size: int
    reads: str  # the field of an observation
    heads: dict[str, Callable[[np.ndarray], np.ndarray]]  # from rows of that field to features


FEATURE_SETS = {
    GEOMETRIC: FeatureSet(
        FEATURE_COUNT, "ring", {FRONT: front_features, SURROUND: geometric_features}
    ),
    **{name: FeatureSet(FRONT_SIZE, "raw", {FRONT: each}) for name, each in PREPARATIONS.items()},
}


def heads_of(kind: str) -> tuple[str, ...]:
    return tuple(FEATURE_SETS[kind].heads)


def input_count(kind: str) -> int:
    return FEATURE_SETS[kind].size


def inputs_of(kind: str, head: str, observations: Sequence[Observation]) -> np.ndarray:
    _, field, heads = FEATURE_SETS[kind]
    if len(observations) == 1:
        return heads[head](getattr(observations[0], field)[None])
    rows = np.array([getattr(each, field) for each in observations])
    starts = range(0, len(rows), _SCANS_AT_ONCE)
    return np.concatenate([heads[head](rows[start : start + _SCANS_AT_ONCE]) for start in starts])
