"""scene_elm classify"""

from __future__ import annotations

import argparse
import csv
import sys

from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.cli.options import RECORDINGS_HELP, add_pipeline, add_report, pipeline_of
from lidar_scene_elm.learn.model_file import model_path
from lidar_scene_elm.pipeline import Result
from lidar_scene_elm.recordings.playback import classified, with_places
from lidar_scene_elm.recordings.recording import (
    Labels,
    SourceSettings,
    itinerary_of,
    open_recording,
    paths_of,
)
from lidar_scene_elm.recordings.text import as_cell
from lidar_scene_elm.report.tables import door_table, state_tables
from lidar_scene_elm.scoring.evaluation import Evaluation

_DETAILS = ["x", "y", "yaw", "door_distance"]
_PLACES = ["place", "place_class"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="BAG", help=RECORDINGS_HELP)
    text = "add the robot's x, y and yaw in the frame of the poses, and door_distance"
    parser.add_argument("--details", action="store_true", help=text)
    add_report(parser)
    add_pipeline(parser)


def run(options: argparse.Namespace) -> None:
    check_outputs([options.report], [model_path(options.model), *paths_of([options.recording])])
    pipeline, source = pipeline_of(options), SourceSettings.pick(vars(options))
    itinerary = itinerary_of(options.recording, source) if source.places else None
    with (
        open_recording(options.recording, source, Labels.IGNORED) as plain,
        with_places(plain, options.recording, source, pipeline) as recording,
    ):
        drive = Evaluation(pipeline.classes)
        drive.start(recording.name)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        more = (_DETAILS if options.details else []) + (_PLACES if itinerary else [])
        writer.writerow(["time", "label", "confidence", *more])
        for seen, result in classified(recording, pipeline):
            row = [f"{seen.time:.3f}", as_cell(result.label), f"{result.confidence:.4f}"]
            row += _details(result) if options.details else []
            if itinerary and (labeller := pipeline.labeller):
                row += map(
                    as_cell, (UNKNOWN,) * 2 if labeller.is_mislocalised else itinerary.at(seen.time)
                )
            writer.writerow(row)
            if options.report:
                drive.add(seen, result, pipeline)
    if options.report:
        from lidar_scene_elm.report.drive_page import drive_tables, write_report

        drive.describe(pipeline)
        log = drive.tracks[0].drive_log.log
        tables = [
            *drive_tables(drive.tracks[0]),
            door_table(log.rows()),
            *state_tables(log.changes()),
        ]
        write_report(options.report, f"Labels and doors of {recording.name}", tables, drive)


def _details(result: Result) -> list[str]:
    sweep = result.observation.sweep
    pose = [f"{each:.4f}" for each in sweep.pose.robot[1:4]] if sweep.pose else [""] * 3
    return [*pose, f"{result.door_distance:.3f}"]
