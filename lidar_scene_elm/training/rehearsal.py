"""Rehearsal: rows of features that a model keeps, to stand in for its training scans.

Adapting asks that the answers to them stay, and training mixes in those of the shipped model.
They are features and not rings, so they serve only a model of the same feature set.
"""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.learn.model import Sample
from lidar_scene_elm.training.fitting import joined, pick
from lidar_scene_elm.training.lesson import Lesson

REHEARSAL_ROWS = 8000
_BALANCE = 0.5


def renewed(earlier: Sample, lesson: Lesson, head: str) -> Sample:
    """Earlier rows give way to new ones, but to no more than a third."""
    room = max(REHEARSAL_ROWS - len(earlier.rows), REHEARSAL_ROWS // 3)
    new = lesson.sample(head, np.ones(len(lesson.labels), bool), _BALANCE, room)
    kept = pick(earlier.labels, REHEARSAL_ROWS - len(new.rows), _BALANCE, lesson.rng)
    return joined(Sample(earlier.rows[kept], earlier.labels[kept]), new)
