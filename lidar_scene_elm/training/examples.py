"""Training scans, kept in a temporary file so that memory does not grow with them."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import UNKNOWN, check_classes, in_order
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings, open_recording
from lidar_scene_elm.scan.inputs import heads_of, input_count, inputs_of
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.observer import Observation, View
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.ring import FRONT_SIZE, RING_SIZE
from lidar_scene_elm.scan.sweep import Pose, Sweep
from lidar_scene_elm.training.observing import Seen, batches

_ROWS_AT_ONCE = 2048
_RUN_UP_SCANS = 200
_FEW_SCANS = 20
_UNSEEN = -1
_INDEX = np.dtype(
    [("track", "i4"), ("time", "f8"), ("elapsed", "f4"), ("label", "i2"), ("rear", "?")]
)
_log = logging.getLogger(__name__)


def encode(kind: str, scans: Sequence[Seen]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The arguments of `Examples.add` for those of the scans that are usable."""
    scans = [seen for seen in scans if seen.observation.view is not View.NONE]
    observations = [seen.observation for seen in scans]
    records, index = np.zeros(len(scans), _record_type(kind)), np.zeros(len(scans), _INDEX)
    if scans:
        for head in heads_of(kind):
            records[head] = inputs_of(kind, head, observations)
        records["ring"] = [each.ring for each in observations]
        records["raw"] = [each.raw for each in observations]
        records["position"] = [np.nan if o.position is None else o.position for o in observations]
        for record, each in zip(records, observations, strict=True):
            if each.sweep and (pose := each.sweep.pose):
                record["measured"] = np.where(each.sweep.visible, each.sweep.ring, _UNSEEN)
                record["poses"] = pose.heading, pose.robot.x, pose.robot.y, pose.robot.yaw
        index["time"] = [seen.time for seen in scans]
        index["elapsed"] = [each.elapsed for each in observations]
        index["rear"] = [each.has_rear for each in observations]
    return records, index, [seen.truth for seen in scans]


def _decoded(entry: np.void, record: np.void, truth: str) -> Seen:
    ring, raw = (record[name].astype(np.float32) for name in ("ring", "raw"))
    view = View.MEMORY if entry["rear"] else View.FRONT
    position = None if np.isnan(record["position"]) else complex(record["position"])
    observation = Observation(ring, raw, view, float(entry["elapsed"]), position=position)
    if position is not None:
        visible, (heading, *robot) = record["measured"] != _UNSEEN, record["poses"].tolist()
        measured = np.where(visible, record["measured"], NO_RETURN).astype(np.float32)
        pose = Pose(position, heading, Odometry(0.0, *robot))
        observation.sweep = Sweep(observation.elapsed, measured, visible, visible.all(), pose=pose)
    return Seen(float(entry["time"]), truth, observation)


class Examples:
    """`index` has a few bytes for each scan. `chunks` reads back its inputs, ring and position."""

    def __init__(self, kind: str, file: IO[bytes]) -> None:
        self.kind, self._file = kind, file
        self.track_names: list[str] = []
        self._names = [UNKNOWN]
        self._parts = [np.zeros(0, _INDEX)]

    def start(self, track_name: str) -> None:
        self.track_names.append(track_name)

    def add(self, records: np.ndarray, index: np.ndarray, labels: list[str]) -> None:
        self._names += sorted(set(labels) - set(self._names))
        check_classes(self._names[1:], at_least=0)
        index["label"] = [self._names.index(label) for label in labels]
        index["track"] = len(self.track_names) - 1
        self._parts.append(index)
        self._file.write(records.tobytes())

    def read(self, arguments: Iterable[str], source: SourceSettings, lidar: LidarSettings) -> None:
        for argument in arguments:
            with open_recording(argument, source) as recording:
                self.start(recording.name)
                for batch in batches(recording, lidar.observer()):
                    self.add(*encode(self.kind, batch))
        counts = self.counts()
        if not counts:
            raise InputError(f"no usable scan has a label in {', '.join(self.track_names)}")
        _log.info("scans: %s", ", ".join(f"{count} {name}" for name, count in counts.items()))
        for name in (name for name, count in counts.items() if count < _FEW_SCANS):
            _log.warning("the class %r has only %d scans; is it a typo?", name, counts[name])

    @property
    def index(self) -> np.ndarray:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def counts(self) -> dict[str, int]:
        counts = dict(zip(self._names, np.bincount(self.index["label"]).tolist(), strict=False))
        return {name: counts[name] for name in in_order(counts)}

    def labels(self, classes: Sequence[str]) -> np.ndarray:
        """Each scan's index in `classes`, or -1."""
        numbers = [classes.index(name) if name in classes else -1 for name in self._names]
        return np.array(numbers)[self.index["label"]]

    @property
    def chunk_count(self) -> int:
        return -(-len(self.index) // _ROWS_AT_ONCE)

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        record = _record_type(self.kind)
        for start in range(0, len(self.index), _ROWS_AT_ONCE):
            self._file.seek(start * record.itemsize)
            records = np.frombuffer(self._file.read(_ROWS_AT_ONCE * record.itemsize), record)
            yield slice(start, start + len(records)), records

    def replayed(self, wanted: np.ndarray) -> Iterator[tuple[int, list[Seen]]]:
        """Each track's scans again, in batches, but for long runs of scans that are not wanted."""
        for part, records in self.chunks():
            if wanted[part.start : part.stop + _RUN_UP_SCANS].any():
                index = self.index[part]
                for track in np.unique(index["track"]).tolist():
                    own = index["track"] == track
                    truths = np.where(wanted[part], index["label"], 0)[own]
                    rows = zip(index[own], records[own], truths, strict=True)
                    yield track, [_decoded(a, b, self._names[truth]) for a, b, truth in rows]

    def rows(self, head: str, chosen: np.ndarray) -> np.ndarray:
        """One head's inputs for scans given by rising indices, which may repeat."""
        parts = [
            records[head][chosen[(chosen >= part.start) & (chosen < part.stop)] - part.start]
            for part, records in self.chunks()
        ]
        return np.concatenate(parts).astype(np.float32)


@contextmanager
def open_examples(kind: str) -> Iterator[Examples]:
    with tempfile.TemporaryFile() as file:
        yield Examples(kind, file)


def _record_type(kind: str) -> np.dtype:
    inputs = [(head, "f2", (input_count(kind),)) for head in heads_of(kind)]
    rings = [
        ("ring", "f2", (RING_SIZE,)),
        ("measured", "f2", (RING_SIZE,)),
        ("raw", "f2", (FRONT_SIZE,)),
    ]
    return np.dtype([*inputs, *rings, ("position", "c8"), ("poses", "f4", (4,))])
