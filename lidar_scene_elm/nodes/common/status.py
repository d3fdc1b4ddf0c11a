"""One node's line on /diagnostics, with a warning in its log while that is not OK."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from lidar_scene_elm.nodes.common.runtime import side_publisher

OK, WARN, STALE = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.STALE
_SECONDS_FOR_DISCOVERY = 5.0  # that DDS may take to find a publisher
_SECONDS_BETWEEN_WARNINGS = 30.0  # of the same fault
_MOST_TOLD = 100  # faults, which bounds the log and the memory
_FIGURES = re.compile(r"-?[\d.]+")  # which change while a fault stays the same


class Status:
    def __init__(self, node: Node, subject: str, hardware: str = "") -> None:
        self._node, self._hardware = node, hardware
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: {subject}"
        self._publisher = side_publisher(node, DiagnosticArray, "/diagnostics")
        self._started = time.monotonic()
        self._warned = -math.inf
        self._told: set[str] = set()

    def warn_once(self, message: str) -> None:
        """For a fault that the node works round."""
        if message not in self._told and len(self._told) < _MOST_TOLD:
            self._told.add(message)
            self._node.get_logger().warning(message)

    def report(
        self,
        level: bytes,
        message: str,
        values: Callable[[], Mapping[str, object]],
        *,
        heard: bool,
        quiet: bool = False,
    ) -> None:
        """Until the node has `heard` its inputs, DDS may merely not have found them yet.

        A `quiet` message is not logged.
        """
        now = time.monotonic()
        settled = heard or level == WARN or now - self._started > _SECONDS_FOR_DISCOVERY
        fault = _FIGURES.sub("", message)
        due = fault not in self._told or now - self._warned > _SECONDS_BETWEEN_WARNINGS
        if level != OK and settled and due and not quiet:
            self._warned = now
            self._told.add(fault)
            self._node.get_logger().warning(message)
        if self._publisher.get_subscription_count():
            pairs = [KeyValue(key=key, value=str(value)) for key, value in values().items()]
            status = DiagnosticStatus(
                level=level,
                name=self._name,
                message=message,
                hardware_id=self._hardware,
                values=pairs,
            )
            array = DiagnosticArray(status=[status])
            array.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(array)
