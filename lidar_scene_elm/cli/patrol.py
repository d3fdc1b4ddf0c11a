"""scene_elm patrol"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base import exits
from lidar_scene_elm.cli.go import conclude, tell
from lidar_scene_elm.cli.options import add_namespace, connected


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "places, spots or doors, in order (default: all rooms, in a short order)"
    parser.add_argument("names", nargs="*", metavar="NAME", help=text)
    add_namespace(parser)


def run(options: argparse.Namespace) -> None:
    with connected(options) as client:
        conclude(client.patrol(options.names, on_progress=tell, stop=exits.stop_requests()))
