"""scene_elm simulate"""

from __future__ import annotations

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

from lidar_scene_elm.base.cores import usable_cores
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.cli.options import add_settings
from lidar_scene_elm.maps.paint import LABEL_IMAGE
from lidar_scene_elm.recordings.tours import TourSettings, write_tours
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import load_map


@dataclass(frozen=True)
class ManyTours(Settings):
    tours: int = setting(
        1, "Tours, with rising seeds. Several become bags in the output.", (1, 10_000)
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="BAG", help="a new folder"
    )
    parser.add_argument(
        "--map",
        type=Path,
        metavar="MAP.yaml",
        help="tour this Nav2 map or folder of places instead",
    )
    text = f"the map painted green, red and blue (default: {LABEL_IMAGE} beside it)"
    parser.add_argument("--labels", type=Path, metavar="IMAGE", help=text)
    add_settings(parser, tour=TourSettings, many=ManyTours, lidar=Lidar)


def run(options: argparse.Namespace) -> None:
    if options.labels and not options.map:
        raise InputError("--labels needs --map")
    settings, lidar = TourSettings.pick(vars(options)), Lidar.pick(vars(options))
    if options.map and settings.door_plays:
        raise InputError("--door-plays needs a simulated building; a map's paint shows no jambs")
    floor = load_map(options.map, options.labels) if options.map else None
    tours, folder = [(options.output, settings)], options.output
    if (count := ManyTours.pick(vars(options)).tours) > 1:
        seeds = range(settings.seed, settings.seed + count)
        tours = [(folder / f"tour_{seed}", replace(settings, seed=seed)) for seed in seeds]
        folder.mkdir(exist_ok=True)
    for (path, _), counts in zip(
        tours, write_tours(tours, lidar, floor, usable_cores()), strict=True
    ):
        print(f"Saved {path}: {', '.join(f'{n} {name}' for name, n in counts.items())} scans")
