"""Recordings, run through the pipeline scan by scan."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lidar_scene_elm.base.cores import counted
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model import UNTRAINED
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.places.navigation.map_labeller import WRONG_POSE, MapLabeller
from lidar_scene_elm.places.storage.folder import load_places
from lidar_scene_elm.recordings.bag import LASER_SCAN, open_bag
from lidar_scene_elm.recordings.itinerary import MapFrames
from lidar_scene_elm.recordings.recording import (
    Entry,
    Labels,
    Recording,
    SourceSettings,
    open_recording,
    split_argument,
)
from lidar_scene_elm.recordings.topics import chosen_topic
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.sweep import Observation, View

_log = logging.getLogger(__name__)


class LabelledScan(NamedTuple):
    time: float
    truth: str
    observation: Observation


def played(entries: Iterable[Entry], pipeline: Pipeline) -> Iterator[tuple[LabelledScan, Result]]:
    for time, event, label in entries:
        if isinstance(event, Scan):
            result = pipeline.process(event)
            yield LabelledScan(time, label, result.observation), result
        else:
            pipeline.add(event)


def classified(recording: Recording, pipeline: Pipeline) -> Iterator[tuple[LabelledScan, Result]]:
    """`played`, with progress and warnings. Each warning is told once, even if it passes."""
    problems: Counter[str] = Counter()
    warnings: dict[str, None] = {}
    for seen, result in counted(
        played(recording.entries, pipeline), recording.scan_count, recording.name
    ):
        problems[seen.observation.sweep.problem] += 1
        if recording.pose_check and not recording.pose_check(seen.observation.sweep):
            seen, warnings[WRONG_POSE] = seen._replace(truth=UNKNOWN), None
        if pipeline.labeller and pipeline.labeller.is_mislocalised:
            warnings[WRONG_POSE] = None
        warnings |= dict.fromkeys(result.warnings)
        yield seen, result
    warn_of(recording.name, problems, warnings | dict.fromkeys(pipeline.warnings()))


def warn_of(name: str, problems: Counter[str], warnings: Iterable[str]) -> None:
    """`problems` counts the scans by why they are unusable."""
    del problems[""]
    for problem, count in problems.most_common(3):
        _log.warning("%s: %d scans are unusable: %s", name, count, problem)
    for doubt in warnings:
        _log.warning("%s: %s", name, doubt)


def observed(recording: Recording, lidar: LidarSettings) -> Iterator[LabelledScan]:
    """The recording's scans as the scene ELM would get them."""
    return (seen for seen, _ in classified(recording, Pipeline(UNTRAINED, lidar)))


def usable_scans(
    arguments: Iterable[str],
    source: SourceSettings,
    lidar: LidarSettings,
    labels: Labels = Labels.REQUIRED,
) -> Iterator[LabelledScan]:
    for argument in arguments:
        with open_recording(argument, source, labels) as recording:
            yield from (
                seen
                for seen in observed(recording, lidar)
                if seen.observation.view is not View.NONE
            )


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


@contextmanager
def with_places(
    recording: Recording, argument: str, source: SourceSettings, pipeline: Pipeline
) -> Iterator[Recording]:
    """If `source` names places, the recording's playback localises the pipeline on them."""
    if not source.places:
        yield recording
        return
    places = load_places(source.places)
    with open_bag(split_argument(argument)[1]) as bag:
        frames = MapFrames(
            bag, chosen_topic(bag, LASER_SCAN, source.scan_topic, "scan"), places.frame
        )
        pipeline.use_map(MapLabeller(places))
        pipeline.localise = frames.onto_the_map

        def in_step() -> Iterator[Entry]:
            for entry in recording.entries:
                if isinstance(entry.event, Scan):
                    frames.to_the_next_scan()
                yield entry

        yield recording._replace(entries=in_step())
