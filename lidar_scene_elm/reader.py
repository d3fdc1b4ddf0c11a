"""Reading the local grid: the CNN's output, and what the door ELM and the place ELM make of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from lidar_scene_elm.doors.candidates import REACH, Detections, candidates_of, logits_of
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.learn.cnn import FeatureMap
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.local_map.local_map import LocalMap

_SCENE_WEIGHT = 0.5  # of the scene ELM's margin in the label, beside 1 for the place ELM's
_WINDOWS, _DECAY = 4, 0.7  # that vote on a spot; the weight of each beside the next newer one


class Reader(Protocol):
    """A margin is the logit of corridor less that of room. A reset needs a new reader."""

    features: np.ndarray | None
    """What the place ELM read for the last margin, which training learns from."""

    def detect(self, local_map: LocalMap, lidar: complex) -> Detections:
        """Read the grid anew, and judge the doors round the lidar."""

    def margin(self, by_the_scene: float, lidar: complex, doors: Sequence[Door]) -> float:
        """By both ELMs, given the scene ELM's."""


class CNNReader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._outputs: deque[FeatureMap] = deque(maxlen=_WINDOWS)  # the newest first
        self.features: np.ndarray | None = None

    def detect(self, local_map: LocalMap, lidar: complex) -> Detections:
        assert self._model.cnn
        assert self._model.door
        self._outputs.appendleft(self._model.cnn.infer(local_map.window(lidar)))
        found = candidates_of(self._outputs[0])
        near = found.at(np.abs(found.middles - lidar) < REACH)
        return Detections(near, logits_of(self._model.door, near.features), REACH)

    def margin(self, by_the_scene: float, lidar: complex, doors: Sequence[Door]) -> float:
        rows = [each.features(*cell) for each in self._outputs if (cell := each.cell_of(lidar))]
        if not (rows and self._model.place):
            return by_the_scene
        self.features, weights = rows[0], _DECAY ** np.arange(len(rows))
        by_the_grid = logits_of(self._model.place, np.array(rows)) @ weights / weights.sum()
        return _SCENE_WEIGHT * by_the_scene + float(by_the_grid)
