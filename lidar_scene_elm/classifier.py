"""The lidar's label: the votes of the scene ELM, the place ELM and the tracked doors."""

from __future__ import annotations

import math
from enum import Enum

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.doors.candidates import Detections
from lidar_scene_elm.doors.tracks import Tracks
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.learn.smoothing import NOMINAL_SPEED, Decision, Smoother, SmoothingSettings
from lidar_scene_elm.legacy.reader import GapReader
from lidar_scene_elm.local_map.local_map import LocalMap, MapUpdate
from lidar_scene_elm.reader import CNNReader, Reader
from lidar_scene_elm.scan.sweep import Observation, Pose

_STEP, _READ_STEP = 0.045, 0.28  # metres between votes; and between the ELMs' readings, off doors
_WIDEST_SPACING = 0.45  # metres between scans; beyond it a door is passed before it is judged
_WARM_UP = 0.7  # metres, until a lidar with a blind side has seen the spot where it started
_SCENE_REACH = 0.12  # metres beyond a tracked doorway, whose depth the scene ELM sees better
_FIRST_DISCOUNT, _DISCOUNT_METRES = 0.7, 2.0  # of a margin while little is seen; it fades so
_PRIOR_MARGIN = -0.5  # which takes its place, since most robots start in a room
_TOWARDS_ROOM = 0.1  # both ELMs learn from balanced classes, and rooms are the commoner
_SPARSE_TRUST = 0.77  # with sparse scans, neither the scan nor the tracks are certain alone


class DoorwaySource(Enum):
    """What decides whether the label is doorway."""

    DOORS = "tracked doors"
    NO_ODOMETRY = "scene ELM: no odometry"
    SPARSE = "scene ELM: the scans are too far apart"
    STARTING = "scene ELM: just started"
    MODEL = "scene ELM: the model has no door ELM"


class Classifier:
    """All that one model has made of the drive."""

    def __init__(self, model: Model, local_map: LocalMap, tracks: Tracks) -> None:
        self._model, self._map, self._tracks = model, local_map, tracks
        self._smoother = Smoother(model.classes)
        self.source = DoorwaySource.STARTING
        self.detections: Detections | None = None  # if the CNN ran for the last scan
        self.logits: list[float] = []  # of the scene ELM's last reading
        self.margin = 0.0  # of corridor over room, by both ELMs
        self._seconds = math.inf  # since the last vote
        self.reset()

    def reset(self) -> None:
        """The poses have broken. The next vote is the first of another place."""
        model = self._model
        self._voted_at = self._read_at = complex(math.inf)
        self._has_read_the_grid = False
        # A model without a door ELM borrows the shipped one, for the doors but not the label.
        of_the_grid = model if model.door or not model.heads else shipped_model()
        self.reader: Reader = (CNNReader if of_the_grid.cnn else GapReader)(of_the_grid)

    def needs_the_grid_first(self, update: MapUpdate) -> bool:
        """Otherwise the CNN can run after the label, since the next scan comes soon."""
        is_sparse = self._map.spacing > _READ_STEP
        return is_sparse or update.is_new_scene or not self._has_read_the_grid

    def detect_doors(self, pose: Pose | None, update: MapUpdate) -> None:
        self.detections = None
        if pose and self._model.heads and (update.needs_inference or not self._has_read_the_grid):
            self.detections = self.reader.detect(self._map, pose.position)
            self._tracks.add(self.detections, pose.position, self._map.driven)
            self._has_read_the_grid = True

    def classify(
        self, observation: Observation, update: MapUpdate, settings: SmoothingSettings
    ) -> Decision:
        """New votes count only once the robot has moved, or the scene has changed."""
        sweep, classes = observation.sweep, self._model.classes
        self.source = self._source(observation)
        if sweep.problem or not self._model.heads:
            return Decision(UNKNOWN, 0.0, [1 / len(classes)] * len(classes))
        self._seconds += math.inf if update.is_new_scene else sweep.elapsed
        if sweep.pose:
            base = sweep.pose.robot.pose.xy  # unlike the lidar, it stays put in a turn
            is_stale = update.is_new_scene or sweep.elapsed >= 5 * settings.smoothing_seconds
            if (metres := math.inf if is_stale else abs(base - self._voted_at)) < _STEP:
                return self._smoother.decide(settings)
            self._voted_at = base
        if sweep.pose and self._model.door:
            self._vote(observation, sweep.pose.position, metres, settings)
        else:
            self.logits = self._model.logits_of(observation)
            self._smoother.add(self.logits, NOMINAL_SPEED * self._seconds, settings)
        self._seconds = 0.0
        return self._smoother.decide(settings)

    def _vote(
        self, observation: Observation, lidar: complex, metres: float, settings: SmoothingSettings
    ) -> None:
        model, smoother, doors = self._model, self._smoother, self._tracks.open_doors()
        if self.source is DoorwaySource.STARTING:  # from within, a doorway is seen edge-on
            doors += self._tracks.unconfirmed
        # Half of that time, since the hysteresis holds a doorway too.
        margin = NOMINAL_SPEED * settings.doorway_seconds / 2 if smoother.is_in_a_doorway else 0
        tracked = max((d.confidence * d.holds(lidar, margin) for d in doors), default=0.0)
        beside = max((door.holds(lidar, _SCENE_REACH) for door in doors), default=0.0)
        is_clear = self.source is DoorwaySource.DOORS and beside < 0.01
        if not is_clear or max(metres, abs(lidar - self._read_at)) >= _READ_STEP:
            self.logits, self._read_at = model.logits_of(observation), lidar
            if model.place:
                by_the_scene = model.margin_of(self.logits)
                self.margin = self.reader.margin(by_the_scene, lidar, self._tracks.doors)
        by_the_scene, logits = smoother.doorway_in(self.logits), self.logits
        if self.source is DoorwaySource.DOORS:
            doorway = max(tracked, by_the_scene * beside)
        else:
            trust = _SPARSE_TRUST if self.source is DoorwaySource.SPARSE else 1.0
            doorway = 1 - (1 - trust * by_the_scene) * (1 - trust * tracked)
        if model.place:
            discount = _FIRST_DISCOUNT * math.exp(-self._map.driven / _DISCOUNT_METRES)
            margin = (1 - discount) * self.margin + discount * _PRIOR_MARGIN
            logits = model.with_margin(logits, margin - _TOWARDS_ROOM)
        smoother.add(logits, metres, settings, doorway)

    def _source(self, observation: Observation) -> DoorwaySource:
        if not self._model.door:
            return DoorwaySource.MODEL
        if not observation.sweep.pose:
            return DoorwaySource.NO_ODOMETRY
        if self._map.spacing > _WIDEST_SPACING:
            return DoorwaySource.SPARSE
        warm_up = _READ_STEP if observation.sweep.sees_both_sides else _WARM_UP
        return DoorwaySource.DOORS if self._map.driven > warm_up else DoorwaySource.STARTING
