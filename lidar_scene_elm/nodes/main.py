"""Entry points of the nodes. Imports wait until signals and threads are set up."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from lidar_scene_elm.base import exits
from lidar_scene_elm.base.cores import use_one_blas_thread
from lidar_scene_elm.base.errors import InputError

_HELP = """usage: {name} [--ros-args -p NAME:=VALUE ... | --params-file FILE]

A ROS 2 node. {summary}
Its parameters and their defaults are in config/{file} of lidar_scene_elm."""


def scene_classifier() -> int:
    summary = "It labels each scan room, doorway or corridor, and tracks doors."
    return _run("scene_classifier", summary, lambda: _spin("classifier.node", "SceneClassifier"))


def scene_places() -> int:
    summary = "It names the place on the map that the robot is in."
    return _run("scene_places", summary, lambda: _spin("places.node", "ScenePlaces"))


def scene_speed_limit() -> int:
    summary = "It gives Nav2 a speed limit by the label and the door ahead."
    return _run("scene_speed_limit", summary, lambda: _spin("speed_limit.node", "SceneSpeedLimit"))


def scene_trainer() -> int:
    def train() -> None:
        from lidar_scene_elm.nodes.common.runtime import ros_started
        from lidar_scene_elm.nodes.trainer import SceneTrainer

        with ros_started():
            SceneTrainer().train()

    return _run("scene_trainer", "It trains a model on bags, and exits.", train, "trainer.yaml")


def _run(name: str, summary: str, work: Callable[[], None], file: str = "classifier.yaml") -> int:
    def start() -> None:
        if {"-h", "--help"} & set(sys.argv[1:]):
            print(_HELP.format(name=name, summary=summary, file=file))
        else:
            require_ros()
            work()

    return exits.run(name, start)


def _spin(module: str, node: str) -> None:
    use_one_blas_thread()
    stop = exits.stop_requests()
    from lidar_scene_elm.nodes.common.runtime import ros_started
    from lidar_scene_elm.nodes.common.spinning import spin

    with ros_started():
        spin(getattr(import_module(f"lidar_scene_elm.nodes.{module}"), node)(), stop)


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise InputError("this needs rclpy: source your ROS 2 setup, or run `make venv`")
