"""scene_elm classify"""

from __future__ import annotations

import argparse
import csv
import sys

from lidar_scene_elm.cli.options import RECORDINGS_HELP, add_model, add_settings
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, open_recording
from lidar_scene_elm.recordings.text import as_cell
from lidar_scene_elm.training.observing import classified


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", metavar="BAG", help=RECORDINGS_HELP)
    add_model(parser)
    add_settings(
        parser, recordings=SourceSettings, lidar=LidarSettings, smoothing=SmoothingSettings
    )


def run(options: argparse.Namespace) -> None:
    values, model = vars(options), load_model(options.model, rehearsal=False)
    pipeline = Pipeline(model, LidarSettings.pick(values), SmoothingSettings.pick(values))
    with open_recording(
        options.recording, SourceSettings.pick(values), Labels.IGNORED
    ) as recording:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["time", "label", "confidence"])
        for seen, result in classified(recording, pipeline):
            writer.writerow([f"{seen.time:.3f}", as_cell(result.label), f"{result.confidence:.4f}"])
