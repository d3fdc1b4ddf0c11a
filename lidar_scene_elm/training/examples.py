"""Training scans as records of fixed size, in a temporary file so that memory does not grow."""

from __future__ import annotations

import itertools
import logging
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import in_parallel
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import scratch_in, writing_scratch
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN, check_classes, in_order
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.recordings.playback import Seen, observed
from lidar_scene_elm.recordings.recording import SourceSettings, open_recording
from lidar_scene_elm.scan.inputs import heads_of, input_count, inputs_of
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import NO_RETURN, RING_SIZE
from lidar_scene_elm.scan.sweep import Changeover, Observation, Pose, Sweep, View

_UNSEEN = -1
INDEX = np.dtype(
    [("track", "i4"), ("time", "f8"), ("elapsed", "f4"), ("label", "i2"), ("rear", "?")]
)
_SCANS_AT_ONCE, _RUN_UP_SCANS = 128, 200  # the run-up lets the doors settle before a label

_ROWS_AT_ONCE, _SCANS_AT_ONCE = 2048, 256  # that are read, and encoded, in a few MB
_FEW_SCANS = 20  # a class with fewer may be a misspelt one
_log = logging.getLogger(__name__)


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
            yield from ((seen, pipeline.replay(seen.observation)) for seen in batch)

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
        records["position"] = [np.nan if o.position is None else o.position for o in observations]
        for record, each in zip(records, observations, strict=True):
            record["measured"] = np.where(each.sweep.visible, each.sweep.ring, _UNSEEN)
            if pose := each.sweep.pose:
                record["poses"] = pose.heading, pose.robot.x, pose.robot.y, pose.robot.yaw
                record["slip"] = tuple(pose.slip or Rigid())
                if change := pose.changeover:
                    record["changeover"] = True, *change.frames, change.spoiled, change.lost
        index["time"] = [seen.time for seen in scans]
        index["elapsed"] = [each.sweep.elapsed for each in observations]
        index["rear"] = [each.has_rear for each in observations]
    return records, index, [seen.truth for seen in scans]


def _decoded(entry: np.void, record: np.void, truth: str) -> Seen:
    visible, pose = record["measured"] != _UNSEEN, None
    measured = np.where(visible, record["measured"], NO_RETURN).astype(np.float32)
    if not np.isnan(record["position"]):
        heading, *robot = record["poses"].tolist()
        changes, shift, turn, *flags = record["changeover"].tolist()
        changeover = Changeover(Rigid(shift, turn), *flags) if changes else None
        slip = Rigid(*record["slip"].tolist())
        pose = Pose(complex(record["position"]), heading, Odometry(0.0, *robot), changeover, slip)
    sweep = Sweep(float(entry["elapsed"]), measured, visible, visible.all(), pose=pose)
    view = View.MEMORY if entry["rear"] else View.FRONT
    observation = Observation(sweep, record["ring"].astype(np.float32), view)
    return Seen(float(entry["time"]), truth, observation)


def record_type(kind: str) -> np.dtype:
    inputs = [(head, "f2", (input_count(kind),)) for head in heads_of(kind)]
    rings = [(name, "f2", (RING_SIZE,)) for name in ("ring", "measured")]
    pose = [("position", "c8"), ("poses", "f4", (4,)), ("changeover", "?,c8,f4,?,?")]
    return np.dtype([*inputs, *rings, *pose, ("slip", "c8,f4")])


class Examples:
    """`index` has a few bytes for each scan. `chunks` reads back its inputs, ring and position."""

    def __init__(self, kind: str, file: IO[bytes], workers: int = 1) -> None:
        """Several workers need a file with a name."""
        self.kind, self._file, self.workers = kind, file, workers
        self.track_names: list[str] = []
        self._names = [UNKNOWN]
        self._parts = [np.zeros(0, INDEX)]

    def start(self, track_name: str) -> None:
        self.track_names.append(track_name)

    def add(self, records: np.ndarray, index: np.ndarray, labels: list[str]) -> None:
        self._names += sorted(set(labels) - set(self._names))
        check_classes(self._names[1:], at_least=0)
        index["label"] = [self._names.index(label) for label in labels]
        index["track"] = len(self.track_names) - 1
        self._parts.append(index)
        with writing_scratch():
            self._file.write(records.tobytes())
            self._file.flush()

    def read(
        self,
        arguments: Iterable[str],
        source: SourceSettings,
        lidar: LidarSettings,
        known: Sequence[str] = (),
    ) -> None:
        """`known` classes are no typos, however few their scans."""
        with scratch_in() as scratch:
            work = partial(_encode_recording, self.kind, source, lidar, scratch)
            for name, file, index, labels in in_parallel(
                work, list(enumerate(arguments)), self.workers
            ):
                self.start(name)
                self.add(np.empty(0), index, labels)
                with writing_scratch(), file.open("rb") as records:
                    shutil.copyfileobj(records, self._file)
                    self._file.flush()
                file.unlink()
        counts = self.counts()
        if not counts:
            raise InputError(f"no usable scan has a label in {', '.join(self.track_names)}")
        _log.info("scans: %s", ", ".join(f"{count} {name}" for name, count in counts.items()))
        for name, count in counts.items():
            if count < _FEW_SCANS and name not in (*SCENE_CLASSES, *known):
                _log.warning("the class %r has only %d scans; is it a typo?", name, count)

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
        record = record_type(self.kind)
        for start in range(0, len(self.index), _ROWS_AT_ONCE):
            self._file.seek(start * record.itemsize)
            records = np.frombuffer(self._file.read(_ROWS_AT_ONCE * record.itemsize), record)
            yield slice(start, start + len(records)), records

    def replays(self, wanted: np.ndarray) -> list[StoredTrack]:
        """One for each track with a wanted scan. The others count as unlabelled."""
        index, file = self.index, self._file.name if self.workers > 1 else self._file
        replays = []
        for track in np.unique(index["track"][wanted]).tolist():
            own = slice(*index["track"].searchsorted([track, track + 1]))
            entries = index[own].copy()
            entries["label"] *= wanted[own]
            replays.append(
                StoredTrack(
                    self.track_names[track], file, self.kind, own.start, entries, self._names
                )
            )
        return replays

    def rows(self, head: str, chosen: np.ndarray) -> np.ndarray:
        """One head's inputs for scans given by rising indices, which may repeat."""
        parts = [
            records[head][chosen[(chosen >= part.start) & (chosen < part.stop)] - part.start]
            for part, records in self.chunks()
        ]
        return np.concatenate(parts).astype(np.float32)


@contextmanager
def open_examples(kind: str, workers: int = 1) -> Iterator[Examples]:
    with scratch_in() as scratch, (scratch / "scans").open("w+b") as file:
        yield Examples(kind, file, workers)


def _encode_recording(
    kind: str, source: SourceSettings, lidar: LidarSettings, folder: Path, job: tuple[int, str]
) -> tuple[str, Path, np.ndarray, list[str]]:
    """Its name, a file of its records, their index and their labels."""
    path, parts = folder / str(job[0]), [np.zeros(0, INDEX)]
    labels: list[str] = []
    with open_recording(job[1], source) as recording:
        scans = observed(recording, lidar)
        while batch := list(itertools.islice(scans, _SCANS_AT_ONCE)):
            records, index, truths = encode(kind, batch)
            with writing_scratch(), path.open("ab") as file:
                file.write(records.tobytes())
            parts.append(index)
            labels += map(sys.intern, truths)
    return recording.name, path, np.concatenate(parts), labels
