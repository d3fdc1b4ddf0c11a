"""scene_elm label"""

from __future__ import annotations

import argparse

from lidar_scene_elm.base import exits
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.base.labels import check_classes, in_order, normalised
from lidar_scene_elm.cli.options import (
    add_model,
    add_namespace,
    add_page,
    add_settings,
    namespace_of,
)
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.nodes.main import require_ros
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a bag to label in a browser (default: the live drive, from the keyboard)"
    parser.add_argument("bag", nargs="?", metavar="BAG", help=text)
    text = "classes to offer besides the model's, such as lift"
    parser.add_argument("--classes", nargs="+", default=[], metavar="NAME", help=text)
    add_model(parser)
    add_page(parser)
    add_namespace(parser)
    add_settings(parser, recordings=SourceSettings, lidar=LidarSettings)


def run(options: argparse.Namespace) -> None:
    known = load_model(options.model, replay_buffers=False).classes
    own = [normalised(name) for names in options.classes for name in names.split(",")]
    check_classes(classes := in_order([*known, *own]))
    if options.bag is not None:
        from lidar_scene_elm.editor.labelling import Labelling

        source, lidar = SourceSettings.pick(vars(options)), LidarSettings.pick(vars(options))
        if source.places:
            raise InputError("--places labels a bag without this page; give it to `train`")
        page = Labelling(typed_path(options.bag), options.model, own, source, lidar)
        page.serve(options.port, open_a_browser=not options.no_browser)
        return
    require_ros()
    from lidar_scene_elm.nodes.common.runtime import ros_started
    from lidar_scene_elm.nodes.labeller import Labeller

    namespace, stop = namespace_of(options), exits.stop_requests()
    with ros_started([]):
        Labeller(classes, namespace).run(stop)
