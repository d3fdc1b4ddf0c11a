"""Along a drive: the filters' looks at the local grid, and the two ELMs' answers about them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from lidar_scene_elm.doors.candidates import REACH, Verdicts, candidates_of, logits_of
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.tracking import DoorFinder
from lidar_scene_elm.learn.filters import Look
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.local_map.local_map import LocalMap

_SCENE_WEIGHT = 0.75  # of the scene ELM's lead in the label, beside 1 for the place ELM's
_TOWARDS_ROOM = 0.2  # both learn from balanced classes, and rooms are the commoner


class Reader(DoorFinder, Protocol):
    """What a model makes of the local grid. A lead is the logit of corridor less that of room."""

    def vote(self, elapsed: float, in_a_doorway: bool, doors: Sequence[Door]) -> None:
        """Ask the place ELM where the lidar is, if that is due."""

    def join(self, lead: float) -> float:
        """The lead by both ELMs, given the scene ELM's."""

    def row(self, lead: float) -> np.ndarray | None:
        """What the place ELM has read for that."""

    def forget(self) -> None:
        """The vote holds no longer."""


class FilterReader:
    look_metres = 0.42

    def __init__(self, model: Model, local_map: LocalMap) -> None:
        self._model, self._map = model, local_map
        self._look: Look | None = None
        self._cell: tuple[int, int] | None = None
        self._row: np.ndarray | None = None  # the features of that cell
        self._lead = 0.0

    def look(self, lidar: complex) -> Verdicts:
        filters, elm = self._model.filters, self._model.door
        assert filters
        assert elm
        self._look = filters.look(self._map.keyframes.window(lidar))
        self._cell, candidates = None, candidates_of(self._look)
        self.vote()
        near = candidates.at(np.abs(candidates.middles - lidar) < REACH)
        return Verdicts(near, logits_of(elm, near.features), REACH)

    def vote(
        self, elapsed: float = 0, in_a_doorway: bool = False, doors: Sequence[Door] = ()
    ) -> None:
        if not (self._look and (elm := self._model.place) and (motion := self._map.motion)):
            return
        if (cell := self._look.cell_of(motion.pose.position)) and cell != self._cell:
            self._cell, self._row = cell, self._look.features(*cell)
            self._lead = float(logits_of(elm, self._row))

    def join(self, lead: float) -> float:
        return lead if self._row is None else _SCENE_WEIGHT * lead + self._lead - _TOWARDS_ROOM

    def row(self, lead: float) -> np.ndarray | None:
        return self._row

    def forget(self) -> None:
        self._look = self._cell = self._row = None
