"""Names of earlier releases that need ROS."""

from __future__ import annotations

from typing import TypeVar

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription

TopicEnd = TypeVar("TopicEnd", Publisher, Subscription)


def unwatched(node: Node, end: TopicEnd) -> TopicEnd:
    """It only saved CPU, which `side_publisher` and `side_subscription` do now."""
    return end
