"""Every door that the robot knows, tracked or on its map, with its state and its name."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.doors import leaf
from lidar_scene_elm.doors.door import SAME_DIRECTION, SAME_DOOR, Door
from lidar_scene_elm.doors.tracks import Tracks
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.sweep import Pose, Sweep

OPEN, SHUT = "open", "shut"
_PERIOD = 0.18  # seconds between looks at the leaves
_LOOKS_TO_CHANGE = 2  # in a row, so that one odd scan changes nothing
_SWINGING_LOOKS = 15  # in which a leaf swings from open to shut
_LOCALISER_SLACK = 0.12  # metres by which a map's door may be off


class KnownDoor(NamedTuple):
    door: Door
    shut: bool = False
    name: str = ""  # on the map

    @property
    def state(self) -> str:
        return SHUT if self.shut else OPEN


@dataclass
class _State:
    shut: bool | None = None  # until it has been seen
    against: int = 0  # looks in a row that said otherwise

    def hear(self, shut: bool | None) -> bool:
        """True if it changes."""
        self.against = self.against + 1 if shut not in (None, self.shut) else 0
        if changes := self.against >= _LOOKS_TO_CHANGE:
            self.shut, self.against = shut, 0
        return changes


class DoorRegister:
    """A door of the map keeps its id and its state for good, whether it is tracked or not."""

    def __init__(self, tracks: Tracks, local_map: LocalMap) -> None:
        self._tracks, self._map = tracks, local_map
        self.localise: Callable[[Odometry], Rigid | None] = lambda _: None
        """Takes the robot's pose, and gives the change from that pose's frame to the map's."""
        self._to_the_map: Rigid | None = None
        self._states: dict[int | str, _State] = {}  # by a track's id, or by a name
        self._ids: dict[str, int] = {}
        self._names: dict[int, str] = {}  # of the tracks that lie on the map's doors
        self._leaves: list[Door] = []  # doubtful gaps that the last look found shut
        self._seen_open: deque[list[Door]] = deque(maxlen=_SWINGING_LOOKS)
        self._seconds = 0.0
        self._looked_at: set[int] = set()
        self._mapped: dict[str, Door] = {}
        self.use_map({})

    def use_map(self, doors: Mapping[str, Door]) -> None:
        """By name, in the map's frame."""
        now = {door.id: name for name, door in doors.items()}  # a renamed door stays the same door
        new = {old: now[door.id] for old, door in self._mapped.items() if door.id in now}
        self._ids = {new[old]: number for old, number in self._ids.items() if old in new}
        self._names = {number: new[old] for number, old in self._names.items() if old in new}
        self._states = {
            new.get(key, key) if isinstance(key, str) else key: state
            for key, state in self._states.items()
        }
        self._mapped = dict(doors)
        self._middles = np.array([door.position for door in doors.values()], complex)

    def known(self) -> list[KnownDoor]:
        """In the poses' frame."""
        found = {}
        for door in self._tracks.doors:
            key = self._names.get(door.id, door.id)
            found[key] = self._known(key, door)
        for name in self._ids.keys() & self._mapped.keys() - found.keys():
            if self._to_the_map:
                door = self._mapped[name].moved(self._to_the_map.inverse())
                found[name] = self._known(name, door)
        return sorted(found.values(), key=lambda each: each.door.id)

    def follow(self, sweep: Sweep) -> None:
        self._seconds += sweep.elapsed
        motion = self._map.motion
        # A new door is looked at at once, or it would go out beside the map's, without its name.
        is_new = self._mapped and any(door.id not in self._looked_at for door in self._tracks.doors)
        if (self._seconds < _PERIOD and not is_new) or not (sweep.pose and motion) or motion.stuck:
            return
        self._seconds, tracks = 0.0, self._tracks
        self._to_the_map = self.localise(sweep.pose.robot)
        for key, door, slack in self._within_reach(sweep.pose.position, motion.driven):
            state = self._states.setdefault(key, _State(None if isinstance(key, str) else False))
            was_shut, seems_shut = state.shut, leaf.is_shut(door, sweep.ring, sweep.pose, slack)
            if state.hear(seems_shut) and was_shut:
                self._map.grid.reopen(door.jambs, door.depth)
            if seems_shut and was_shut:
                tracks.still_there(door, motion.driven)
            if isinstance(key, str) and state.shut is not None and key not in self._ids:
                self._ids[key] = tracks.new_id()
        self._watch_the_doubtful(sweep.ring, sweep.pose, motion.driven)
        self._looked_at = alive = {door.id for door in tracks.doors}
        self._names = {number: name for number, name in self._names.items() if number in alive}
        self._states = {k: s for k, s in self._states.items() if k in alive or k in self._mapped}
        tracks.shut = {number for number in alive if self._is_shut(self._names.get(number, number))}

    def _watch_the_doubtful(self, ring: np.ndarray, pose: Pose, driven: float) -> None:
        """A gap that was open and gets a leaf, in two looks in a row, is a door."""
        before, doubtful = self._leaves, self._tracks.doubtful
        verdicts = [(door, leaf.is_shut(door, ring, pose)) for door in doubtful]
        self._leaves = [door for door, shut in verdicts if shut]
        self._seen_open.append([door for door, shut in verdicts if shut is False])
        for door in self._leaves:
            was_open = any(_is_same(door, other) for look in self._seen_open for other in look)
            if was_open and any(_is_same(door, other) for other in before):
                self._states[self._tracks.confirm(door, driven)] = _State(True)

    def _known(self, key: int | str, door: Door) -> KnownDoor:
        if isinstance(key, int):
            return KnownDoor(door, self._is_shut(key))
        return KnownDoor(door._replace(id=self._ids[key]), self._is_shut(key), key)

    def _is_shut(self, key: int | str) -> bool:
        return key in self._states and bool(self._states[key].shut)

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
            key = self._names.get(door.id, door.id)
            best[key] = min(best.get(key, (door, drift)), (door, drift), key=lambda each: each[1])
        return ((key, *each) for key, each in best.items())

    def _name(self, number: int, name: str) -> None:
        self._names[number] = name
        if name not in self._ids:
            self._ids[name], self._states[name] = number, self._states.pop(number, _State(False))

    def _on_the_map(self, lidar: complex) -> Iterator[tuple[str, Door]]:
        if self._to_the_map and self._mapped:
            names, back = list(self._mapped), self._to_the_map.inverse()
            for number in np.flatnonzero(
                np.abs(self._middles - self._to_the_map(lidar)) < leaf.REACH
            ):
                yield names[number], self._mapped[names[number]].moved(back)


def _is_same(door: Door, other: Door) -> bool:
    alike = abs((door.through / other.through).real) > SAME_DIRECTION
    return alike and abs(door.position - other.position) < SAME_DOOR
