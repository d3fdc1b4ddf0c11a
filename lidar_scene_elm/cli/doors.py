"""scene_elm doors"""

from __future__ import annotations

import argparse
import csv
import logging
import sys
from collections.abc import Iterator

from lidar_scene_elm.cli.options import RECORDINGS_HELP, add_pipeline, pipeline_of
from lidar_scene_elm.recordings.playback import classified, with_places
from lidar_scene_elm.recordings.recording import (
    Labels,
    SourceSettings,
    itinerary_of,
    open_recording,
)
from lidar_scene_elm.recordings.text import as_cell
from lidar_scene_elm.scoring.door_log import DoorLog

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="BAG", help=RECORDINGS_HELP)
    text = "a row when a door is first known, and whenever its state changes; --places adds names"
    parser.add_argument("--states", action="store_true", help=text)
    add_pipeline(parser)


def run(options: argparse.Namespace) -> None:
    pipeline, log, has_poses = pipeline_of(options), DoorLog(), False
    source = SourceSettings.pick(vars(options))
    if source.places:
        itinerary_of(options.recording, source)  # says so if the robot is not on that map
    with (
        open_recording(options.recording, source, Labels.IGNORED) as plain,
        with_places(plain, options.recording, source, pipeline) as recording,
    ):
        for seen, _ in classified(recording, pipeline):
            log.add(seen.time, pipeline.known_doors, pipeline.tracks.withdrawn)
            has_poses |= seen.observation.position is not None
    if not has_poses:
        _log.warning(
            "%s has no odometry, and its scans give no poses to track doors by", plain.name
        )
    rows = _state_rows(log) if options.states else _door_rows(log)
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)


def _door_rows(doors: DoorLog) -> Iterator[list[object]]:
    yield ["time", "id", "x", "y", "yaw", "width", "confidence"]
    for time, door in doors.rows():
        numbers = (door.position.real, door.position.imag, door.yaw, door.width, door.confidence)
        yield [f"{time:.3f}", door.id, *(f"{each:.3f}" for each in numbers)]


def _state_rows(log: DoorLog) -> Iterator[list[object]]:
    yield ["time", "id", "name", "x", "y", "state"]
    for time, known in log.changes():
        x, y = (f"{each:.3f}" for each in (known.door.position.real, known.door.position.imag))
        yield [f"{time:.3f}", known.door.id, as_cell(known.name), x, y, known.state]
