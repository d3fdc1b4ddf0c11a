"""Which place a robot is in. The node and the offline commands share this."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.places.places import AROUND, Places

_STICKY, _NEAR = 0.2, 0.6  # metres
_SEARCH = _NEAR * AROUND
_AT_HAND = np.abs(_SEARCH) < _STICKY + 0.01


class Whereabouts:
    """A name holds until the robot is well out of its place, so it never flickers at a threshold.

    On furniture, or in a wall where localisation is a little off, the nearest place counts.
    """

    def __init__(self, places: Places) -> None:
        self.name = self.kind = UNKNOWN
        self.id = 0  # of the place; 0 for none
        self._index(places)

    def use(self, places: Places) -> None:
        """Those of an updated map, whose ids mean the same places."""
        if places is not self.places:
            self._index(places)

    def _index(self, places: Places) -> None:
        self.places = places
        self._middles = np.array([door.position for door in places.doors], complex)
        self._reaches = np.array([door.width + door.band for door in places.doors])

    def update(self, position: complex | None) -> None:
        places, self.name, self.kind = self.places, UNKNOWN, UNKNOWN
        ids = None if position is None else places.layout.sample(places.ids, position + _SEARCH)
        if ids is None or not ids.any():
            self.id = 0
            return
        nearest = int(ids[(ids > 0).argmax()])
        if not (self.id and self.id in ids[_AT_HAND]):
            self.id = nearest
        self.name, self.kind = places.by_id[self.id].name, places.by_id[nearest].kind
        for number in np.flatnonzero(np.abs(self._middles - position) < self._reaches):
            door, sides = places.passages[number]
            if nearest in sides and door.in_doorway(door.offset(position)):
                self.kind = DOORWAY
