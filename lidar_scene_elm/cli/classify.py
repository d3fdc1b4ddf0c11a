"""scene_elm classify"""

from __future__ import annotations

import argparse
import csv
import sys

from lidar_scene_elm.cli.options import (
    RECORDINGS_HELP,
    add_pipeline,
    pipeline_of,
)
from lidar_scene_elm.pipeline import Result
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, open_recording
from lidar_scene_elm.recordings.text import as_cell
from lidar_scene_elm.training.observing import classified

_DETAILS = ["x", "y", "yaw", "door_distance"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="BAG", help=RECORDINGS_HELP)
    text = "add the robot's x, y and yaw in the odometry's frame, and door_distance"
    parser.add_argument("--details", action="store_true", help=text)
    add_pipeline(parser)


def run(options: argparse.Namespace) -> None:
    pipeline, source = pipeline_of(options), SourceSettings.pick(vars(options))
    with open_recording(options.recording, source, Labels.IGNORED) as recording:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["time", "label", "confidence", *_DETAILS * options.details])
        for seen, result in classified(recording, pipeline):
            row = [f"{seen.time:.3f}", as_cell(result.label), f"{result.confidence:.4f}"]
            writer.writerow(row + (_details(result) if options.details else []))


def _details(result: Result) -> list[str]:
    sweep = result.observation.sweep
    pose = [f"{each:.4f}" for each in sweep.pose.robot[1:4]] if sweep and sweep.pose else [""] * 3
    return [*pose, f"{result.door_distance:.3f}"]
