"""Starting rclpy, and making its entities, in a way that Humble and later all accept."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from std_msgs.msg import String

from lidar_scene_elm.base.errors import InputError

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


class Notice:
    """A latched text that goes out only when it changes."""

    def __init__(self, node: Node, topic: str) -> None:
        self._publisher = side_publisher(node, String, topic, latched(1))
        self._text: str | None = None

    def say(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self._publisher.publish(String(data=text))


def every(seconds: float, node: Node, callback: Callable[[], None]) -> None:
    """On a steady clock, because simulated time stops together with the inputs."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class LiveNode(Node):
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
