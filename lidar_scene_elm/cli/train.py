"""scene_elm train"""

from __future__ import annotations

import argparse

from lidar_scene_elm.cli.options import add_recordings, add_report, add_settings
from lidar_scene_elm.jobs.training import TrainingJob
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings
from lidar_scene_elm.training.recipe import TrainingSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recordings(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument(
        "--from", dest="base", metavar="MODEL", help="a model to adapt, or 'shipped'"
    )
    add_report(parser)
    add_settings(parser, training=TrainingSettings, recordings=SourceSettings, lidar=LidarSettings)


def run(options: argparse.Namespace) -> None:
    job = TrainingJob(
        options.recordings,
        options.output,
        options.base,
        options.report,
        TrainingSettings.pick(vars(options)),
        SourceSettings.pick(vars(options)),
        LidarSettings.pick(vars(options)),
    )
    print(job.run())
