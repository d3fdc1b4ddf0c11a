"""Plays scans and odometry to a classifier over DDS, and collects its answers."""

from __future__ import annotations

import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float32, String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.nodes.common.runtime import MATCHING_SECONDS, latched
from lidar_scene_elm.recordings.writer import serialised
from lidar_scene_elm.scan.messages import Odometry, Scan

_PATIENCE_SECONDS = 30.0  # a loaded computer is slow to start a node


class Player(Node):
    def __init__(self, namespace: str = "", qos: QoSProfile | int = 10) -> None:
        super().__init__("scene_player", namespace=namespace)
        self.labels: list[str] = []
        self.confidences: list[float] = []
        self.door_distances: list[float] = []
        self.scans = self.create_publisher(LaserScan, "scan", qos)
        self.odometry = self.create_publisher(OdometryMessage, "odom", qos)
        self.create_subscription(String, "scene/label", self._on_label, latched(1000))
        self._events = SingleThreadedExecutor()
        self._events.add_node(self)

    def connect(self, *, confidences: bool = True) -> None:
        """Wait until a classifier listens and can be heard."""
        if confidences:
            self.create_subscription(Float32, "scene/confidence", self._on_confidence, 1000)
            self.create_subscription(Float32, "scene/door_distance", self._on_distance, 1000)
        self.wait_until(
            lambda: (
                self.scans.get_subscription_count()
                and self.odometry.get_subscription_count()
                and all(self.count_publishers(each.topic_name) for each in self.subscriptions)
            ),
            "the classifier to start",
        )
        if confidences:
            self._wait_for_a_status()
        self.pause(MATCHING_SECONDS)

    def send(self, event: Scan | Odometry) -> None:
        (self.scans if isinstance(event, Scan) else self.odometry).publish(serialised(event))

    def ask(self, scan: Scan) -> tuple[str, float]:
        """Send a scan, and wait for its label, confidence and door distance."""
        heard = [(each, len(each)) for each in (self.labels, self.confidences, self.door_distances)]
        self.send(scan)
        self.wait_until(
            lambda: all(len(each) > count for each, count in heard), "the classifier's answer"
        )
        return self.labels[-1], self.confidences[-1]

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise InputError(f"waited {_PATIENCE_SECONDS:.0f} s in vain for {what}")
            self._events.spin_once(0.05)

    def pause(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._events.spin_once(left)

    def _wait_for_a_status(self) -> None:
        """It shows that the classifier has found this node too, so that no first scan is lost."""
        names: list[str] = []
        subscription = self.create_subscription(
            DiagnosticArray, "/diagnostics", lambda a: names.extend(s.name for s in a.status), 10
        )
        own = f"{self.get_namespace()}/scene_classifier".lstrip("/")
        self.wait_until(lambda: any(name.startswith(own) for name in names), "its diagnostics")
        self.destroy_subscription(subscription)

    def _on_label(self, message: String) -> None:
        self.labels.append(message.data)

    def _on_confidence(self, message: Float32) -> None:
        self.confidences.append(message.data)

    def _on_distance(self, message: Float32) -> None:
        self.door_distances.append(message.data)
