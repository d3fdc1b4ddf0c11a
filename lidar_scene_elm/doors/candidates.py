"""The spots that the CNN takes for the middle of a door, and the door ELM's detections on them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.learn import cnn
from lidar_scene_elm.learn.cnn import FeatureMap
from lidar_scene_elm.learn.model import Head

REACH = 2.8
"""Metres round the lidar in which doors are judged."""

_LOWEST = -4.0  # the logit of a peak; so low that fine-tuning can still make a door of it
_MOST = 16  # peaks of one inference, the highest
_WIDTHS, _DEPTHS, _FARTHEST_MIDDLE = (0.5, 2.1), (0.05, 1.3), 0.3  # metres


class Candidates(NamedTuple):
    features: np.ndarray  # [N, features], which the door ELM reads
    jambs: np.ndarray  # [N, 2], in the middle of the wall's depth
    depths: np.ndarray  # [N]

    @property
    def middles(self) -> np.ndarray:
        return np.asarray((self.jambs[:, 0] + self.jambs[:, 1]) / 2)

    def at(self, chosen: np.ndarray) -> Candidates:
        return Candidates(*(each[chosen] for each in self))


class Detections(NamedTuple):
    candidates: Candidates
    logits: np.ndarray  # [N], above 0 for a door
    reach: float  # metres from the lidar within which no candidate was left out


def candidates_of(feature_map: FeatureMap) -> Candidates:
    heat = feature_map.last[..., cnn.DOOR_MIDDLE]
    highest = np.maximum(np.maximum(heat[:-2], heat[2:]), heat[1:-1])
    highest = np.maximum(np.maximum(highest[:, :-2], highest[:, 2:]), highest[:, 1:-1])
    rows, columns = (heat[1:-1, 1:-1] >= np.maximum(highest, _LOWEST)).nonzero()
    best = np.argsort(-highest[rows, columns], kind="stable")[:_MOST]
    cells = rows[best] + 1, columns[best] + 1
    last = feature_map.last[cells].astype(float)
    offsets = np.clip(last[:, cnn.OFFSET], -_FARTHEST_MIDDLE, _FARTHEST_MIDDLE) @ (1, 1j)
    # A threshold has no front, so the CNN gives twice its angle.
    along = np.exp(0.5j * np.angle(last[:, cnn.DIRECTION] @ (1, 1j)))
    halves = along * np.clip(last[:, cnn.WIDTH], *_WIDTHS) / 2
    jambs = (cnn.CENTRES[cells] + offsets)[:, None] + halves[:, None] * (1, -1)
    depths = np.clip(last[:, cnn.DEPTH], *_DEPTHS)
    return Candidates(feature_map.features(*cells), feature_map.pose(jambs), depths)


def logits_of(elm: Head, features: np.ndarray) -> np.ndarray:
    """Of a door ELM or a place ELM."""
    return np.asarray(elm.outputs(features)[..., 0] * elm.inverse_temperature)
