"""Training scans as records of fixed size, in a temporary file so that memory does not grow."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import counted
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import scratch_in, writing_scratch
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN, check_classes, in_order
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.recordings.playback import LabelledScan
from lidar_scene_elm.recordings.recording import Recording
from lidar_scene_elm.scan.inputs import heads_of, input_count, inputs_of
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.se2 import driven_along
from lidar_scene_elm.scan.sweep import View

INDEX = np.dtype(
    [
        ("track", "i4"),
        ("scan", "i4"),  # its number in the recording, in which the unusable ones count too
        ("time", "f8"),
        ("elapsed", "f4"),
        ("position", "c8"),  # NaN without a pose
        ("label", "i2"),
        ("rear", "?"),
    ]
)
_WARM_UP_SCANS, _WARM_UP_METRES = 400, 25.0  # before a wanted scan; the grid keeps less
_ROWS_AT_ONCE = 2048  # that are read, in a few MB
_FEW_SCANS = 20  # a class with fewer may be a misspelt one
_log = logging.getLogger(__name__)


class Source(NamedTuple):
    """How to read a recording again, also in another process."""

    name: str
    open: Callable[[], AbstractContextManager[Recording]]
    lidar: LidarSettings


class Drive(NamedTuple):
    """One recording of the examples."""

    source: Source
    first: int  # among all examples
    rows: np.ndarray  # of the index
    labels: list[str]  # by a row's label; the first is unknown
    wanted: np.ndarray  # the numbers of the scans that are asked for

    def through(self, pipeline: Pipeline) -> Iterator[tuple[int, LabelledScan, Result]]:
        """As the robot would, with each example's number. Long unwanted runs are left out."""
        rows = {scan: row for row, scan in enumerate(self.rows["scan"].tolist())}
        numbers = counted(range(self.wanted[-1] + 1), self.wanted[-1] + 1, "scoring")
        scans, driven = self.rows["scan"], driven_along(self.rows["position"].astype(complex))
        far_back = driven.searchsorted(driven[scans.searchsorted(self.wanted)] - _WARM_UP_METRES)
        starts = np.minimum(scans[far_back], self.wanted - _WARM_UP_SCANS)
        with self.source.open() as recording:
            for time, event, _ in recording.entries:
                if not isinstance(event, Scan):
                    pipeline.add(event)
                elif (number := next(numbers, -1)) < 0:
                    return
                elif number >= starts[self.wanted.searchsorted(number)]:
                    result = pipeline.process(event)
                    if (row := rows.get(number)) is not None:
                        truth = self.labels[self.rows["label"][row]]
                        yield (
                            self.first + row,
                            LabelledScan(time, truth, result.observation),
                            result,
                        )


def encode(
    kind: str, scans: Mapping[int, LabelledScan]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The arguments of `Examples.add` for the usable scans, which are given by their numbers."""
    usable = {n: seen for n, seen in scans.items() if seen.observation.view is not View.NONE}
    observations = [seen.observation for seen in usable.values()]
    records, index = np.zeros(len(usable), record_type(kind)), np.zeros(len(usable), INDEX)
    if usable:
        for head in heads_of(kind):
            records[head] = inputs_of(kind, head, observations)
        index["scan"], index["time"] = list(usable), [seen.time for seen in usable.values()]
        index["elapsed"] = [each.sweep.elapsed for each in observations]
        index["position"] = [np.nan if e.position is None else e.position for e in observations]
        index["rear"] = [each.has_rear for each in observations]
    return records, index, [seen.truth for seen in usable.values()]


def record_type(kind: str) -> np.dtype:
    return np.dtype([(head, "f2", (input_count(kind),)) for head in heads_of(kind)])


class Examples:
    """`index` has a few bytes for each scan. `chunks` reads back its inputs."""

    def __init__(self, kind: str, file: IO[bytes], workers: int = 1) -> None:
        self.kind, self._file, self.workers = kind, file, workers
        self._sources: list[Source] = []
        self._names = [UNKNOWN]
        self._parts = [np.zeros(0, INDEX)]

    @property
    def track_names(self) -> list[str]:
        return [source.name for source in self._sources]

    def start(self, source: Source) -> None:
        self._sources.append(source)

    def add(self, records: np.ndarray, index: np.ndarray, labels: list[str]) -> None:
        self._names += sorted(set(labels) - set(self._names))
        check_classes(self._names[1:], at_least=0)
        index["label"] = [self._names.index(label) for label in labels]
        index["track"] = len(self._sources) - 1
        self._parts.append(index)
        with writing_scratch():
            self._file.write(records.tobytes())
            self._file.flush()

    def add_file(self, records: Path, index: np.ndarray, labels: list[str]) -> None:
        """The file is used up."""
        self.add(np.empty(0), index, labels)
        with writing_scratch(), records.open("rb") as file:
            shutil.copyfileobj(file, self._file)
            self._file.flush()
        records.unlink()

    def check(self, known: Sequence[str] = ()) -> None:
        """`known` classes are no typos, however few their scans."""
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

    def drives(self, wanted: np.ndarray) -> list[Drive]:
        """One for each recording with a wanted scan, which must have a label."""
        index, drives = self.index, []
        for track in np.unique(index["track"][wanted]).tolist():
            first, end = index["track"].searchsorted([track, track + 1]).tolist()
            rows, source = index[first:end], self._sources[track]
            drives.append(Drive(source, first, rows, self._names, rows["scan"][wanted[first:end]]))
        return drives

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
