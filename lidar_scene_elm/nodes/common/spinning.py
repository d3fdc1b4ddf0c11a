"""How a live node waits for its messages, and takes them.

rclpy's executor lists all of a node's entities twice for each message, which costs as much as a
third of a scan. No public call avoids that, so this module alone uses rclpy's wait set and handles.
"""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from lidar_scene_elm.nodes.common.runtime import LiveNode, side_subscription

_SECONDS_TO_FINISH = 2.0
_FOR_EVER = -1


def spin(node: LiveNode, stop: threading.Event) -> None:
    """Spin until `stop` is set. The node needs a timer, or a quiet one would never notice."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.collect()
    gc.freeze()  # spares the collector what will stay
    try:
        while not stop.is_set():
            if any(node.clients):  # only the executor completes their futures
                executor.spin_once()
            elif _serve(node):
                executor.spin_once(timeout_sec=0)
    finally:  # a node that fails must leave the robot safe too
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        while not node.finish() and time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.05)
    executor.shutdown()
    node.destroy_node()


def _serve(node: Node) -> bool:
    """Wait, and serve the subscriptions in their order. True if the executor has work too."""
    subscriptions = [each for each in node.subscriptions if each.callback_group.can_execute(each)]
    guards, timers, services = list(node.guards), list(node.timers), list(node.services)
    sizes = len(subscriptions), len(guards), len(timers), 0, len(services), 0
    waiting = rclpy_implementation.WaitSet(*sizes, node.context.handle)
    for add, entities in (
        (waiting.add_subscription, subscriptions),
        (waiting.add_guard_condition, guards),
        (waiting.add_timer, timers),
        (waiting.add_service, services),
    ):
        for entity in entities:
            add(entity.handle)
    waiting.wait(_FOR_EVER)
    ready = waiting.get_ready_entities
    heard, triggered = ready("subscription"), ready("guard_condition")
    for each in subscriptions:
        if each.handle.pointer in heard and (message := _take(each)) is not None:
            each.callback(message)
    for guard in guards:
        if guard.handle.pointer in triggered:
            guard.callback()
    return bool(ready("timer") or ready("service"))


def _take(subscription: Subscription) -> Any:
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    return taken and taken[0]


class PolledSubscription:
    """A subscription that is emptied on demand, since waking costs far more than reading does."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile) -> None:
        self._depth = qos.depth
        self._subscription = side_subscription(node, kind, topic, lambda _: None, qos, _Never())

    def messages(self) -> Iterator[bytes]:
        """The oldest first, and serialised."""
        for _ in range(self._depth):  # so that a flood cannot hold the node here
            if (message := _take(self._subscription)) is None:
                return
            yield message


class _Never(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False
