"""Starting rclpy, and making its entities, in a way that Humble and later all accept."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from std_msgs.msg import String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.nodes.common.protocol import as_json

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

MATCHING_SECONDS = 0.3
"""The other side of a topic finishes matching this much later than ours."""


def latched(depth: int) -> QoSProfile:
    """Reliable, and delivered to late subscribers too."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextmanager
def ros_started(arguments: list[str] | None = None) -> Iterator[None]:
    try:
        # rclpy's own handlers would close the context in the middle of a callback.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS did not start: {error}") from error
    try:
        yield
    except ParameterException as error:  # of those that rclpy declares, such as use_sim_time
        raise InputError(str(error)) from error
    finally:
        rclpy.try_shutdown()


def side_publisher(node: Node, kind: type, topic: str, qos: QoSProfile | int = 10) -> Publisher:
    """Without warnings of incompatible QoS, which rclpy would poll each time the node wakes."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, qos, event_callbacks=events)


def side_subscription(
    node: Node,
    kind: type,
    topic: str,
    on_bytes: Callable[[bytes], None],
    qos: QoSProfile,
    group: CallbackGroup | None = None,
) -> Subscription:
    """Likewise, and for serialised messages."""
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        kind, topic, on_bytes, qos, callback_group=group, event_callbacks=events, raw=True
    )


class LatchedText:
    """A latched text that goes out only when it changes."""

    def __init__(self, node: Node, topic: str) -> None:
        self._publisher = side_publisher(node, String, topic, latched(1))
        self._text: str | None = None

    def say(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self._publisher.publish(String(data=text))


def stamped(node: Node, event: dict[str, object]) -> String:
    """The message of an event, with the time of the node's clock."""
    now = round(node.get_clock().now().nanoseconds / 1e9, 3)
    return String(data=as_json({"time": now, **event}))


def every(seconds: float, node: Node, callback: Callable[[], None]) -> None:
    """On a steady clock, because simulated time stops together with the inputs."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class LiveNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._checks: list[Callable[[dict[str, Any]], Callable[[], None]]] = []
        self._seconds, self._last_reading = 0.0, (False, time.monotonic())

    def seconds(self) -> float:
        """For timeouts. It follows simulated time once that is published, and never turns back."""
        clock = self.get_clock()
        simulated = clock.ros_time_is_active and clock.now().nanoseconds / 1e9
        was_simulated, before = self._last_reading
        self._last_reading = is_simulated, now = bool(simulated), simulated or time.monotonic()
        self._seconds += max(now - before, 0.0) if is_simulated == was_simulated else 0.0
        return self._seconds

    def on_parameters(self, check: Callable[[dict[str, Any]], Callable[[], None]]) -> None:
        """`check` raises InputError, or returns what applies the changes once all have passed."""
        if not self._checks:
            self.add_on_set_parameters_callback(self._change_all_or_nothing)
        self._checks.append(check)

    def _change_all_or_nothing(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            accepted = [check(changes) for check in self._checks]
        except (InputError, OSError) as error:
            self.get_logger().warning(f"rejected: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        for apply in accepted:
            apply()
        return SetParametersResult(successful=True)

    def finish(self) -> bool:
        """It is about to end. This is called again for a moment, until it returns True."""
        return True


def log_through(node: Node) -> None:
    """Make the package's log the node's."""
    log = logging.getLogger("lidar_scene_elm")
    log.handlers, log.propagate = [_ToRosLog(node)], False
    log.setLevel(logging.INFO)


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
