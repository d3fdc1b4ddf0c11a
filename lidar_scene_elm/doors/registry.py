"""Every door that the robot knows, tracked or on its map, with its state and its name."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.doors import leaf
from lidar_scene_elm.doors.door import SAME_DIRECTION, SAME_DOOR, Door
from lidar_scene_elm.doors.leaf import OPEN, SHUT
from lidar_scene_elm.doors.tracks import Tracks
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Pose, Sweep

_PERIOD = 0.18  # seconds between looks at the leaves
_CHECKS_TO_CHANGE = 2  # in a row, so that one odd scan changes nothing
_CHECKS_TO_UNKNOWN = 8  # in a row in which something like a wall blocks it
_SLOW_STEP = 0.05  # metres between checks; a faster robot gets new gaps before one could shut
_STATE_TIMEOUT = 20.0  # seconds for which a state holds without a look
_LOCALISER_SLACK = 0.12  # metres by which a map's door may be off


class KnownDoor(NamedTuple):
    door: Door
    shut: bool = False
    name: str = ""  # on the map
    is_sure: bool = True  # that it is open, if it is not shut

    @property
    def state(self) -> str:
        return SHUT if self.shut else OPEN if self.is_sure else UNKNOWN


@dataclass
class _State:
    """A door's state, debounced."""

    last: str = UNKNOWN
    seen_at: float = -math.inf
    candidate: str | None = None  # what the last checks said
    streak: int = 0  # how many of them, in a row

    def observe(self, state: str | None, now: float) -> None:
        self.streak = self.streak + 1 if state == self.candidate else 1
        self.candidate = state
        needed = _CHECKS_TO_UNKNOWN if state == UNKNOWN else _CHECKS_TO_CHANGE
        if state and (state == self.last or self.streak >= needed):
            self.last, self.seen_at = state, now


