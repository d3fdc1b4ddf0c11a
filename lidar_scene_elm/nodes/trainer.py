"""scene_trainer: trains on bags, saves the model, and exits."""

from __future__ import annotations

from dataclasses import dataclass

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.jobs.training import TrainingJob
from lidar_scene_elm.nodes.common.parameters import check_given_parameters, declare
from lidar_scene_elm.nodes.common.runtime import log_through
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import SourceSettings
from lidar_scene_elm.training.recipe import TrainingSettings


@dataclass(frozen=True)
class FileSettings(Settings):
    model_path: str = setting("", "Where to save the model.")
    from_model: str = setting("", "A model to adapt, or 'shipped'. Empty: train a new one.")
    report_path: str = setting("", "Where to write an HTML report. Empty: none.")


class SceneTrainer(Node):
    def __init__(self) -> None:
        super().__init__("scene_trainer")
        description = "Bags or scan tables, each as PATH or LABEL=PATH."
        descriptor = ParameterDescriptor(
            description=description, dynamic_typing=True, read_only=True
        )
        bags = self.declare_parameter("bags", None, descriptor).value
        bags, files = [bags] if isinstance(bags, str) else bags, declare(self, FileSettings)
        if not isinstance(bags, list) or not bags or not all(isinstance(bag, str) for bag in bags):
            raise InputError("the parameter bags must list the bags to train on")
        if not files.model_path:
            raise InputError("the parameter model_path must say where to save the model")
        self._job = TrainingJob(
            bags,
            files.model_path,
            files.from_model or None,
            files.report_path or None,
            declare(self, TrainingSettings),
            declare(self, SourceSettings),
            declare(self, LidarSettings),
        )
        check_given_parameters(self)

    def train(self) -> None:
        log_through(self)
        for line in self._job.run().splitlines():
            self.get_logger().info(line)
