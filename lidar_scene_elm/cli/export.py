"""scene_elm export"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs, replacing
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.cli.options import add_recordings, add_settings
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.playback import usable_scans
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, paths_of
from lidar_scene_elm.recordings.table import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recordings(parser)
    text = "the table to write: commas in a .csv, else tabs"
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help=text)
    parser.add_argument("--all", action="store_true", help="write unlabelled scans too, as unknown")
    add_settings(parser, recordings=SourceSettings, lidar=LidarSettings)


def run(options: argparse.Namespace) -> None:
    check_outputs([options.output], paths_of(options.recordings))
    source, lidar = SourceSettings.pick(vars(options)), LidarSettings.pick(vars(options))
    scans = usable_scans(options.recordings, source, lidar, Labels.OPTIONAL)
    rows = ((s.truth, s.observation.raw) for s in scans if options.all or s.truth != UNKNOWN)
    with replacing(options.output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        count = write_table(file, rows, "," if options.output.lower().endswith(".csv") else "\t")
        if not count:
            raise InputError("no usable scan has a label; give LABEL=PATH, or --all")
    print(f"Saved {count} scans to {options.output}")
