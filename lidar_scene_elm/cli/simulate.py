"""scene_elm simulate"""

from __future__ import annotations

import argparse
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.cli.options import add_settings
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.painted_map import LABEL_IMAGE, load_map
from lidar_scene_elm.training.tours import TourSettings, write_tour


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="BAG", help="a new folder"
    )
    parser.add_argument("--map", type=Path, metavar="MAP.yaml", help="tour this Nav2 map instead")
    text = f"the map painted green, red and blue (default: {LABEL_IMAGE} beside it)"
    parser.add_argument("--labels", type=Path, metavar="IMAGE", help=text)
    add_settings(parser, tour=TourSettings, lidar=Lidar)


def run(options: argparse.Namespace) -> None:
    if options.labels and not options.map:
        raise InputError("--labels needs --map")
    settings, lidar = TourSettings.pick(vars(options)), Lidar.pick(vars(options))
    floor = load_map(options.map, options.labels) if options.map else None
    counts = write_tour(options.output, settings, lidar, floor)
    print(f"Saved {options.output}: {', '.join(f'{n} {name}' for name, n in counts.items())} scans")
