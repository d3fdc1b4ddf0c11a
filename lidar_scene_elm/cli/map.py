"""scene_elm map"""

from __future__ import annotations

import argparse
import logging
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path

from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.cli.options import add_model, add_settings
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.places.navigation.localisation import ROBOT_RADIUS_RANGE
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.storage.folder import REPORT

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FolderSettings(Settings):
    robot_radius: float | None = setting(
        None, "Metres by which the keep-out mask is grown.", ROBOT_RADIUS_RANGE, kind=float
    )
    placement: int | None = setting(
        None, "Which of several ways that the folder's places fit a new map.", (1, 99), kind=int
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a Nav2 map's YAML file, or a bag with an OccupancyGrid"
    parser.add_argument("map", type=Path, metavar="MAP", help=text)
    text = "the folder to write; names, edits and speeds in it carry over"
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help=text)
    parser.add_argument("--map-topic", default="", metavar="TOPIC", help="which of a bag's maps")
    add_model(parser)
    add_settings(parser, speeds=SpeedSettings, folder=FolderSettings)
    parser.set_defaults(**dict.fromkeys(SpeedSettings.specs()))  # the folder's, unless given


def run(options: argparse.Namespace) -> None:
    values, folder = vars(options), typed_path(options.output)
    speeds = {name: values[name] for name in SpeedSettings.specs() if values[name] is not None}
    source, more = typed_path(options.map), asdict(FolderSettings.pick(values))
    places = map_places(source, folder, options.model, options.map_topic, speeds, **more)
    if not places.by_id:
        _log.warning("the map has no free space to speak of; check its negate and free_thresh")
    print(f"Saved {places.summary()} to {folder}; see {folder / REPORT}")
    print(f"To correct them in a browser: scene_elm edit {shlex.quote(str(folder))}")
