"""scene_elm rebuild"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.cli.options import add_settings
from lidar_scene_elm.jobs.training import held_out_tables
from lidar_scene_elm.learn.model_file import save_model
from lidar_scene_elm.report.tables import as_text
from lidar_scene_elm.training.shipped.rebuild import RebuildSettings, rebuilt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    add_settings(parser, simulation=RebuildSettings)


def run(options: argparse.Namespace) -> None:
    settings = RebuildSettings.pick(vars(options))
    check_outputs([], archive=options.output)
    trained = rebuilt(settings)
    save_model(trained.model, options.output)
    print(f"{as_text(held_out_tables(trained))}\n\nSaved {options.output}")
