"""A subscription that is emptied on demand.

This is the package's one call into rclpy's private parts, which has no public way to take a message
without waking the executor. docs/speed.md has what it saves, and a test names it if it goes away.
"""

from __future__ import annotations

from collections.abc import Iterator

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile

from lidar_scene_elm.nodes.common.runtime import side_subscription


class Inbox:
    """Its messages do not wake the node, which costs rclpy far more than reading them does."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile) -> None:
        self._kind, self._depth = kind, qos.depth
        self._subscription = side_subscription(node, kind, topic, lambda _: None, qos, _Never())

    def messages(self) -> Iterator[bytes]:
        """The oldest first, and serialised."""
        for _ in range(self._depth):  # so that a flood cannot hold the node here
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._kind, True)
            if taken is None:
                return
            yield taken[0]


class _Never(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False
