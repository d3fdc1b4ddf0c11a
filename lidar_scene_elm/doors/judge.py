"""The gaps round the lidar, and the door ELM's answers about gaps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.doors.features import GapFrames, gap_features
from lidar_scene_elm.doors.gaps import find_gaps
from lidar_scene_elm.learn.model import Head
from lidar_scene_elm.world.plan import Plan

REACH = 2.5
"""Metres round the lidar in which gaps are judged."""

_MOST_GAPS = 12  # the nearest; among chair legs there are dozens, and each costs its features
_PRIOR = 1.0  # logits; the simulator sets more furniture like jambs than buildings do
_LARGEST_CORRECTION, _DEPTHS = 0.6, (0.05, 1.3)  # metres


class NearbyGaps(NamedTuple):
    features: np.ndarray
    frames: GapFrames
    reach: float  # metres within which no gap was left out


class Verdicts(NamedTuple):
    logits: np.ndarray  # [N], above 0 for a door
    jambs: np.ndarray  # [N, 2], in the middle of the wall's depth
    depths: np.ndarray  # [N]


def nearby_gaps(plan: Plan, lidar: complex) -> NearbyGaps:
    ends = find_gaps(plan, lidar, REACH)
    distances = np.abs((ends[:, 0] + ends[:, 1]) / 2 - lidar)
    nearest = distances.argsort()[:_MOST_GAPS]
    reach = distances[nearest[-1]] if len(ends) > _MOST_GAPS else REACH
    return NearbyGaps(*gap_features(plan, ends[nearest], lidar), reach)


def logits_of(elm: Head, outputs: np.ndarray) -> np.ndarray:
    return outputs[:, 0] * elm.sharpness + _PRIOR


def judge(elm: Head, features: np.ndarray, gaps: GapFrames) -> Verdicts:
    """The outputs are a score, each jamb's shift along, then through the gap, and the depth."""
    outputs = elm.outputs(features).astype(float)
    shifts = np.clip(outputs[:, 1:5], -_LARGEST_CORRECTION, _LARGEST_CORRECTION)
    logits = logits_of(elm, outputs)
    shifts[logits < 0] = 0  # it has learnt the shapes of doors only
    half_widths = gaps.width[:, None] * (0.5, -0.5)
    along = half_widths + np.clip(shifts[:, :2], -gaps.width[:, None] / 3, gaps.width[:, None] / 3)
    jambs = gaps.to_plan(along + 1j * shifts[:, 2:])
    return Verdicts(logits, jambs, np.clip(outputs[:, 5], *_DEPTHS))
