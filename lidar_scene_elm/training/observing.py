"""Recordings, run through the pipeline in batches."""

from __future__ import annotations

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lidar_scene_elm.base.progress import counted
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.recordings.recording import (
    Entry,
    Labels,
    Recording,
    SourceSettings,
    open_recording,
)
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.observer import Observation, Observer, View

_SCANS_AT_ONCE = 256
_log = logging.getLogger(__name__)


class Seen(NamedTuple):
    time: float
    truth: str
    observation: Observation


def observe(entries: Iterable[Entry], observer: Observer) -> Iterator[Seen]:
    for time, event, label in entries:
        if isinstance(event, Scan):
            yield Seen(time, label, observer.observe(event))
        else:
            observer.add(event)


def batches(recording: Recording, observer: Observer) -> Iterator[list[Seen]]:
    """The recording's scans, with progress, and a warning for each reason to reject some."""
    scans = counted(observe(recording.entries, observer), recording.scan_count, recording.name)
    problems: Counter[str] = Counter()
    while batch := list(itertools.islice(scans, _SCANS_AT_ONCE)):
        problems.update(seen.observation.problem for seen in batch if seen.observation.problem)
        yield batch
    for problem, count in problems.most_common(3):
        _log.warning("%s: %d scans are unusable: %s", recording.name, count, problem)
    for doubt in observer.doubts():
        _log.warning("%s: %s", recording.name, doubt)


def classified(recording: Recording, pipeline: Pipeline) -> Iterator[tuple[Seen, Result]]:
    for batch in batches(recording, pipeline.observer):
        yield from zip(batch, pipeline.results([seen.observation for seen in batch]), strict=True)


def usable_scans(
    arguments: Iterable[str],
    source: SourceSettings,
    lidar: LidarSettings,
    labels: Labels = Labels.REQUIRED,
) -> Iterator[Seen]:
    for argument in arguments:
        with open_recording(argument, source, labels) as recording:
            for batch in batches(recording, lidar.observer()):
                yield from (seen for seen in batch if seen.observation.view is not View.NONE)


def observations_by_class(
    arguments: Iterable[str],
    source: SourceSettings,
    lidar: LidarSettings,
    labels: Labels = Labels.REQUIRED,
) -> dict[str, list[Observation]]:
    by_class = defaultdict(list)
    for seen in usable_scans(arguments, source, lidar, labels):
        by_class[seen.truth].append(seen.observation)
    return dict(by_class)
