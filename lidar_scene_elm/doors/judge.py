"""The door ELM's answers about gaps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.doors.features import GapFrames
from lidar_scene_elm.learn.model import Head

_PRIOR = 1.0  # the simulator sets more furniture like jambs than buildings do
_LARGEST_CORRECTION, _DEPTHS = 0.6, (0.05, 1.3)  # metres


class Verdicts(NamedTuple):
    logits: np.ndarray  # [N], above 0 for a door
    jambs: np.ndarray  # [N, 2], in the middle of the wall's depth
    depths: np.ndarray  # [N]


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
