"""The per-scan object, which the live node and the offline commands share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lidar_scene_elm.base.settings import setting
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.pace import Pace, Reading
from lidar_scene_elm.doors.tracker import DoorTracker, DoorwaySource
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import door_elm_of, load_model
from lidar_scene_elm.learn.scan_converter import ScanConverter
from lidar_scene_elm.learn.smoothing import Decision, Smoother, SmoothingSettings
from lidar_scene_elm.scan.inputs import inputs_of
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.observer import Observation, Observer, View
from lidar_scene_elm.scan.sweep import Sweep


@dataclass(frozen=True)
class LidarSettings(MountSettings):
    converter_path: str = setting(
        "", "A converter that makes this lidar's scans look like those of the model's lidar."
    )

    blind_bearings: str = setting(
        "auto",
        "Where the lidar sees only the robot, or nothing: auto, none, or degrees as in 135..225.",
    )

    def observer(self) -> Observer:
        path = self.converter_path
        return Observer(self, ScanConverter.load(path) if path else None, self.blind_bearings)


class _Result(NamedTuple):
    label: str
    confidence: float
    probabilities: list[float]  # in the order of the model's classes
    observation: Observation


class Result(_Result):
    """Users unpack its four fields, so more are attributes."""

    door_distance = math.inf  # metres to the door that the robot is heading for
    doorway_source = DoorwaySource.MODEL


class Pipeline:
    """Feed it odometry and frames with `add`, and scans with `process`, as they arrive."""

    def __init__(
        self,
        model: Model | None = None,
        lidar: LidarSettings | None = None,
        smoothing: SmoothingSettings | None = None,
    ) -> None:
        self.model = model or load_model(rehearsal=False)
        self.observer = (lidar or LidarSettings()).observer()
        self.smoother = Smoother(self.model.classes, smoothing)
        self.tracker = DoorTracker(door_elm_of(self.model))
        self._pace = Pace()
        self._logits: list[float] | None = None  # of the scene ELM's last reading

    @property
    def doors(self) -> list[Door]:
        """The tracked doors, in the odometry's frame."""
        return self.tracker.tracks.doors

    def use_model(self, model: Model) -> None:
        """Swap the model, and keep the mount, the scan memory and the doors."""
        self.model, self.smoother = model, Smoother(model.classes, self.smoother.settings)
        self.tracker.elm, self._logits = door_elm_of(model), None

    def add(self, event: Odometry | StaticTransform) -> None:
        self.observer.add(event)

    def process(self, scan: Scan, on_label: Callable[[str], None] | None = None) -> Result:
        """Label one scan. A scan that cannot be used is `unknown`; nothing is raised.

        `on_label` gets the label as soon as it is known, before the work that can wait.
        """
        observer = self.observer
        sweep = observer.resample(scan)  # 360 ranges in the robot's frame, less its own parts
        reading = self._follow(sweep)  # among the tracked doors
        if reading is not Reading.BEFORE_THE_LABEL:
            decision = self._decide(sweep, on_label)
        ring, view = observer.remember(sweep)  # with the rear from earlier scans
        observation = observer.clean(sweep, ring, view)  # with dropouts repaired
        if reading is not Reading.NONE:
            self._logits = self._read(observation)  # features, and the scene ELM
        if reading is Reading.BEFORE_THE_LABEL:
            decision = self._decide(sweep, on_label)  # steady in time; doorway at a tracked door
        observer.learn()  # the lidar's blind bearings
        self.tracker.look(sweep)  # grid, gaps, door ELM and tracks
        return self._result(decision, observation)

    def classify(self, observations: Sequence[Observation]) -> list[Result]:
        """`process` from the features on, which is faster for a batch of consecutive scans."""
        return list(self.results(observations))

    def results(self, observations: Sequence[Observation]) -> Iterator[Result]:
        """`classify`, with `doors` as they were at each result."""
        rows = iter(
            self.model.logits([each for each in observations if each.view is not View.NONE])
        )
        for observation in observations:
            sweep = observation.sweep or Sweep(observation.elapsed)
            earlier, reading = self._logits, self._follow(sweep)
            logits = None if observation.view is View.NONE else next(rows)
            self._logits = logits if reading is Reading.BEFORE_THE_LABEL else earlier
            decision = self._decide(sweep)
            self._logits = earlier if reading is Reading.NONE else logits
            self.tracker.look(sweep)
            yield self._result(decision, observation)

    def _follow(self, sweep: Sweep) -> Reading:
        self.tracker.follow(sweep)
        reading = self._pace.reading(sweep, self.tracker)
        may_wait = self.model.door and self._logits and self.smoother.settings.smoothing_seconds
        return reading if may_wait else Reading.BEFORE_THE_LABEL

    def _read(self, observation: Observation) -> list[float] | None:
        if observation.view is View.NONE:
            return None
        head = self.model.head_for(observation.has_rear)
        features = inputs_of(self.model.inputs, head, [observation])
        return list(self.model.logits_from(head, features)[0].tolist())

    def _decide(self, sweep: Sweep, on_label: Callable[[str], None] | None = None) -> Decision:
        smoother, logits = self.smoother, self._logits
        if logits is None:
            decision = smoother.skip(sweep.elapsed)
        elif self.model.door is None:
            decision = smoother.decide(logits, sweep.elapsed)
        else:
            doorway = self.tracker.doorway(smoother.doorway_in(logits))
            decision = smoother.decide(logits, sweep.elapsed, doorway).agreeing()
        if on_label:
            on_label(decision.label)
        return decision

    def _result(self, decision: Decision, observation: Observation) -> Result:
        result = Result(*decision, observation)
        result.door_distance = self.tracker.distance()
        if self.model.door:
            result.doorway_source = self.tracker.source
        return result
