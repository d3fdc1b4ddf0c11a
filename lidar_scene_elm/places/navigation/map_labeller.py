"""What the map says where the robot is, for as long as the scans bear that pose out."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.maps.morphology import widened
from lidar_scene_elm.places.navigation.events import Events
from lidar_scene_elm.places.navigation.whereabouts import Whereabouts
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.ring import points_of
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Sweep

WRONG_POSE = "the scans do not fit the map at the localiser's pose"
_OPEN, _BESIDE, _WALL = range(3)  # cells: open floor, near something, and what nobody moves
_SLACK, _BEYOND = 0.17, 0.45  # metres: of a good pose; by which a beam must pass a wall
# A sound AMCL is often this far off, which sends beams through the walls of a narrow corridor.
_ERRORS = [SE2(0.15 * 1j**side, turn) for side in range(4) for turn in (-0.06, 0.06)]
_REACH, _FEWEST_BEAMS = 6.0, 20  # metres; of every third
_PERIOD = 0.3  # seconds between checks
# Shares of the beams. People, furniture and shut doors only make beams short, which counts little.
_SHORT_WEIGHT, _MISFIT, _FIT = 0.35, 0.25, 0.18
_SECONDS_TO_DOUBT, _SECONDS_TO_BELIEVE = 1.2, 2.5


class MapLabeller:
    def __init__(self, places: Places) -> None:
        self.places, self.where = places, Whereabouts(places)
        self.classes = sorted({place.kind for place in places.by_id.values()} - {UNKNOWN})
        self.onto: SE2 | None = None  # from the poses' frame, while the pose is believed
        self.position: complex | None = None  # of the robot, on the map
        self.is_mislocalised, self.events = False, Events()
        self._claimed: SE2 | None = None
        self._seconds, self._against = math.inf, 0.0  # since a check; that it has said otherwise
        self._doors: dict[int, set[str]] = {}  # by their places
        for door, sides in places.passages:
            for side in sides if door.id in places.door_names else ():
                self._doors.setdefault(side, set()).add(places.door_names[door.id].text)
        free = places.ids > 0 if places.free is None else places.free
        resolution = places.layout.resolution
        self._cells = widened(~free, 2 * round(_SLACK / resolution) + 1).astype(np.uint8)
        solid = ~free & (places.ids == 0)
        if places.walls is not None and places.walls.any():  # beams may pass what is unexplored
            solid &= widened(places.walls, 3)
        self._cells[solid] = _WALL
        self._steps = np.arange(0.25, _REACH, max(resolution, 0.04), dtype=np.float32)

    @property
    def doors_in_sight(self) -> set[str]:
        """The names of those of the robot's place."""
        return self._doors.get(self.where.id, set())

    @property
    def why_not(self) -> str:
        """Empty while the map knows the robot's class."""
        if not self._claimed:
            return "the robot is not localised"
        if self.is_mislocalised:
            return WRONG_POSE
        return "the robot is in no place of the map" if self.where.kind == UNKNOWN else ""

    def continues(self, earlier: MapLabeller) -> None:
        """After an edit of the same map."""
        was, now, self.events = earlier.places, self.places, earlier.events
        if was.layout == now.layout and np.array_equal(was.free, now.free):  # type: ignore[arg-type]
            self.is_mislocalised, self._seconds = earlier.is_mislocalised, earlier._seconds
            self._against, self.where.id = earlier._against, earlier.where.id

    def update(self, sweep: Sweep, localise: Callable[[Odometry], SE2 | None]) -> None:
        """`localise` gives the change from the frame of a robot's pose to the map's."""
        self._claimed = onto = sweep.pose.into(localise) if sweep.pose else None
        self._check(sweep)
        if self._seconds == math.inf and (misfit := self._misfit(sweep)) is not None:
            self._seconds, self.is_mislocalised = 0.0, misfit > _MISFIT
        self.onto = None if self.is_mislocalised else onto
        self.position = self.onto(sweep.pose.robot.pose.xy) if self.onto and sweep.pose else None
        self.where.update(self.position)

    def _check(self, sweep: Sweep) -> None:
        self._seconds += min(sweep.elapsed, 1)
        if not _PERIOD <= self._seconds < math.inf or (misfit := self._misfit(sweep)) is None:
            return
        says_otherwise = misfit < _FIT if self.is_mislocalised else misfit > _MISFIT
        seconds, self._seconds = min(self._seconds, 2 * _PERIOD), 0.0
        self._against = max(self._against + (seconds if says_otherwise else -seconds), 0)
        if self._against > (_SECONDS_TO_BELIEVE if self.is_mislocalised else _SECONDS_TO_DOUBT):
            self.is_mislocalised, self._against = not self.is_mislocalised, 0.0

    def _misfit(self, sweep: Sweep) -> float | None:
        """At the localiser's pose or, if that fits badly, at the best one near it."""
        points = points_of(sweep.ring, sweep.ring < _REACH)[::3]
        if not (self._claimed and sweep.pose) or len(points) < _FEWEST_BEAMS:
            return None
        lidar = self._claimed.compose(sweep.pose.of_the_ring)
        if (misfit := self._misfit_at(lidar, points)) < _FIT:
            return misfit
        return min(misfit, *(self._misfit_at(lidar.compose(each), points) for each in _ERRORS))

    def _misfit_at(self, lidar: SE2, points: np.ndarray) -> float:
        """The share of the beams that pass through walls, or end on open floor."""
        layout, ranges = self.places.layout, np.abs(points)
        ends = layout.sample(self._cells, lidar(points), _WALL)
        along = layout.sample(self._cells, lidar(np.outer(points / ranges, self._steps)))
        passes = ((along == _WALL) & (self._steps < ranges[:, None] - _BEYOND)).any(axis=1)
        return float(np.mean(np.where(passes, 1, np.where(ends == _OPEN, _SHORT_WEIGHT, 0))))
