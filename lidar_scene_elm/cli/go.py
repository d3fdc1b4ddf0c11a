"""scene_elm go"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base import exits
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.cli.options import add_namespace, connected
from lidar_scene_elm.nodes.common.protocol import Response
from lidar_scene_elm.places.names import checked_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="+", metavar="NAME", help="a place, a spot or a door")
    add_namespace(parser)


def run(options: argparse.Namespace) -> None:
    name = checked_name(" ".join(options.name))
    with connected(options) as client:
        conclude(client.go(name, on_progress=tell, stop=exits.stop_requests()))


def tell(response: Response) -> None:
    print(response.message, flush=True)


def conclude(response: Response) -> None:
    if not response.ok:
        raise InputError(response.message)
    tell(response)
