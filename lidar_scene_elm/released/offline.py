"""Names of earlier releases that need the offline libraries."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from lidar_scene_elm.base.progress import counted
from lidar_scene_elm.maps.typed_yaml import YamlNode
from lidar_scene_elm.recordings.playback import Seen, warn_of
from lidar_scene_elm.recordings.recording import Entry, Recording
from lidar_scene_elm.released.steps import Observer
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.training.examples.records import StoredTrack
from lidar_scene_elm.training.scene.training_set import TrainingSet

Typed, Lesson, Replay = YamlNode, TrainingSet, StoredTrack
_SCANS_AT_ONCE = 256


def observe(entries: Iterable[Entry], observer: Observer) -> Iterator[Seen]:
    for time, event, label in entries:
        if isinstance(event, Scan):
            yield Seen(time, label, observer.observe(event))
        else:
            observer.add(event)


def batches(recording: Recording, observer: Observer) -> Iterator[list[Seen]]:
    scans = counted(observe(recording.entries, observer), recording.scan_count, recording.name)
    problems: Counter[str] = Counter()
    while batch := list(itertools.islice(scans, _SCANS_AT_ONCE)):
        problems.update(seen.observation.problem for seen in batch)
        yield batch
    warn_of(recording.name, problems, observer.doubts())
