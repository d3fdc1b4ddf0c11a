"""Starting, spinning and stopping rclpy in a way that Humble and later all accept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from lidar_scene_elm.base.errors import InputError

TopicEnd = TypeVar("TopicEnd", Publisher, Subscription)


def latched(depth: int) -> QoSProfile:
    """Reliable, and delivered to late subscribers too."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def unwatched(node: Node, end: TopicEnd) -> TopicEnd:
    """Drop a topic's warnings of incompatible QoS, which rclpy polls each time the node wakes."""
    while end.event_handlers:
        node.remove_waitable(handler := end.event_handlers.pop())
        handler.destroy()
    return end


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


def side_publisher(node: Node, kind: type, topic: str) -> Publisher:
    """For what is sent beside a node's main answer."""
    return unwatched(node, node.create_publisher(kind, topic, 10))


def every(seconds: float, node: Node, callback: Callable[[], None]) -> None:
    """On a steady clock, because simulated time stops together with the inputs."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin(node: Node, stop: threading.Event) -> None:
    """Spin until `stop` is set. The node needs a timer, or a quiet one would never notice."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop.is_set():
        executor.spin_once()
    executor.shutdown()
    node.destroy_node()
