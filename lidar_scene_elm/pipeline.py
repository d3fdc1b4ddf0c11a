"""From a scan to its label. The node, the offline commands and training all call `process`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from lidar_scene_elm.base.labels import DOORWAY
from lidar_scene_elm.base.settings import setting
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.register import DoorRegister, KnownDoor
from lidar_scene_elm.doors.schedule import Reading, SceneSchedule
from lidar_scene_elm.doors.tracking import DoorTracker, DoorwaySource
from lidar_scene_elm.floor.vote import PlaceVote
from lidar_scene_elm.learn.model import Head, Model
from lidar_scene_elm.learn.model_file import door_elm_of, load_model
from lidar_scene_elm.learn.scan_converter import ScanConverter
from lidar_scene_elm.learn.smoothing import Decision, Smoother, SmoothingSettings
from lidar_scene_elm.released.paths import old_names
from lidar_scene_elm.scan.inputs import inputs_of
from lidar_scene_elm.scan.lidars import Lidars
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.sweep import Observation, Sweep, View
from lidar_scene_elm.world.caution import Caution
from lidar_scene_elm.world.poses import AUTO, MOTIONS, NONE, ODOMETRY, PoseSource
from lidar_scene_elm.world.world import World


@dataclass(frozen=True)
class LidarSettings(MountSettings):
    converter_path: str = setting(
        "", "A converter that makes this lidar's scans look like those of the model's lidar."
    )

    blind_bearings: str = setting(
        "auto",
        "Where the lidar sees only the robot, or nothing: auto, none, or degrees as in 135..225.",
    )

    motion: str = setting(
        AUTO,
        "Where poses come from. auto: the odometry while the scans agree with it, else the scans.",
        choices=MOTIONS,
    )

    def lidars(self) -> Lidars:
        path = self.converter_path
        return Lidars(self, ScanConverter.load(path) if path else None, self.blind_bearings)

    def observer(self) -> Any:
        """For programs of earlier releases."""
        return old_names(__name__)("Observer").sharing(self.lidars(), PoseSource(self.motion))


class _Result(NamedTuple):
    label: str
    confidence: float
    probabilities: list[float]  # in the order of the model's classes
    observation: Observation


class Result(_Result):
    """Users unpack its four fields, so more are attributes."""

    door_distance = math.inf  # metres to the door that the robot is heading for
    doorway_source = DoorwaySource.MODEL
    motion_from = NONE  # or odometry, or scans
    doubts: Sequence[str] = ()  # about the poses
    caution = ""  # why a door ahead could be missed just now


class Pipeline:
    """Feed it odometry and frames with `add`, and scans with `process`, as they arrive."""

    def __init__(
        self,
        model: Model | None = None,
        lidar: LidarSettings | None = None,
        smoothing: SmoothingSettings | None = None,
    ) -> None:
        self.model = model or load_model(rehearsal=False)
        lidar = lidar or LidarSettings()
        self.lidars, self.world = lidar.lidars(), World(PoseSource(lidar.motion))
        self.smoother = Smoother(self.model.classes, smoothing)
        self.tracker = DoorTracker(_door_elm(self.model), self.world)
        self.register = DoorRegister(self.tracker.tracks, self.world)
        self.place = PlaceVote(self.model, self.world)
        self._caution = Caution(self.world)
        self._schedule, self._settled_seconds = SceneSchedule(), 0.0
        self.logits: list[float] | None = None  # of the scene ELM's last reading

    def process(
        self,
        scan: Scan | Observation,
        on_label: Callable[[str], None] | None = None,
        catch_up: Callable[[], None] | None = None,
    ) -> Result:
        """Label one scan. A scan that cannot be used is `unknown`; nothing is raised.

        `on_label` gets the label as soon as it is known, before the work that can wait. `catch_up`
        is called when poses are needed, to `add` those that have arrived. A stored observation may
        stand for its scan: it brings its sweep, its pose and its ring.
        """
        world, tracker = self.world, self.tracker
        stored, decision = scan if isinstance(scan, Observation) else None, None

        # Sweep: 360 ranges in the robot's frame, less the robot's own parts. Well away from doors,
        # the label only needs to know that the scan is usable, so it goes out first.
        if isinstance(scan, Observation):
            sweep = scan.sweep or Sweep(scan.elapsed)
        else:
            if self._settled_seconds > 0:
                decision = self._settled_label(self.lidars.seconds_to(scan), on_label)
            if catch_up:
                catch_up()
            sweep = self.lidars.sweep(scan, world.poses.odometry.paired)
        if not (decision or sweep.problem):
            decision = self._settled_label(sweep.elapsed, on_label)

        # Pose: where the lidar is, how it has moved, and which doors it is among.
        sweep = sweep if stored else world.poses.located(sweep)
        world.follow(sweep)
        tracker.follow(sweep)
        self._caution.follow(sweep)
        if tracker.source is not DoorwaySource.DOORS or world.restarted:
            self.place.forget()

        # Scene and label. Between doors, the scene ELM reads after the label, or not at all.
        reading = self._reading(sweep)
        if reading is not Reading.BEFORE_THE_LABEL:
            decision = decision or self._label(sweep.elapsed, on_label)
        observation = stored or world.observe(sweep)  # with a remembered rear, and repaired
        if reading is not Reading.NONE:
            self.logits = self._read(observation)
        decision = decision or self._label(sweep.elapsed, on_label)

        # Grid, doors and place, which count from the next label on.
        plan = world.update_grid(sweep)
        tracker.judge(plan)
        self.register.follow(sweep)  # open or shut
        if tracker.source is DoorwaySource.DOORS:
            self.place.judge(sweep.elapsed, decision.label == DOORWAY, self.doors)
        if not stored:
            world.poses.check(sweep)  # whether the scans bear the odometry out
            if self.lidars.learn():
                world.memory.forget()  # it holds a trail of the robot's own parts
        self._settled_seconds = self._schedule.settled_seconds(sweep.elapsed, tracker, world.motion)
        return self._result(decision, observation)

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self.world.poses.odometry.add(self.lidars.mounts.of_the_base(event))
        else:
            self.lidars.mounts.add(event)

    def results(self, observations: Sequence[Observation]) -> Iterator[Result]:
        """`process` for each of consecutive observations, with `doors` as they were then."""
        return map(self.process, observations)

    def classify(self, observations: Sequence[Observation]) -> list[Result]:
        return list(self.results(observations))

    @property
    def doors(self) -> list[Door]:
        """The tracked doors, in the frame of the last pose."""
        return self.tracker.tracks.doors

    @property
    def known_doors(self) -> list[KnownDoor]:
        """The same with their states and names, and those of the map that the lidar has seen."""
        return self.register.known()

    def doubts(self) -> list[str]:
        """What a user should hear about the frames, the clocks and the odometry."""
        return self.lidars.doubts() + self.world.poses.doubts()

    def blind_bearings(self) -> str:
        return self.lidars.blind_bearings()

    def use_model(self, model: Model) -> None:
        """Swap the model, and keep the mount, the scan memory and the doors."""
        self.model, self.smoother = model, Smoother(model.classes, self.smoother.settings)
        self.tracker.elm, self.logits = _door_elm(model), None
        self.place = PlaceVote(model, self.world)

    @cached_property
    def observer(self) -> Any:
        """For programs of earlier releases."""
        return old_names(__name__)("Observer").sharing(self.lidars, self.world.poses)

    def _reading(self, sweep: Sweep) -> Reading:
        reading = self._schedule.reading(sweep, self.tracker)
        return reading if self._may_wait() else Reading.BEFORE_THE_LABEL

    def _may_wait(self) -> bool:
        """Whether a label can rest on the scene ELM's last reading."""
        return bool(self.model.door and self.logits and self.smoother.settings.smoothing_seconds)

    def _settled_label(
        self, elapsed: float, on_label: Callable[[str], None] | None
    ) -> Decision | None:
        if elapsed < self._settled_seconds and self._may_wait():
            return self._label(elapsed, on_label, between_doors=True)
        return None

    def _read(self, observation: Observation) -> list[float] | None:
        if observation.view is View.NONE or not self.model.heads:
            return None
        head = self.model.head_for(observation.has_rear)
        features = inputs_of(self.model.inputs, head, [observation])
        return list(self.model.logits_from(head, features)[0].tolist())

    def _label(
        self, elapsed: float, on_label: Callable[[str], None] | None, between_doors: bool = False
    ) -> Decision:
        """Steady in time, and doorway at a tracked door."""
        smoother, logits = self.smoother, self.logits
        if logits is None:
            decision = smoother.skip(elapsed)
        elif self.model.door is None:
            decision = smoother.decide(logits, elapsed)
        else:
            doorway = 0.0 if between_doors else self.tracker.doorway(smoother.doorway_in(logits))
            decision = smoother.decide(self.place.join(logits), elapsed, doorway).agreeing()
        if on_label:
            on_label(decision.label)
        return decision

    def _result(self, decision: Decision, observation: Observation) -> Result:
        result = Result(*decision, observation)
        result.door_distance, result.doubts = self.tracker.distance(), self.world.poses.doubts()
        result.caution = self._caution.reason
        if observation.position is not None:
            sensor = self.lidars.mounts.sensor_of_the_odometry()
            result.motion_from = source = self.world.poses.source
            result.motion_from += f" of {sensor}" if sensor and source == ODOMETRY else ""
        if self.model.door:
            result.doorway_source = self.tracker.source
        return result


def _door_elm(model: Model) -> Head | None:
    return door_elm_of(model) if model.heads else None