class DoorRegistry:
    """A door of the map keeps its id for good, whether it is tracked or not."""

    def __init__(self, tracks: Tracks, local_map: LocalMap) -> None:
        self._tracks, self._map = tracks, local_map
        self.onto_the_map: SE2 | None = None  # from the poses' frame, while that is believed
        self.map_decides = False  # then its doors are the only ones
        self._states: dict[int | str, _State] = {}  # by a track's id, or by a name
        self._ids: dict[str, int] = {}
        self._names: dict[int, str] = {}  # of the tracks that lie on the map's doors
        self._gaps: dict[Door, _State] = {}  # of the unconfirmed doors
        self._seconds = self._now = 0.0  # since the last check, and since the start
        self._driven = 0.0  # metres, at the last check
        self._looked_at: set[int] = set()
        self._mapped: dict[str, Door] = {}
        self.use_map({})

    def use_map(self, doors: Mapping[str, Door]) -> None:
        """By name, in the map's frame."""
        now = {door.id: name for name, door in doors.items()}  # a renamed door stays the same door
        new = {old: now[door.id] for old, door in self._mapped.items() if door.id in now}
        new = {old: name for old, name in new.items() if _is_same(self._mapped[old], doors[name])}
        self._ids = {new[old]: number for old, number in self._ids.items() if old in new}
        self._names = {number: new[old] for number, old in self._names.items() if old in new}
        self._states = {
            new[key] if isinstance(key, str) else key: state
            for key, state in self._states.items()
            if key in new or isinstance(key, int)
        }
        self._mapped = dict(doors)
        self._middles = np.array([door.position for door in doors.values()], complex)

    def known(self) -> list[KnownDoor]:
        """In the poses' frame."""
        found, back = {}, self.onto_the_map and self.onto_the_map.inverse()
        for door in () if self.map_decides else self._tracks.doors:
            known = self._known(key := self._key(door.id), door)
            found[key if back else door.id] = known if back else known._replace(door=door, name="")
        for name in self._ids.keys() - found.keys():
            if back:
                found[name] = self._known(name, self._mapped[name].moved(back))
        return sorted(found.values(), key=lambda each: each.door.id)

    def states(self) -> dict[str, str]:
        """Of the map's doors that are listed."""
        return {name: self._known(name, self._mapped[name]).state for name in self._ids}

    def distance(self, lidar: complex, in_sight: Collection[str]) -> float:
        """Metres from the lidar to the door that the robot is heading for, open or shut.

        `in_sight` are the names of the map's doors that no wall hides.
        """
        likely = (door for door in self._tracks.unconfirmed if door.confidence > 0.5)
        doors = [] if self.map_decides else [*self._tracks.near, *likely]
        course = self._map.course
        for name, door in self._on_the_map(lidar) if in_sight else ():
            if name in in_sight and (self.map_decides or name in self._ids):
                doors.append(door)
        return min((door.distance_ahead(lidar, course) for door in doors), default=math.inf)

    def update(self, sweep: Sweep) -> None:
        self._seconds += sweep.elapsed
        self._now += min(sweep.elapsed, 2 * _STATE_TIMEOUT)
        driven, tracks = self._map.driven, self._tracks
        # A new door is looked at at once, or it would go out beside the map's, without its name.
        is_new = self._mapped and any(door.id not in self._looked_at for door in tracks.doors)
        if (self._seconds < _PERIOD and not is_new) or not sweep.pose:
            return
        self._seconds = 0.0
        for key, door, slack in self._within_reach(sweep.pose.position, driven):
            state = self._states.setdefault(key, self._state(key))
            was, seems = state.last, leaf.state_of(door, sweep.ring, sweep.pose, slack)
            state.observe(seems, self._now)
            if state.last == OPEN != was:
                self._map.grid.reopen(door.jambs, door.depth)
            if seems == was == SHUT:
                tracks.still_there(door, driven)
            is_listed = self.map_decides or state.last != UNKNOWN
            if isinstance(key, str) and is_listed and key not in self._ids:
                self._ids[key] = tracks.new_id()
        if driven - self._driven < _SLOW_STEP:
            self._watch_the_gaps(sweep.ring, sweep.pose)
        self._driven = driven
        self._looked_at = alive = {door.id for door in tracks.doors}
        self._names = {number: name for number, name in self._names.items() if number in alive}
        self._states = {k: s for k, s in self._states.items() if k in alive or k in self._mapped}
        tracks.shut = {n for n in alive if self._state(self._key(n)).last == SHUT}

    def _watch_the_gaps(self, ring: np.ndarray, pose: Pose) -> None:
        """One that was open and gets a leaf is a door."""
        self._gaps = {gap: self._gaps.get(gap) or _State() for gap in self._tracks.unconfirmed}
        for gap, state in self._gaps.items():
            was = state.last
            state.observe(leaf.state_of(gap, ring, pose), self._now)
            if (was, state.last) == (OPEN, SHUT):
                self._states[self._tracks.confirm(gap, self._map.driven)] = state
                return

    def _key(self, number: int) -> int | str:
        """A track on a door of the map shares that one's state, also while the pose is lost."""
        return self._names.get(number, number)

    def _known(self, key: int | str, door: Door) -> KnownDoor:
        state = self._state(key)
        now = state.last if self._now - state.seen_at < _STATE_TIMEOUT else UNKNOWN
        if isinstance(key, int):
            return KnownDoor(door, now == SHUT, "", now != UNKNOWN)
        return KnownDoor(door._replace(id=self._ids[key]), now == SHUT, key, now != UNKNOWN)

    def _state(self, key: int | str) -> _State:
        """A track begins as a gap that was seen."""
        return self._states.get(key) or (
            _State() if isinstance(key, str) else _State(OPEN, self._now)
        )

    def _within_reach(
        self, lidar: complex, driven: float
    ) -> Iterator[tuple[int | str, Door, float]]:
        """Each door as it is best known, and by how much that may be off."""
        tracked = self._tracks.around(lidar, leaf.REACH, driven)
        mapped = dict(self._on_the_map(lidar))
        for door, _ in tracked:
            for name in (name for name, other in mapped.items() if _is_same(door, other)):
                self._name(door.id, name)
        best: dict[int | str, tuple[Door, float]] = {
            name: (door, _LOCALISER_SLACK) for name, door in mapped.items()
        }
        for door, drift in tracked:
            key = self._key(door.id)
            best[key] = min(best.get(key, (door, drift)), (door, drift), key=lambda each: each[1])
        return ((key, *each) for key, each in best.items())

    def _name(self, number: int, name: str) -> None:
        self._names[number] = name
        if name not in self._ids and number in self._ids.values():  # the localiser has moved it
            self._ids[name] = self._tracks.new_id()
        elif name not in self._ids:
            self._ids[name], self._states[name] = number, self._state(number)

    def _on_the_map(self, lidar: complex) -> Iterator[tuple[str, Door]]:
        if (onto := self.onto_the_map) and self._mapped:
            names, back = list(self._mapped), onto.inverse()
            for number in np.flatnonzero(np.abs(self._middles - onto(lidar)) < leaf.REACH):
                yield names[number], self._mapped[names[number]].moved(back)


def _is_same(door: Door, other: Door) -> bool:
    alike = abs((door.through / other.through).real) > SAME_DIRECTION
    return alike and abs(door.position - other.position) < SAME_DOOR
