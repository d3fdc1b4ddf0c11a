"""What a report draws under and beside a drive: the walls seen, the doors, the lidar's health."""

from __future__ import annotations

from collections import Counter

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.scan.ring import points_of
from lidar_scene_elm.scoring.door_log import DoorLog

_REACH, _MOST_KEYFRAMES = 5.0, 3000  # metres of wall drawn; bounds the memory


class DriveLog:
    """Numbers count the scans of a track. A long drive keeps its keyframes further apart."""

    def __init__(self) -> None:
        self.keyframes: list[tuple[int, np.ndarray]] = []  # wall points in the poses' frame
        self.doors: list[tuple[int, Door]] = []  # as they were at each keyframe, if near
        self.log = DoorLog()
        self.visits: list[tuple[float, str]] = []  # when each began, and the place's name
        self.views: Counter[str] = Counter()
        self.sources: Counter[str] = Counter()  # of the label doorway
        self.motions: Counter[str] = Counter()  # the sources of the poses
        self.warnings: dict[str, None] = {}  # in the order in which they arose
        self.problems: Counter[str] = Counter()
        self.valid_shares = 0.0
        self.facts: dict[str, str] = {}
        self._spacing, self._last = 0.25, (complex(np.inf), 0.0)

    def add(self, number: int, time: float, result: Result, pipeline: Pipeline) -> None:
        sweep, doors = result.observation.sweep, pipeline.known_doors
        self.log.add(time, doors, pipeline.tracks.withdrawn)
        if any(event["event"] == "entered" for event in result.events):
            self.visits.append((time, result.place))
        elif self.visits and result.place != UNKNOWN:  # the name follows the class
            self.visits[-1] = self.visits[-1][0], result.place
        self.views[result.observation.view.value] += 1
        self.sources[result.doorway_source.value] += 1
        self.motions[result.motion_from] += 1
        self.warnings |= dict.fromkeys(result.warnings)
        self.valid_shares += sweep.valid_share
        if sweep.problem and (sweep.problem in self.problems or len(self.problems) < 5):
            self.problems[sweep.problem] += 1
        if not (pose := sweep.pose):
            return
        moved, turned = abs(pose.position - self._last[0]), abs(pose.heading - self._last[1])
        if moved + turned / 2 < self._spacing:
            return
        self._last, ring = (pose.position, pose.heading), sweep.ring
        points = pose.of_the_ring(points_of(ring, ring < _REACH))
        self.keyframes.append((number, points.astype(np.complex64)))
        self.doors += [
            (number, k.door) for k in doors if abs(k.door.position - pose.position) < _REACH
        ]
        if len(self.keyframes) > _MOST_KEYFRAMES:
            self.keyframes, self._spacing = self.keyframes[::2], 2 * self._spacing
            kept = {number for number, _ in self.keyframes}
            self.doors = [each for each in self.doors if each[0] in kept]
