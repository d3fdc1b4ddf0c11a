"""The `Reader` of a model without a CNN."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from lidar_scene_elm.doors.candidates import Detections, logits_of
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

# Margins are the logit of corridor less that of room.
_SURE_FROM, _SURE_AT = 2.0, 5.0  # between these margins, either way, the ring takes over
# The scene ELM has learnt from offices, and calls a home's hall a room. So until it is fine-tuned,
# its `room` counts only in a larger building. Most simulated homes are shorter, and offices longer.
_HOME_UP_TO, _OFFICE_FROM = 12.0, 14.0  # metres
_LENGTHS_KEPT = 60  # one for each spot, so about as many metres of driving

_STALE_METRES = 0.4  # from the spot that was judged, since its features are slow to make
_LEAST_METRES, _WIDEST_SPACING = 0.7, 0.45  # its features need a grid of many close scans
_MARGIN = 34  # coarse cells round the local grid, so that the widest features fit


class GapReader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.features: np.ndarray | None = None
        self._map: LocalMap | None = None
        self._spot, self._floor = complex(np.inf), np.empty((1, 0))  # judged last, and its features
        self._lengths: deque[float] = deque(maxlen=_LENGTHS_KEPT)  # a room hides its building

    def detect(self, local_map: LocalMap, lidar: complex) -> Detections:
        assert self._model.door
        self._map, grid = local_map, local_map.grid
        plan = Plan.of(grid.evidence > 0, grid.seen(), grid.origin)
        return judge_gaps(self._model.door, plan, lidar)

    def margin(self, by_the_scene: float, lidar: complex, doors: Sequence[Door]) -> float:
        elm, local_map = self._model.place, self._map
        if not (elm and local_map) or abs(by_the_scene) >= MOST_LEAD:
            return by_the_scene
        if local_map.driven < _LEAST_METRES or local_map.spacing > _WIDEST_SPACING:
            return by_the_scene
        if abs(lidar - self._spot) > _STALE_METRES:
            grid = local_map.grid
            overview = Overview.of(grid.evidence > 0, grid.seen(), grid.origin, _MARGIN)
            overview = with_doors(overview, doors)
            spots = (lidar + metres * local_map.course for metres in (_STALE_METRES / 2, 0.6))
            self._spot = lidar
            spot = next(filter(overview.is_free, spots), lidar)
            self._floor = floor_features(overview, np.array([spot]))
            self._lengths.append(building_length(self._floor))
        self.features = with_leads(self._floor, np.array([by_the_scene]))[0]
        by_the_floor = float(logits_of(elm, self.features))
        sureness = np.interp(abs(by_the_scene), (_SURE_FROM, _SURE_AT), (0, 1))
        # Fine-tuning of format 4 changes only the ELMs' weights. An older one also ended this rule.
        if by_the_scene < 0 and sum("format" not in step for step in self._model.trained_on) <= 1:
            sureness *= np.interp(max(self._lengths), (_HOME_UP_TO, _OFFICE_FROM), (0, 1))
        return by_the_floor + float(sureness) * (by_the_scene - by_the_floor)
