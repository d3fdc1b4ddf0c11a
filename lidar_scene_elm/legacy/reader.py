"""The `Reader` of a model without filters."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from lidar_scene_elm.doors.candidates import Verdicts, logits_of
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.legacy.floor_features import (
    MOST_LEAD,
    building_length,
    floor_features,
    with_doors,
    with_leads,
)
from lidar_scene_elm.legacy.gaps import judge_gaps
from lidar_scene_elm.legacy.plan import Overview, Plan
from lidar_scene_elm.local_map.local_map import LocalMap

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
_MARGIN = 34  # coarse cells round the local grid, so that the widest features fit


class GapReader:
    """It asks the place ELM about every lead at once, so a label only looks one up."""

    look_metres = 0.29

    def __init__(self, model: Model, local_map: LocalMap) -> None:
        self._model, self._map = model, local_map
        self._features: np.ndarray | None = None  # of the spot that was judged last
        self._curve = _LEADS
        self._lengths: deque[float] = deque(maxlen=_LENGTHS_KEPT)  # a room hides its building
        self._spot, self._reach, self._seconds, self._in_a_doorway = 0j, 0.0, 0.0, False

    def look(self, lidar: complex) -> Verdicts:
        grid, onto = self._map.keyframes.grid, self._map.keyframes.onto_the_grid
        assert self._model.door
        plan = Plan.of(grid.evidence > 0, grid.seen(), grid.origin)
        gaps, logits, reach = judge_gaps(self._model.door, plan, onto(lidar))
        return Verdicts(gaps._replace(jambs=onto.inverse()(gaps.jambs)), logits, reach)

    def vote(self, elapsed: float, in_a_doorway: bool, doors: Sequence[Door]) -> None:
        if not ((elm := self._model.place) and (motion := self._map.motion)):
            return
        enters, self._in_a_doorway = in_a_doorway and not self._in_a_doorway, in_a_doorway
        grid, onto = self._map.keyframes.grid, self._map.keyframes.onto_the_grid
        lidar, self._seconds = onto(motion.pose.position), self._seconds + elapsed
        is_fresh = abs(lidar - self._spot) < self._reach and self._seconds < _STALE_SECONDS
        if self._features is not None and is_fresh and not enters:
            return
        doors, course = [door.moved(onto) for door in doors], onto(motion.course) - onto.shift
        overview = with_doors(
            Overview.of(grid.evidence > 0, grid.seen(), grid.origin, _MARGIN), doors
        )
        self._spot = _spot_ahead(overview, lidar, course, doors if enters else ())
        self._reach, self._seconds = max(_STALE_METRES, abs(self._spot - lidar) + 0.1), 0.0
        self._features = floor_features(overview, np.array([self._spot]))
        self._lengths.append(building_length(self._features))
        by_the_floor = logits_of(elm, with_leads(self._features.repeat(len(_LEADS), 0), _LEADS))
        sureness = np.interp(np.abs(_LEADS), (_SURE_FROM, _SURE_AT), (0, 1))
        # A lesson of format 4 changes only the ELMs' weights. An older one also ended this rule.
        if sum("format" not in step for step in self._model.trained_on) <= 1:
            length = max(self._lengths)
            sureness[_LEADS < 0] *= np.interp(length, (_HOME_UP_TO, _OFFICE_FROM), (0, 1))
        self._curve = by_the_floor + sureness * (_LEADS - by_the_floor)

    def join(self, lead: float) -> float:
        if self._features is None or abs(lead) >= MOST_LEAD:
            return lead
        return float(np.interp(lead, _LEADS, self._curve))

    def row(self, lead: float) -> np.ndarray | None:
        return None if self._features is None else with_leads(self._features, np.array([lead]))[0]

    def forget(self) -> None:
        self._features = None


def _spot_ahead(
    overview: Overview, lidar: complex, course: complex, doors: Sequence[Door]
) -> complex:
    spots = [lidar + metres * course for metres in _AHEAD]
    if door := min(doors, key=lambda each: abs(each.position - lidar), default=None):
        way = door.through * math.copysign(1, (course / door.through).real)
        spots = [lidar + metres * way for metres in _THROUGH_A_DOOR] + spots
    return next(filter(overview.is_free, spots), lidar)
