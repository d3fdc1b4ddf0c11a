"""A training scan as a record of fixed size, and records as scans again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.recordings.playback import Seen
from lidar_scene_elm.scan.inputs import heads_of, input_count, inputs_of
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.resample import NO_RETURN
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import FRONT_SIZE, RING_SIZE
from lidar_scene_elm.scan.sweep import Changeover, Observation, Pose, Sweep, View

_UNSEEN = -1
INDEX = np.dtype(
    [("track", "i4"), ("time", "f8"), ("elapsed", "f4"), ("label", "i2"), ("rear", "?")]
)
_SCANS_AT_ONCE, _RUN_UP_SCANS = 128, 200  # the run-up lets the doors settle before a label


class StoredTrack(NamedTuple):
    """One track's scans, which another process can read back."""

    name: str
    file: str | IO[bytes]
    kind: str
    first: int
    entries: np.ndarray
    labels: list[str]  # by an entry's label; the first is unknown

    def number_of(self, seen: Seen) -> int:
        """Among the scans of all tracks."""
        return self.first + int(self.entries["time"].searchsorted(seen.time))

    def through(self, pipeline: Pipeline) -> Iterator[tuple[Seen, Result]]:
        for batch in self.batches():
            yield from ((seen, pipeline.process(seen.observation)) for seen in batch)

    def batches(self) -> Iterator[list[Seen]]:
        """Long runs without a label are left out."""
        record = record_type(self.kind)
        with (
            Path(self.file).open("rb")
            if isinstance(self.file, str)
            else nullcontext(self.file) as file
        ):
            for start in range(0, len(self.entries), _SCANS_AT_ONCE):
                end = start + _SCANS_AT_ONCE
                if self.entries["label"][start : end + _RUN_UP_SCANS].any():
                    entries = self.entries[start:end]
                    file.seek((self.first + start) * record.itemsize)
                    records = np.frombuffer(file.read(len(entries) * record.itemsize), record)
                    pairs = zip(entries, records, strict=True)
                    yield [_decoded(a, b, self.labels[a["label"]]) for a, b in pairs]


def encode(kind: str, scans: Sequence[Seen]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The arguments of `Examples.add` for those of the scans that are usable."""
    scans = [seen for seen in scans if seen.observation.view is not View.NONE]
    observations = [seen.observation for seen in scans]
    records, index = np.zeros(len(scans), record_type(kind)), np.zeros(len(scans), INDEX)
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
                if change := pose.changeover:
                    record["changeover"] = True, *change.frames, change.spoiled, change.lost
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
        changes, shift, turn, *flags = record["changeover"].tolist()
        changeover = Changeover(Rigid(shift, turn), *flags) if changes else None
        pose = Pose(position, heading, Odometry(0.0, *robot), changeover)
        observation.sweep = Sweep(observation.elapsed, measured, visible, visible.all(), pose=pose)
    return Seen(float(entry["time"]), truth, observation)


def record_type(kind: str) -> np.dtype:
    inputs = [(head, "f2", (input_count(kind),)) for head in heads_of(kind)]
    rings = [
        ("ring", "f2", (RING_SIZE,)),
        ("measured", "f2", (RING_SIZE,)),
        ("raw", "f2", (FRONT_SIZE,)),
    ]
    pose = [("position", "c8"), ("poses", "f4", (4,)), ("changeover", "?,c8,f4,?,?")]
    return np.dtype([*inputs, *rings, *pose])
