"""A subscription that is emptied on demand."""

from __future__ import annotations

from collections.abc import Iterator

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile

from lidar_scene_elm.nodes.runtime import unwatched


class Inbox:
    """Its messages do not wake the node, which costs rclpy far more than reading them does."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile) -> None:
        self._kind, self._depth = kind, qos.depth
        self._subscription = node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=_Never(), raw=True
        )
        unwatched(node, self._subscription)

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
