"""scene_elm label"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base import exits
from lidar_scene_elm.base.labels import check_classes, in_order, normalised
from lidar_scene_elm.cli.options import add_model, add_namespace, namespace_of
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.nodes.main import require_ros


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "classes to offer besides the model's, such as lift"
    parser.add_argument("--classes", nargs="+", default=[], metavar="NAME", help=text)
    add_model(parser)
    add_namespace(parser)


def run(options: argparse.Namespace) -> None:
    require_ros()
    from lidar_scene_elm.nodes.common.runtime import ros_started
    from lidar_scene_elm.nodes.labeller import Labeller

    namespace = namespace_of(options)
    known = load_model(options.model, replay_buffers=False).classes
    own = [normalised(name) for names in options.classes for name in names.split(",")]
    classes = in_order([*known, *own])
    check_classes(classes)
    stop = exits.stop_requests()
    with ros_started([]):
        Labeller(classes, namespace).run(stop)
