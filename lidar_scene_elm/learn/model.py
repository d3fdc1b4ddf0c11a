"""A trained model: its classes, a scene ELM for each view, and the CNN with its two ELMs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import CORRIDOR, ROOM, SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.learn.cnn import CNN
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.scan.arrays import scans_of
from lidar_scene_elm.scan.inputs import FRONT, GEOMETRIC, SURROUND, inputs_of
from lidar_scene_elm.scan.lidars import DEAD, Lidars
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.sweep import Observation

DOOR, PLACE = "door", "place"


class Sample(NamedTuple):
    """Rows of inputs, and the index of each row's class."""

    rows: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Head:
    """One fitted ELM of a model."""

    hidden: HiddenLayer
    output_weights: np.ndarray
    inverse_temperature: float  # turns outputs into calibrated logits
    replay_buffer: Sample  # features of some training scans, which stand in for them all

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        return self.hidden(inputs) @ self.output_weights


@dataclass(frozen=True)
class Model:
    classes: tuple[str, ...]
    inputs: str  # the name of its feature set, which the replay buffer rows are in too
    heads: dict[str, Head]  # always FRONT; SURROUND if the training scans had a rear
    regularisation: float
    trained_on: tuple[dict[str, Any], ...]  # one record for each training or adaptation
    door: Head | None = None  # its replay buffer's labels are 1 for a door, else 0
    place: Head | None = None  # its labels are 1 for a corridor, 0 for a room
    cnn: CNN | None = None  # whose features those two read; older models have none

    def predict(self, ranges: ArrayLike, angles: ArrayLike | None = None) -> np.ndarray:
        """The class of each row of ranges, or unknown if it has almost no return."""
        odds = self.predict_proba(ranges, angles)
        names = np.array([*self.classes, UNKNOWN])
        return names[np.where(np.ptp(odds, axis=-1) > 0, odds.argmax(axis=-1), -1)]

    def predict_proba(self, ranges: ArrayLike, angles: ArrayLike | None = None) -> np.ndarray:
        """A column for each class. The scene ELM judges each row alone.

        A row has 181 ranges in metres from right to left, or one for each of `angles`, in radians.
        """
        lidars, local_map = Lidars(MountSettings(), blind_bearings="none"), LocalMap()
        sweeps = [lidars.sweep(scan, lambda *_: None) for scan in scans_of(ranges, angles)]
        logits = np.zeros((len(sweeps), len(self.classes)))
        if usable := [number for number, sweep in enumerate(sweeps) if not sweep.problem]:
            seen = [local_map.observe(sweeps[number]) for number in usable]
            head = self.head_for(seen[0].has_rear)
            logits[usable] = self.logits_from(head, inputs_of(self.inputs, head, seen))
        elif sweeps and sweeps[0].problem != DEAD:
            raise InputError(sweeps[0].problem)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return np.asarray(odds[0] if np.ndim(ranges) == 1 else odds)

    def without_replay_buffers(self) -> Model:
        """All that classifying needs, which is far less to send to another process."""

        def bare(head: Head) -> Head:
            return replace(head, replay_buffer=Sample(*(each[:0] for each in head.replay_buffer)))

        heads = {name: bare(head) for name, head in self.heads.items()}
        door, place = (head and bare(head) for head in (self.door, self.place))
        return replace(self, heads=heads, door=door, place=place)

    def margin_of(self, logits: list[float]) -> float:
        """The logit of corridor less that of room."""
        return logits[self.classes.index(CORRIDOR)] - logits[self.classes.index(ROOM)]

    def with_margin(self, logits: list[float], margin: float) -> list[float]:
        """The higher of the two logits stays, so that other classes neither gain nor lose."""
        room, corridor = self.classes.index(ROOM), self.classes.index(CORRIDOR)
        both, top = list(logits), max(logits[room], logits[corridor])
        both[room], both[corridor] = top - max(margin, 0), top + min(margin, 0)
        return both

    def head_for(self, has_rear: bool) -> str:
        return SURROUND if has_rear and SURROUND in self.heads else FRONT

    def logits_of(self, observation: Observation) -> list[float]:
        head = self.head_for(observation.has_rear)
        return list(self.logits_from(head, inputs_of(self.inputs, head, [observation]))[0].tolist())

    def logits_from(self, head: str, inputs: np.ndarray) -> np.ndarray:
        return self.heads[head].outputs(inputs) * self.heads[head].inverse_temperature


UNTRAINED = Model(SCENE_CLASSES, GEOMETRIC, {}, 0.0, ())
"""A model with no ELM. A pipeline with it only observes, which is how training gets its inputs."""
