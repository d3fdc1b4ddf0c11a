"""From a scan to its label. The node, the offline commands and training all call `process`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import DOORWAY
from lidar_scene_elm.base.settings import setting
from lidar_scene_elm.classifier import Classifier, DoorwaySource
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.registry import DoorRegistry, KnownDoor
from lidar_scene_elm.doors.tracks import Tracks
from lidar_scene_elm.learn.converter import ScanConverter
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.smoothing import Decision, SmoothingSettings
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.local_map.memory import ScanMemory
from lidar_scene_elm.motion.caution import Caution
from lidar_scene_elm.motion.poses import AUTO, MOTIONS, NONE, ODOMETRY, SCANS, PoseEstimator
from lidar_scene_elm.scan.lidars import Lidars
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform, yaw_of
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import HOLD_SECONDS, NOMINAL_PERIOD, Observation, Sweep
from lidar_scene_elm.visits import Event, Visits

if TYPE_CHECKING:  # these need Pillow
    from lidar_scene_elm.places.navigation.map_labeller import MapLabeller
    from lidar_scene_elm.places.places import Places

LIDAR, MAP = "lidar", "map"
LABELS_FROM = (AUTO, LIDAR)
_LONGEST_GAP = 2.0  # seconds without a scan, after which the last label is too old to hold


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
        "Where poses come from. auto: scan matching, with the odometry as its first guess.",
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
    motion_from: str  # odometry while that is trusted, else scans or none
    warnings: Sequence[str]  # about the poses
    caution: str  # why a door ahead could be missed just now
    label_from: str  # map or lidar
    place: str  # its name, or unknown
    events: Sequence[Event]  # as on scene/events, but for their time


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
        self.smoothing = smoothing or SmoothingSettings()
        self.lidars, self.poses = lidar.lidars(), PoseEstimator(lidar.motion)
        self.local_map, self.tracks, self._caution = LocalMap(), Tracks(), Caution()
        self.classifier = Classifier(self.model, self.local_map, self.tracks)
        self.door_registry = DoorRegistry(self.tracks, self.local_map)
        self._visits = Visits(self.tracks)
        self._last: Result | None = None
        self._seconds_held = 0.0
        self.label_from = label_from
        self.localise: Callable[[Odometry], SE2 | None] = self._by_the_added_frames
        """Takes the robot's pose, and gives the change from that pose's frame to the map's."""
        self.labeller: MapLabeller | None = None
        self._correction: tuple[str, SE2] | None = None  # the frame that the map's holds
        self._odometry_frame = "odom"
        if places:
            from lidar_scene_elm.places.navigation import map_labeller

            self.use_map(map_labeller.MapLabeller(places))

    def process(self, scan: Scan, on_label: Callable[[str], None] = lambda _: None) -> Result:
        """Label one scan. Nothing is raised: one that cannot be used is soon `unknown`.

        `on_label` gets the label as soon as it is known, before the work that can wait.
        """
        # Preprocess to 360 ranges in the robot's frame. Deskew them, and find their pose by ICP.
        sweep = self.lidars.sweep(scan, self.poses.odometry.paired)
        sweep = self.poses.register(sweep)

        # Update the map. The CNN reads it every few keyframes, and its doors are tracked.
        update = self.local_map.update(sweep)
        if update.reset:
            self.tracks.forget()
            self.classifier.reset()
            self._visits.reset()
        if is_urgent := self.classifier.needs_the_grid_first(update):
            self.classifier.detect_doors(sweep.pose, update)
        caution = self._caution.update(sweep, self.poses, update.reset)

        # Classify by the ELMs, unless a bad scan is bridged. A map of places overrules them.
        observation = self.local_map.observe(sweep)
        if (last := self._last) and self._holds_the_label(sweep, last):
            on_label(last.label)
            return last._replace(
                observation=observation, caution=last.caution or caution, events=()
            )
        decision = self.classifier.classify(observation, update, self.smoothing)
        decision = self._by_the_map(sweep, decision)
        on_label(decision.label)

        # What can wait: new doors, their states, the self-filter, events and the distance.
        if not is_urgent:
            self.classifier.detect_doors(sweep.pose, update)
        self.door_registry.update(sweep)
        if self.lidars.update_self_filter():
            self.local_map.memory = ScanMemory()  # it holds a trail of the robot's own parts
        self._last = self._result(decision, observation, caution)
        return self._last

    def add(self, event: Odometry | StaticTransform) -> None:
        if isinstance(event, Odometry):
            self._odometry_frame = event.frame.lstrip("/")
            self.poses.odometry.add(self.lidars.mounts.of_the_base(event))
        else:
            self.lidars.mounts.add(event)
            if self.labeller and event.parent.lstrip("/") == self.labeller.places.frame:
                shift = complex(*event.translation[:2])
                self._correction = event.child.lstrip("/"), SE2(shift, yaw_of(*event.rotation))

    @property
    def classes(self) -> tuple[str, ...]:
        """The model's, and then those that only the map has."""
        classes = self.model.classes
        mapped = (DOORWAY, *self.labeller.classes) if self.labeller else ()
        return (*classes, *(name for name in mapped if name not in classes))

    @property
    def fallback_reason(self) -> str:
        """Empty while the map decides."""
        if self.label_from == LIDAR:
            return "label_from is lidar"
        return self.labeller.why_not if self.labeller else "no places are in use"

    @property
    def doors(self) -> list[Door]:
        """The tracked doors, or the map's while that decides, in the frame of the poses."""
        if self.door_registry.map_decides:
            return [known.door for known in self.known_doors]
        return self.tracks.doors

    @property
    def known_doors(self) -> list[KnownDoor]:
        """The same with their states and names, and those of the map that the lidar has seen."""
        return self.door_registry.known()

    @property
    def door_states(self) -> dict[str, str]:
        """Of the map's doors that are known, by their names."""
        return self.door_registry.states()

    def warnings(self) -> list[str]:
        """What a user should hear about the frames, the clocks and the odometry."""
        return self.lidars.warnings() + self.poses.warnings()

    def blind_bearings(self) -> str:
        return self.lidars.blind_bearings()

    def use_model(self, model: Model) -> None:
        """Swap the model, and keep the mount, the scan memory and the doors."""
        self.model, self._last = model, None
        self.classifier = Classifier(model, self.local_map, self.tracks)

    def use_map(self, labeller: MapLabeller | None) -> None:
        """Swap the places."""
        if labeller and self.labeller:
            labeller.continues(self.labeller)
        self.labeller = labeller
        self.door_registry.onto_the_map = None
        self.door_registry.map_decides = False
        self._last = None
        self.door_registry.use_map(labeller.places.doors_by_name() if labeller else {})

    def _holds_the_label(self, sweep: Sweep, last: Result) -> bool:
        """A scan that is unusable, or has suddenly no pose, is bridged for a moment."""
        is_bad = bool(sweep.problem or (last.observation.sweep.pose and not sweep.pose))
        follows_a_good_one = not self._seconds_held and sweep.elapsed < _LONGEST_GAP
        seconds = min(sweep.elapsed, NOMINAL_PERIOD) if follows_a_good_one else sweep.elapsed
        self._seconds_held = self._seconds_held + seconds if is_bad else 0.0
        return is_bad and round(self._seconds_held, 3) <= HOLD_SECONDS

    def _by_the_added_frames(self, robot: Odometry) -> SE2 | None:
        odometry = robot if robot.frame else self.poses.odometry.at(robot.stamp)
        frame = odometry.frame.lstrip("/") if odometry else ""
        if odometry and self.labeller and frame == self.labeller.places.frame:
            return robot.pose.align_to(odometry.pose)
        if not self._correction:
            return None
        child, correction = self._correction
        if child != self._odometry_frame:  # so it is the robot's own pose
            return robot.pose.align_to(correction)
        return odometry and robot.pose.align_to(correction.compose(odometry.pose))

    def _by_the_map(self, sweep: Sweep, by_the_lidar: Decision) -> Decision:
        if not (labeller := self.labeller):
            return by_the_lidar
        labeller.update(sweep, self.localise)
        self.door_registry.onto_the_map = labeller.onto
        self.door_registry.map_decides = not self.fallback_reason
        classes, kind = self.classes, labeller.where.kind
        if self.door_registry.map_decides:
            return Decision(kind, 1.0, [float(name == kind) for name in classes])
        others = [0.0] * (len(classes) - len(self.model.classes))
        return by_the_lidar._replace(probabilities=by_the_lidar.probabilities + others)

    def _result(self, decision: Decision, observation: Observation, caution: str) -> Result:
        labeller, pose = self.labeller, observation.sweep.pose
        motion = SCANS if pose else NONE
        if pose and pose.odometry:
            sensor = self.lidars.mounts.sensor_of_the_odometry()
            motion = f"{ODOMETRY} of {sensor}" if sensor else ODOMETRY
        in_sight = labeller.doors_in_sight if labeller else ()
        if labeller:
            events = list(labeller.events.at(labeller.places, labeller.where.id, labeller.position))
            events += labeller.events.of_doors(labeller.places, self.door_states)
        else:
            events = list(self._visits.update(decision.label, observation.position))
        return Result(
            *decision,
            observation,
            self.door_registry.distance(pose.position, in_sight) if pose else math.inf,
            self.classifier.source,
            motion,
            self.poses.warnings(),
            labeller.why_not if labeller and labeller.is_mislocalised else caution,
            MAP if self.door_registry.map_decides else LIDAR,
            labeller.where.name if labeller else self._visits.name,
            events,
        )
