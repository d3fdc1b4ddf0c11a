"""scene_elm go"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base import exits
from lidar_scene_elm.cli.options import add_namespace, namespace_of
from lidar_scene_elm.nodes.main import require_ros
from lidar_scene_elm.places.names import checked_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="+", metavar="NAME", help="a place's name")
    add_namespace(parser)


def run(options: argparse.Namespace) -> None:
    require_ros()
    from lidar_scene_elm.nodes.common.runtime import ros_started
    from lidar_scene_elm.nodes.go import Go

    name, namespace = checked_name(" ".join(options.name)), namespace_of(options)
    stop = exits.stop_requests()
    with ros_started([]):
        Go(namespace).to(name, stop)
