"""From a scan to its label. The node, the offline commands and training all call `process`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lidar_scene_elm.base.labels import DOORWAY
from lidar_scene_elm.base.settings import setting
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.register import DoorRegister, KnownDoor
from lidar_scene_elm.doors.tracking import DoorTracker, DoorwaySource
from lidar_scene_elm.halls.vote import PlaceVote
from lidar_scene_elm.learn.converter import ScanConverter
from lidar_scene_elm.learn.model import Head, Model
from lidar_scene_elm.learn.model_file import door_elm_of, load_model
from lidar_scene_elm.learn.smoothing import Decision, Smoother, SmoothingSettings
from lidar_scene_elm.local_map.caution import Caution
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.motion.poses import AUTO, MOTIONS, NONE, ODOMETRY, PoseSource
from lidar_scene_elm.scan.lidars import Lidars
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.sweep import Observation, Sweep
from lidar_scene_elm.schedule import Schedule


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


class Result(NamedTuple):
    label: str
    confidence: float
    probabilities: list[float]  # in the order of the model's classes
    observation: Observation
    door_distance: float  # metres to the door that the robot is heading for
    doorway_source: DoorwaySource
    motion_from: str  # odometry, scans or none
    doubts: Sequence[str]  # about the poses
    caution: str  # why a door ahead could be missed just now


class _Frame:
    """One scan, and what each step has made of it."""

    scan: Scan
    sweep: Sweep
    observation: Observation
    decision: Decision


class Pipeline:
    """Feed it odometry and frames with `add`, and scans with `process`, as they arrive."""

    def __init__(
        self,
        model: Model | None = None,
        lidar: LidarSettings | None = None,
        smoothing: SmoothingSettings | None = None,
    ) -> None:
        self.model = model or load_model(replay_buffers=False)
        lidar = lidar or LidarSettings()
        self.lidars, self.poses, self.local_map = (
            lidar.lidars(),
            PoseSource(lidar.motion),
            LocalMap(),
        )
        self.smoother = Smoother(self.model.classes, smoothing)
        self.tracker = DoorTracker(_door_elm(self.model), self.local_map)
        self.register = DoorRegister(self.tracker.tracks, self.local_map)
        self.place = PlaceVote(self.model, self.local_map)
        self.logits: list[float] | None = None  # of the scene ELM's last reading
        self._caution = Caution(self.poses, self.local_map)
        self._schedule = Schedule(self.tracker, self._may_wait)

    def process(
        self,
        scan: Scan,
        on_label: Callable[[str], None] = lambda _: None,
        catch_up: Callable[[], None] = lambda: None,
    ) -> Result:
        """Label one scan. A scan that cannot be used is `unknown`; nothing is raised.

        `on_label` gets the label as soon as it is known, before the work that can wait. `catch_up`
        is called when poses are needed, to `add` those that have arrived.
        """
        frame = _Frame()
        frame.scan = scan
        steps = [
            self._glance,  # is the scan usable, and on time?
            lambda _: catch_up(),
            self._sweep,  # 360 ranges in the robot's frame
            self._time,  # on time, where a glance could not tell
            self._locate,  # by odometry or by matching
            self._follow,  # how the lidar has moved, and which doors it is among
            self._observe,  # with a remembered rear, and repaired
            self._read_the_scene,
            self._update_the_map,  # grid, doors and place, which count from the next label on
            self._check_the_sensors,
        ]
        return self._run(frame, steps, on_label)

    def replay(self, observation: Observation) -> Result:
        """`process` for a scan that training has stored, with its pose and its ring."""
        frame = _Frame()
        frame.sweep, frame.observation = observation.sweep, observation
        steps = [self._time, self._follow, self._read_the_scene, self._update_the_map]
        return self._run(frame, steps, lambda _: None)

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self.poses.odometry.add(self.lidars.mounts.of_the_base(event))
        else:
            self.lidars.mounts.add(event)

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
        return self.lidars.doubts() + self.poses.doubts()

    def blind_bearings(self) -> str:
        return self.lidars.blind_bearings()

    def use_model(self, model: Model) -> None:
        """Swap the model, and keep the mount, the scan memory and the doors."""
        self.model, self.smoother = model, Smoother(model.classes, self.smoother.settings)
        self.tracker.elm, self.logits = _door_elm(model), None
        self.place = PlaceVote(model, self.local_map)

    def _run(
        self, frame: _Frame, steps: Sequence[Callable[..., None]], on_label: Callable[[str], None]
    ) -> Result:
        self._schedule.start()
        for step in steps:
            step(frame)
            if self._schedule.take_the_label():
                frame.decision = self._label()
                on_label(frame.decision.label)
        self._schedule.finish(self.local_map.motion)
        return self._result(frame)

    def _glance(self, frame: _Frame) -> None:
        if self._schedule.is_settled:
            self._schedule.glance(self.lidars.seconds_to(frame.scan))

    def _sweep(self, frame: _Frame) -> None:
        frame.sweep = self.lidars.sweep(frame.scan, self.poses.odometry.paired)

    def _time(self, frame: _Frame) -> None:
        if not frame.sweep.problem:
            self._schedule.glance(frame.sweep.elapsed)

    def _locate(self, frame: _Frame) -> None:
        frame.sweep = self.poses.located(frame.sweep)

    def _follow(self, frame: _Frame) -> None:
        for follower in (self.local_map, self.tracker, self._caution, self._schedule):
            follower.follow(frame.sweep)
        if self.tracker.source is not DoorwaySource.DOORS or self.local_map.restarted:
            self.place.forget()

    def _observe(self, frame: _Frame) -> None:
        frame.observation = self.local_map.observe(frame.sweep)

    def _read_the_scene(self, frame: _Frame) -> None:
        if self._schedule.take_the_reading():
            self.logits = self.model.logits_of(frame.observation)

    def _update_the_map(self, frame: _Frame) -> None:
        self.tracker.judge(self.local_map.update_grid(frame.sweep))
        self.register.follow(frame.sweep)  # open or shut
        if self.tracker.source is DoorwaySource.DOORS:
            self.place.judge(frame.sweep.elapsed, frame.decision.label == DOORWAY, self.doors)

    def _check_the_sensors(self, frame: _Frame) -> None:
        self.poses.check(frame.sweep)  # whether the scans bear the odometry out
        if self.lidars.learn():
            self.local_map.memory.forget()  # it holds a trail of the robot's own parts

    def _may_wait(self) -> bool:
        """Whether a label can rest on the scene ELM's last reading."""
        return bool(self.model.door and self.logits and self.smoother.settings.smoothing_seconds)

    def _label(self) -> Decision:
        """Steady in time, and doorway at a tracked door."""
        smoother, logits, elapsed = self.smoother, self.logits, self._schedule.elapsed
        if logits is None:
            return smoother.skip(elapsed)
        if self.model.door is None:
            return smoother.decide(logits, elapsed)
        is_clear = self._schedule.is_between_doors
        doorway = 0.0 if is_clear else self.tracker.doorway(smoother.doorway_in(logits))
        return smoother.decide(self.place.join(logits), elapsed, doorway).agreeing()

    def _result(self, frame: _Frame) -> Result:
        motion, sensor = self.poses.source, self.lidars.mounts.sensor_of_the_odometry()
        motion += f" of {sensor}" if sensor and motion == ODOMETRY else ""
        return Result(
            *frame.decision,
            frame.observation,
            self.tracker.distance(),
            self.tracker.source if self.model.door else DoorwaySource.MODEL,
            motion if frame.sweep.pose else NONE,
            self.poses.doubts(),
            self._caution.reason,
        )


def _door_elm(model: Model) -> Head | None:
    return door_elm_of(model) if model.heads else None
