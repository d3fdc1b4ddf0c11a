"""Command options, declared from settings classes."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING, Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.settings import Settings
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.nodes.main import require_ros
from lidar_scene_elm.pipeline import LABELS_FROM, LidarSettings, Pipeline
from lidar_scene_elm.recordings.recording import SourceSettings

if TYPE_CHECKING:
    from lidar_scene_elm.nodes.client import SceneClient

RECORDINGS_HELP = (
    "a bag's folder, a .mcap, .db3 or .bag file, or a scan table; LABEL=PATH labels it"
)


def add_settings(parser: argparse.ArgumentParser, **groups: type[Settings]) -> None:
    """One option for each setting, under the keyword as a heading."""
    for title, kind in groups.items():
        group = parser.add_argument_group(title)
        for name, spec in kind.specs().items():
            details: dict[str, Any] = {"type": spec.kind, "choices": spec.choices}
            if spec.kind is bool:
                details = {"action": argparse.BooleanOptionalAction}
            elif not spec.choices:
                details["metavar"] = "TEXT" if spec.kind is str else "N"
            default = "" if spec.default in (None, "") else f" Default: {spec.default}."
            flag, text = "--" + name.replace("_", "-"), spec.description + default
            group.add_argument(flag, default=spec.default, help=text, **details)


def add_recordings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", metavar="BAG", help=RECORDINGS_HELP)


def add_namespace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", help="that of the nodes")


def add_page(parser: argparse.ArgumentParser) -> None:
    text = "the page's port on 127.0.0.1 (default: any that is free)"
    parser.add_argument("--port", type=int, default=0, metavar="N", help=text)
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def namespace_of(options: argparse.Namespace) -> str:
    if not re.fullmatch(r"(/?[A-Za-z_]\w*)?(/[A-Za-z_]\w*)*/?", options.namespace, re.ASCII):
        raise InputError(f"{options.namespace!r} is not a ROS namespace")
    return str(options.namespace).rstrip("/")


def connected(options: argparse.Namespace, *, only_events: bool = False) -> SceneClient:
    require_ros()
    from lidar_scene_elm.nodes.client import SceneClient

    return SceneClient(namespace_of(options), only_events=only_events)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="", help="a model file (default: the shipped model)")


def add_pipeline(parser: argparse.ArgumentParser, *, with_a_map: bool = True) -> None:
    """What `pipeline_of` reads, and the recording's settings."""
    add_model(parser)
    if with_a_map:
        text = "auto: with --places and a good pose, the map gives the label"
        parser.add_argument("--label-from", choices=LABELS_FROM, default=LABELS_FROM[0], help=text)
    add_settings(
        parser, recordings=SourceSettings, lidar=LidarSettings, smoothing=SmoothingSettings
    )


def pipeline_of(options: argparse.Namespace) -> Pipeline:
    values, model = vars(options), load_model(options.model, replay_buffers=False)
    lidar, smoothing = LidarSettings.pick(values), SmoothingSettings.pick(values)
    return Pipeline(model, lidar, smoothing, label_from=options.label_from)


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE.html", help="also write an HTML report")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
