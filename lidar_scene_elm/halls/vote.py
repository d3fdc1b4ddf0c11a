"""The place ELM's vote on room or corridor, and how it joins the scene ELM's."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.halls.features import (
    MOST_LEAD,
    building_length,
    floor_features,
    with_doors,
    with_leads,
)
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.local_map.overview import Overview

# Leads are the logit of corridor less that of room.
_SURE_FROM, _SURE_AT = 2.0, 5.0  # between these leads, either way, the ring takes over
# The ring has learnt from offices, and is sure that a home's hall is a room. So until it is taught,
# its `room` counts only in a larger building. Most simulated homes are shorter, and offices longer.
_HOME_UP_TO, _OFFICE_FROM = 12.0, 14.0  # metres
_LENGTHS_KEPT = 60  # one for each spot, so about as many metres of driving
_LEADS = np.linspace(-MOST_LEAD, MOST_LEAD, 17)

# The spot that is judged lies ahead, so that the vote is fresh for the metre round it.
_AHEAD = (0.45, 0.25, 0.0)  # metres; the first that is free floor
_THROUGH_A_DOOR = (1.1, 0.85, 0.6)  # likewise, from the doorway's edge
_STALE_METRES, _STALE_SECONDS = 0.55, 10.0  # from the spot; for a robot that stands


def joined(model: Model, rows: np.ndarray, leads: np.ndarray, length: float) -> np.ndarray:
    """The leads by both ELMs, of spots with these floor features and these leads by the ring.

    `length` is the building's, in metres.
    """
    if not (elm := model.place):
        return leads
    by_the_floor = elm.outputs(with_leads(rows, leads))[:, 0] * elm.sharpness
    sureness = np.interp(np.abs(leads), (_SURE_FROM, _SURE_AT), (0, 1))
    if len(model.trained_on) <= 1:
        sureness[leads < 0] *= np.interp(length, (_HOME_UP_TO, _OFFICE_FROM), (0, 1))
    return np.asarray(by_the_floor + sureness * (leads - by_the_floor))


class PlaceVote:
    """Along a drive. It asks the ELM about every lead at once, so a label only looks one up."""

    def __init__(self, model: Model, local_map: LocalMap) -> None:
        self._model, self._map = model, local_map
        known = ROOM in model.classes and CORRIDOR in model.classes
        self._classes = [model.classes.index(name) for name in (ROOM, CORRIDOR)] if known else []
        self.features: np.ndarray | None = None  # of the spot that was judged last
        self._curve: list[float] = []
        self._lengths: deque[float] = deque(maxlen=_LENGTHS_KEPT)  # a room hides its building
        self._spot, self._reach, self._seconds, self._in_a_doorway = 0j, 0.0, 0.0, False

    def forget(self) -> None:
        self.features, self._curve = None, []

    def lead_of(self, logits: Sequence[float]) -> float:
        return logits[self._classes[1]] - logits[self._classes[0]]

    def join(self, logits: list[float]) -> list[float]:
        """The higher of the two logits stays, so that other classes neither gain nor lose."""
        if not self._curve or abs(lead := self.lead_of(logits)) >= MOST_LEAD:
            return logits
        below, share = divmod((lead + MOST_LEAD) / (_LEADS[1] - _LEADS[0]), 1)
        low, high = self._curve[int(below) : int(below) + 2]
        lead, (room, corridor) = float(low + share * (high - low)), self._classes
        both, top = list(logits), max(logits[room], logits[corridor])
        both[room], both[corridor] = top - max(lead, 0), top + min(lead, 0)
        return both

    def judge(self, elapsed: float, in_a_doorway: bool, doors: Sequence[Door]) -> None:
        """Read the floor, if that is due."""
        if not (self._model.place and self._classes and (motion := self._map.motion)):
            return
        enters, self._in_a_doorway = in_a_doorway and not self._in_a_doorway, in_a_doorway
        lidar, self._seconds = motion.pose.position, self._seconds + elapsed
        is_fresh = abs(lidar - self._spot) < self._reach and self._seconds < _STALE_SECONDS
        if self._curve and is_fresh and not enters:
            return
        overview = with_doors(self._map.floor.overview(), doors)
        self._spot = _spot_ahead(overview, lidar, motion.course, doors if enters else ())
        self._reach, self._seconds = max(_STALE_METRES, abs(self._spot - lidar) + 0.1), 0.0
        self.features = floor_features(overview, np.array([self._spot]))
        self._lengths.append(building_length(self.features))
        rows = self.features.repeat(len(_LEADS), 0)
        self._curve = joined(self._model, rows, _LEADS, max(self._lengths)).tolist()


def _spot_ahead(
    overview: Overview, lidar: complex, course: complex, doors: Sequence[Door]
) -> complex:
    spots = [lidar + metres * course for metres in _AHEAD]
    if door := min(doors, key=lambda each: abs(each.position - lidar), default=None):
        way = door.through * math.copysign(1, (course / door.through).real)
        spots = [lidar + metres * way for metres in _THROUGH_A_DOOR] + spots
    return next(filter(overview.is_free, spots), lidar)
