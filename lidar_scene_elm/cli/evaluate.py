"""scene_elm evaluate"""

from __future__ import annotations

import argparse
import json

from lidar_scene_elm.base.cores import usable_cores
from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.cli.options import add_json, add_pipeline, add_recordings, add_report
from lidar_scene_elm.learn.model_file import load_model, model_path
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings, paths_of
from lidar_scene_elm.report.tables import announcement_tables, as_text, score_tables
from lidar_scene_elm.scoring.evaluation import evaluate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recordings(parser)
    add_json(parser)
    add_report(parser)
    add_pipeline(parser, with_a_map=False)


def run(options: argparse.Namespace) -> None:
    check_outputs([options.report], [model_path(options.model), *paths_of(options.recordings)])
    evaluation = evaluate(
        options.recordings,
        load_model(options.model, replay_buffers=False),
        SourceSettings.pick(vars(options)),
        LidarSettings.pick(vars(options)),
        SmoothingSettings.pick(vars(options)),
        usable_cores(),
    )
    scores = evaluation.scores()
    tables = score_tables("Scores", {"": scores}) + announcement_tables(scores)
    if options.report:
        from lidar_scene_elm.report.drive_page import write_report

        name = model_path(options.model).name if options.model else "the shipped model"
        write_report(options.report, f"Evaluation of {name}", tables, evaluation)
    print(json.dumps(scores.as_dict(), indent=2) if options.json else as_text(tables))
