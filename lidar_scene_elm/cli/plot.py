"""scene_elm plot"""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs, replacing
from lidar_scene_elm.base.labels import UNKNOWN, check_classes
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.cli.options import add_recordings, add_settings
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.playback import observations_by_class
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, paths_of
from lidar_scene_elm.report.page import save_figure
from lidar_scene_elm.report.plots import class_plots


@dataclass(frozen=True)
class PlotSettings(Settings):
    scans: int = setting(3, "Scans drawn for each class, spread over the recordings.", (1, 1000))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recordings(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="a .png or .svg")
    add_settings(parser, plot=PlotSettings, recordings=SourceSettings, lidar=LidarSettings)


def run(options: argparse.Namespace) -> None:
    picture_format = Path(options.output).suffix[1:].lower()
    settings = PlotSettings.pick(vars(options))
    if picture_format not in ("png", "svg"):
        raise InputError(f"{options.output}: the name must end in .png or .svg")
    check_outputs([options.output], paths_of(options.recordings))
    source, lidar = SourceSettings.pick(vars(options)), LidarSettings.pick(vars(options))
    by_class = observations_by_class(options.recordings, source, lidar, Labels.OPTIONAL)
    if not by_class:
        raise InputError("no scan is usable, so there is nothing to draw")
    if len(by_class) > 1:
        by_class.pop(UNKNOWN, None)
        check_classes(list(by_class), at_least=1)
    with replacing(options.output) as draft:
        save_figure(class_plots(by_class, settings.scans), draft, picture_format)
    print(f"Saved {options.output}")
