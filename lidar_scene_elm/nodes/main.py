"""Entry points of the two nodes. Imports wait until signals and threads are set up."""

from __future__ import annotations

import os

from lidar_scene_elm.base import exits
from lidar_scene_elm.nodes.ros import require_ros


def scene_classifier() -> int:
    # One small product a scan gains nothing from BLAS threads, which spin while they wait.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"

    def work() -> None:
        require_ros()
        stop = exits.stop_requests()
        from lidar_scene_elm.nodes.classifier import SceneClassifier
        from lidar_scene_elm.nodes.runtime import ros_started, spin

        with ros_started():
            spin(SceneClassifier(), stop)

    return exits.run("scene_classifier", work)


def scene_trainer() -> int:
    def work() -> None:
        require_ros()
        from lidar_scene_elm.nodes.runtime import ros_started
        from lidar_scene_elm.nodes.trainer import SceneTrainer

        with ros_started():
            SceneTrainer().train()

    return exits.run("scene_trainer", work)
