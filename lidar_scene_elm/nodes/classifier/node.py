"""scene_classifier: scans in, labels out."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import LaserScan

from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.motion.poses import AUTO, ODOMETRY
from lidar_scene_elm.nodes.classifier.health import Health
from lidar_scene_elm.nodes.classifier.markers import MapLink
from lidar_scene_elm.nodes.classifier.outputs import Outputs
from lidar_scene_elm.nodes.common.follower import Follower
from lidar_scene_elm.nodes.common.parameters import check_given_parameters, declare
from lidar_scene_elm.nodes.common.runtime import LiveNode, every
from lidar_scene_elm.nodes.common.spinning import PolledSubscription
from lidar_scene_elm.nodes.common.tf_input import HAS_TF, LiveLocalisation, TfInput
from lidar_scene_elm.nodes.common.wire import read_odometry, read_scan
from lidar_scene_elm.nodes.settings import NodeSettings, PoseSettings
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.scan import messages
from lidar_scene_elm.scan.frames import FrameReader
from lidar_scene_elm.scan.messages import StaticTransform
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Pose

if TYPE_CHECKING:
    from lidar_scene_elm.places.navigation.floors import Floor
    from lidar_scene_elm.places.navigation.map_labeller import MapLabeller

# Enough scans to outlast a model swap. In a flood the oldest are dropped.
_SCAN_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_POSE_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_CHECK_SECONDS = 0.5  # between diagnostics
_ODOMETRY_SILENT_SECONDS, _ODOMETRY_SILENT_SCANS = 2.0, 3  # after both, /tf is asked instead


def _labeller_of(floor: Floor, _: object) -> MapLabeller:
    from lidar_scene_elm.places.navigation.map_labeller import MapLabeller  # which needs Pillow

    return MapLabeller(floor.places)


class SceneClassifier(LiveNode):
    def __init__(self) -> None:
        super().__init__("scene_classifier")
        self._settings = declare(self, NodeSettings, live=True)
        lidar, timeout = declare(self, LidarSettings), declare(self, PoseSettings).pose_timeout
        self._pipeline = Pipeline(
            load_model(self._settings.model_path, replay_buffers=False),
            lidar,
            declare(self, SmoothingSettings, live=True),
            label_from=self._settings.label_from,
        )
        self._where = LiveLocalisation(self, lidar.base_frame, timeout)
        self._pipeline.localise = self._onto_the_map
        self._places = Follower(self, _labeller_of, self._pipeline.use_map)
        self._places.start()
        self._wants_the_map = bool(self._places.path)
        self._outputs = Outputs(self, self._map_link)
        self._health = Health(self, self._pipeline)
        self._announce_model()
        check_given_parameters(self)
        self.on_parameters(self._checked)

        # Subscriptions are served in this order, so a scan finds its mount there.
        self._uses_odometry = self._pipeline.poses.motion in (AUTO, ODOMETRY)
        self._frames = FrameReader(self._uses_odometry)
        self._scans_since_odometry, self._odometry_at = 0, -math.inf
        topics = [self.resolve_topic_name(name) for name in ("scan", "scene")]
        self._tf = TfInput(self, topics, self._on_static_frames, self._on_moving_frames)
        if not HAS_TF:
            self.get_logger().warning(
                "tf2_msgs is not installed, so TF is not read; "
                "set the mount_ parameters unless the lidar faces ahead"
            )
        self._poses = PolledSubscription(self, Odometry, "odom", _POSE_QOS)
        self._scans = self.create_subscription(
            LaserScan, "scan", self._on_scan, _SCAN_QOS, raw=True
        )
        every(_CHECK_SECONDS, self, self._check)

    def _on_static_frames(self, links: list[tuple[float, StaticTransform]], rank: int) -> None:
        self._add(self._frames.static((link for _, link in links), rank))
        self._where.on_static(links, rank)

    def _on_moving_frames(self, links: list[tuple[float, StaticTransform]], rank: int) -> None:
        self._add(self._frames.moving(links, rank))
        if self._wants_the_map:
            self._where.on_moving(links, rank)

    @property
    def _map_frame(self) -> str:
        return labeller.places.frame if (labeller := self._pipeline.labeller) else "map"

    def _onto_the_map(self, robot: messages.Odometry) -> SE2 | None:
        return self._where.onto_the_map(self._map_frame, self.seconds(), robot)

    def _map_link(self, pose: Pose) -> MapLink | None:
        onto = self._wants_the_map and pose.into(self._onto_the_map)
        return MapLink(self._where.name_in_tf(self._map_frame), onto) if onto else None

    def _read_odometry(self, stamp: float) -> None:
        for pose in filter(None, map(read_odometry, self._poses.messages())):
            self._frames.wants_odometry = False
            self._scans_since_odometry, self._odometry_at = 0, self.seconds()
            self._pipeline.add(pose)
            if self._pipeline.poses.odometry.is_well_past(stamp):
                break  # scans have queued up, and the other poses are theirs

    def _add(self, events: Iterable[messages.Odometry | StaticTransform]) -> None:
        for event in events:
            self._pipeline.add(event)

    def _on_scan(self, data: bytes) -> None:
        arrived = time.monotonic()
        scan, stamp = read_scan(data)
        pipeline, outputs = self._pipeline, self._outputs
        self._read_odometry(scan.stamp)
        self._add(self._frames.lidar(scan.frame))
        self._scans_since_odometry += 1

        def on_label(label: str) -> None:
            outputs.publish_label(label)
            self._health.labelled()
            os.sched_yield()  # a reader that DDS wakes on this core need not wait for the rest

        result = pipeline.process(scan, on_label)
        self._health.record(result, arrived)
        frame = result.observation.sweep.frame or scan.frame
        outputs.publish_details(result, stamp, frame, pipeline)

    def _check(self) -> None:
        silent = self.seconds() - self._odometry_at > _ODOMETRY_SILENT_SECONDS
        self._frames.wants_odometry |= (
            self._uses_odometry and silent and self._scans_since_odometry > _ODOMETRY_SILENT_SCANS
        )
        self._wants_the_map = bool(self._places.path) or self._outputs.is_watched()
        self._tf.listen(self._frames.needs_tf or self._wants_the_map)
        self._places.check()
        if self._health.check(
            self._settings.scan_timeout, self._scans.topic_name, self._places.problem
        ):
            self._outputs.publish_silence()

    def _checked(self, changes: dict[str, Any]) -> Callable[[], None]:
        settings = NodeSettings.pick(vars(self._settings) | changes)
        smoothing = SmoothingSettings.pick(vars(self._pipeline.smoothing) | changes)
        model = "model_path" in changes and load_model(settings.model_path, replay_buffers=False)

        def apply() -> None:
            self._settings, self._pipeline.smoothing = settings, smoothing
            self._pipeline.label_from = settings.label_from
            if model:
                self._pipeline.use_model(model)
                self._announce_model()

        return apply

    def _announce_model(self) -> None:
        name, model = self._settings.model_path or "shipped", self._pipeline.model
        self._health.use_model(name, model)
        self.get_logger().info(f"model: {name}; classes: {', '.join(model.classes)}")
