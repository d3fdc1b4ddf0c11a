"""scene_elm study"""

from __future__ import annotations

import argparse
import json

from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.cli.options import RECORDINGS_HELP, add_json, add_report, add_settings
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings, paths_of
from lidar_scene_elm.report.tables import as_text, score_tables, study_tables
from lidar_scene_elm.scoring.evaluation import evaluate
from lidar_scene_elm.training.classic.study import StudySettings, run_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side in ("--train", "--test"):
        parser.add_argument(side, nargs="+", required=True, metavar="BAG", help=RECORDINGS_HELP)
    add_json(parser)
    add_report(parser)
    add_settings(parser, study=StudySettings, recordings=SourceSettings, lidar=LidarSettings)


def run(options: argparse.Namespace) -> None:
    check_outputs([options.report], paths_of(options.train + options.test))
    source, lidar = SourceSettings.pick(vars(options)), LidarSettings.pick(vars(options))
    study = run_study(options.train, options.test, StudySettings.pick(vars(options)), source, lidar)
    tables = study_tables(study)
    if options.report:
        from lidar_scene_elm.report.drive_page import write_report

        evaluation = evaluate(options.test, study.default_model, source, lidar)
        scores = score_tables("The default recipe on every test scan", {"": evaluation.scores()})
        write_report(options.report, "The classic study", tables + scores, evaluation)
    print(json.dumps(study.as_dict(), indent=2) if options.json else as_text(tables))
