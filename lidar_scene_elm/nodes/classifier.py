"""scene_classifier: scans in, labels out."""

from __future__ import annotations

import time
from dataclasses import dataclass

from nav_msgs.msg import Odometry
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import LaserScan

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.nodes.health import Health
from lidar_scene_elm.nodes.outputs import Outputs
from lidar_scene_elm.nodes.parameters import declare
from lidar_scene_elm.nodes.runtime import latched
from lidar_scene_elm.nodes.wire import read_odometry, read_scan
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.scan.messages import static_transforms

# Enough scans to outlast a model swap. In a flood the oldest are dropped, never the newest.
_SCAN_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_ODOMETRY_QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_CHECK_SECONDS = 0.5


@dataclass(frozen=True)
class NodeSettings(Settings):
    model_path: str = setting("", "The model file. Empty: the shipped model.")
    scan_timeout: float = setting(
        2.0, "Seconds without a scan after which the label is unknown.", (0.1, 3600)
    )


class SceneClassifier(Node):
    def __init__(self) -> None:
        super().__init__("scene_classifier")
        self._settings = declare(self, NodeSettings, live=True)
        self._pipeline = Pipeline(
            load_model(self._settings.model_path, rehearsal=False),
            declare(self, LidarSettings),
            declare(self, SmoothingSettings, live=True),
        )
        self._outputs = Outputs(self)
        self._health = Health(self)
        self._announce_model()
        self.add_on_set_parameters_callback(self._on_parameters)

        # rclpy serves subscriptions in this order, so a scan finds its mount and pose there.
        self._subscribe_to_static_frames()
        self.create_subscription(Odometry, "odom", self._on_odometry, _ODOMETRY_QOS, raw=True)
        self._scans = self.create_subscription(
            LaserScan, "scan", self._on_scan, _SCAN_QOS, raw=True
        )
        # On a steady clock, because simulated time stops together with the scans.
        self.create_timer(
            _CHECK_SECONDS, self._check, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _subscribe_to_static_frames(self) -> None:
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            self.get_logger().warning(
                "tf2_msgs is not installed, so /tf_static is not read; "
                "set the mount_ parameters unless the lidar faces ahead"
            )
            return

        def on_frames(message: TFMessage) -> None:
            for transform in static_transforms(message):
                self._pipeline.add(transform)

        self.create_subscription(TFMessage, "/tf_static", on_frames, latched(100))

    def _on_odometry(self, data: bytes) -> None:
        if pose := read_odometry(data):
            self._pipeline.add(pose)

    def _on_scan(self, data: bytes) -> None:
        arrived = time.monotonic()
        scan, stamp = read_scan(data)
        result = self._pipeline.process(scan)
        self._outputs.publish_label(result.label)
        self._health.record(result, arrived)
        self._outputs.publish_details(result, stamp, scan.frame, self._pipeline.model.classes)

    def _check(self) -> None:
        if self._health.check(self._settings.scan_timeout, self._scans.topic_name):
            self._outputs.publish_silence()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        """Change all or nothing."""
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            settings = NodeSettings.pick(vars(self._settings) | changes)
            smoothing = SmoothingSettings.pick(vars(self._pipeline.smoother.settings) | changes)
            model = None
            if "model_path" in changes:
                model = load_model(settings.model_path, rehearsal=False)
        except InputError as error:
            self.get_logger().warning(f"rejected: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self._settings, self._pipeline.smoother.settings = settings, smoothing
        if model:
            self._pipeline.use_model(model)
            self._announce_model()
        return SetParametersResult(successful=True)

    def _announce_model(self) -> None:
        name, model = self._settings.model_path or "shipped", self._pipeline.model
        self._health.use_model(name, model)
        self.get_logger().info(f"model: {name}; classes: {', '.join(model.classes)}")
