"""From a scan to its label. The node, the offline commands and training all call `process`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.base.settings import setting
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.register import DoorRegister, KnownDoor
from lidar_scene_elm.doors.tracking import DoorTracker, DoorwaySource
from lidar_scene_elm.learn.converter import ScanConverter
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import load_model, shipped_model
from lidar_scene_elm.learn.smoothing import Decision, Smoother, SmoothingSettings
from lidar_scene_elm.legacy.reader import GapReader
from lidar_scene_elm.local_map.caution import Caution
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.motion.poses import AUTO, MOTIONS, NONE, ODOMETRY, PoseSource
from lidar_scene_elm.reader import FilterReader, Reader
from lidar_scene_elm.scan.lidars import Lidars
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform, yaw_of
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.sweep import Observation, Sweep
from lidar_scene_elm.schedule import Schedule

if TYPE_CHECKING:  # these need Pillow
    from lidar_scene_elm.places.navigation.guide import Guide
    from lidar_scene_elm.places.places import Places

LIDAR, MAP = "lidar", "map"
LABELS_FROM = (AUTO, LIDAR)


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
    probabilities: list[float]  # in the order of the pipeline's classes
    observation: Observation
    door_distance: float  # metres to the door that the robot is heading for
    doorway_source: DoorwaySource
    motion_from: str  # odometry, scans or none
    doubts: Sequence[str]  # about the poses
    caution: str  # why a door ahead could be missed just now
    label_from: str  # map or lidar
    place: str  # its name on the map, or unknown


class _Frame:
    """One scan, and what each step has made of it."""

    scan: Scan
    sweep: Sweep
    observation: Observation
    decision: Decision
    is_placed: bool  # on the map, if there is one


class Pipeline:
    """Feed it odometry and frames with `add`, and scans with `process`, as they arrive."""

    def __init__(
        self,
        model: Model | None = None,
        lidar: LidarSettings | None = None,
        smoothing: SmoothingSettings | None = None,
        places: Places | None = None,
        label_from: str = AUTO,
    ) -> None:
        """With `places` and a good pose the map gives the label, unless `label_from` is lidar."""
        if label_from not in LABELS_FROM:
            raise InputError(f"label_from must be auto or lidar, not {label_from!r}")
        if isinstance(places, str | Path):
            raise InputError(f"places must be loaded first: load_places({str(places)!r})")
        self.model = model or load_model(replay_buffers=False)
        lidar = lidar or LidarSettings()
        self.lidars, self.poses = lidar.lidars(), PoseSource(lidar.motion)
        self.local_map = LocalMap()
        self.smoother = Smoother(self.model.classes, smoothing)
        self.reader = self._reader()
        self.tracker = DoorTracker(self.reader, self.local_map)
        self.register = DoorRegister(self.tracker.tracks, self.local_map)
        self.logits: list[float] | None = None  # of the scene ELM's last reading
        self._caution = Caution(self.poses, self.local_map)
        self._schedule = Schedule(self.tracker, self._may_wait)
        self.label_from = label_from
        self.localise: Callable[[Odometry], Rigid | None] = self._by_the_added_frames
        """Takes the robot's pose, and gives the change from that pose's frame to the map's."""
        self.guide: Guide | None = None
        self._correction: tuple[str, Rigid] | None = None  # the frame that the map's holds
        if places:
            from lidar_scene_elm.places.navigation import guide

            self.use_guide(guide.Guide(places))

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
            self._find_the_place,  # on the map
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
        steps = [
            self._time,
            self._follow,
            self._find_the_place,
            self._read_the_scene,
            self._update_the_map,
        ]
        return self._run(frame, steps, lambda _: None)

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self.poses.odometry.add(self.lidars.mounts.of_the_base(event))
        else:
            self.lidars.mounts.add(event)
            if self.guide and event.parent.lstrip("/") == self.guide.places.frame:
                shift = complex(*event.translation[:2])
                self._correction = event.child, Rigid(shift, yaw_of(*event.rotation))

    @property
    def classes(self) -> tuple[str, ...]:
        """The model's, and then those that only the map has."""
        classes, mapped = self.model.classes, (DOORWAY, *self.guide.classes) if self.guide else ()
        return (*classes, *(name for name in mapped if name not in classes))

    @property
    def why_the_lidar(self) -> str:
        """Empty while the map decides."""
        if self.label_from == LIDAR:
            return "label_from is lidar"
        return self.guide.why_not if self.guide else "no places are in use"

    @property
    def doors(self) -> list[Door]:
        """The tracked doors, or the map's while that decides, in the frame of the last pose."""
        if self.register.map_decides:
            return [known.door for known in self.known_doors]
        return self.tracker.tracks.doors

    @property
    def known_doors(self) -> list[KnownDoor]:
        """The same with their states and names, and those of the map that the lidar has seen."""
        return self.register.known()

    @property
    def door_states(self) -> dict[str, str]:
        """Of the map's doors that are known, by their names."""
        return self.register.states()

    def doubts(self) -> list[str]:
        """What a user should hear about the frames, the clocks and the odometry."""
        return self.lidars.doubts() + self.poses.doubts()

    def blind_bearings(self) -> str:
        return self.lidars.blind_bearings()

    def use_model(self, model: Model) -> None:
        """Swap the model, and keep the mount, the scan memory and the doors."""
        self.model, self.smoother = model, Smoother(model.classes, self.smoother.settings)
        self.tracker.finder = self.reader = self._reader()
        self.logits = None

    def use_guide(self, guide: Guide | None) -> None:
        """Swap the places."""
        if guide and self.guide:
            guide.continues(self.guide)
        self.guide, self.register.onto_the_map, self.register.map_decides = guide, None, False
        self.register.use_map(guide.places.doors_by_name() if guide else {})

    def _by_the_added_frames(self, robot: Odometry) -> Rigid | None:
        if self.guide and robot.frame == self.guide.places.frame:
            return Rigid()
        if not self._correction:
            return None
        child, correction = self._correction
        odometry = robot if robot.frame else self.poses.odometry.at(robot.stamp)
        on_the_map = (
            correction.then(odometry.pose) if odometry and odometry.frame == child else correction
        )
        return robot.pose.onto(on_the_map)

    def _reader(self) -> Reader | None:
        """A model without a door ELM borrows the shipped one, for the doors but not the label."""
        if not self.model.heads:
            return None
        model = self.model if self.model.door else shipped_model()
        return (FilterReader if model.filters else GapReader)(model, self.local_map)

    def _run(
        self, frame: _Frame, steps: Sequence[Callable[..., None]], on_label: Callable[[str], None]
    ) -> Result:
        self._schedule.start()
        frame.is_placed = not self.guide
        for step in steps:
            step(frame)
            if frame.is_placed and self._schedule.take_the_label():
                frame.decision = self._by_the_map(self._label())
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
        self.local_map.follow(frame.sweep)
        if (
            self.reader
            and (pose := frame.sweep.pose)
            and (self.local_map.restarted or pose.changeover)
        ):
            self.reader.forget()
        for follower in (self.tracker, self._caution, self._schedule):
            follower.follow(frame.sweep)
        if self.reader and not self._reads_the_grid():
            self.reader.forget()

    def _find_the_place(self, frame: _Frame) -> None:
        if guide := self.guide:
            pose, frame.is_placed = frame.sweep.pose, True
            guide.follow(frame.sweep, pose and self.localise(pose.robot))
            self.register.onto_the_map = guide.onto
            self.register.map_decides = not self.why_the_lidar

    def _observe(self, frame: _Frame) -> None:
        frame.observation = self.local_map.observe(frame.sweep)

    def _read_the_scene(self, frame: _Frame) -> None:
        if self._schedule.take_the_reading():
            self.logits = self.model.logits_of(frame.observation)

    def _update_the_map(self, frame: _Frame) -> None:
        self.tracker.judge(frame.sweep)
        self.register.follow(frame.sweep)  # open or shut
        if self.reader and self._reads_the_grid():
            self.reader.vote(
                frame.sweep.elapsed, frame.decision.label == DOORWAY, self.tracker.tracks.doors
            )

    def _check_the_sensors(self, frame: _Frame) -> None:
        self.poses.check(frame.sweep)  # whether the scans bear the odometry out
        if self.guide:
            self.guide.check(frame.sweep)  # and the localiser
        if self.lidars.learn():
            self.local_map.memory.forget()  # it holds a trail of the robot's own parts

    def _reads_the_grid(self) -> bool:
        """Whether the place ELM votes. Hand-made features need a grid of many close scans."""
        source = self.tracker.source
        if self.model.filters:
            return source not in (DoorwaySource.NO_ODOMETRY, DoorwaySource.STUCK)
        return source is DoorwaySource.DOORS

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
        if self.model.place and self.reader:
            logits = self.model.with_lead(logits, self.reader.join(self.model.lead_of(logits)))
        return smoother.decide(logits, elapsed, doorway).agreeing()

    def _by_the_map(self, by_the_lidar: Decision) -> Decision:
        if not self.guide:
            return by_the_lidar
        classes, kind = self.classes, self.guide.where.kind
        if self.register.map_decides:
            return Decision(kind, 1.0, [float(name == kind) for name in classes])
        others = [0.0] * (len(classes) - len(self.model.classes))
        return by_the_lidar._replace(probabilities=by_the_lidar.probabilities + others)

    def _result(self, frame: _Frame) -> Result:
        motion, sensor = self.poses.source, self.lidars.mounts.sensor_of_the_odometry()
        motion += f" of {sensor}" if sensor and motion == ODOMETRY else ""
        guide, has_a_pose = self.guide, frame.sweep.pose is not None
        at_hand = guide.doors_at_hand if guide else ()
        return Result(
            *frame.decision,
            frame.observation,
            self.register.distance(at_hand) if has_a_pose else math.inf,
            self.tracker.source if self.model.door else DoorwaySource.MODEL,
            motion if has_a_pose else NONE,
            self.poses.doubts(),
            guide.why_not if guide and guide.is_doubtful else self._caution.reason,
            MAP if self.register.map_decides else LIDAR,
            guide.where.name if guide else UNKNOWN,
        )
