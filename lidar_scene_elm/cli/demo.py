"""scene_elm demo"""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.cli.options import add_settings
from lidar_scene_elm.nodes.main import require_ros
from lidar_scene_elm.recordings.recording import SourceSettings


@dataclass(frozen=True)
class DemoSettings(Settings):
    speed: float = setting(8.0, "How many times faster than it was recorded to replay.", (0.1, 1e6))
    seed: int = setting(0, "Seed of the simulated home.", (0, 2**32 - 1))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "replay this bag to the shipped model, instead of a simulated tour"
    parser.add_argument("bag", nargs="?", metavar="BAG", help=text)
    text = "where to leave the model and the report (default: demo_output)"
    parser.add_argument(
        "-o", "--output", type=Path, default="demo_output", metavar="DIR", help=text
    )
    add_settings(parser, demo=DemoSettings, recordings=SourceSettings)


def run(options: argparse.Namespace) -> None:
    require_ros()
    from lidar_scene_elm.demo.demo import run_demo

    demo, source = DemoSettings.pick(vars(options)), SourceSettings.pick(vars(options))
    run_demo(options.bag, options.output, demo.speed, source, demo.seed)
