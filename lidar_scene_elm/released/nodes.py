"""Names of earlier releases that need ROS."""

from __future__ import annotations

from typing import TypeVar

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.nodes.places.markers import PlaceDrawing
from lidar_scene_elm.places.places import Places

TopicEnd = TypeVar("TopicEnd", Publisher, Subscription)


def unwatched(node: Node, end: TopicEnd) -> TopicEnd:
    """It only saved CPU, which `side_publisher` and `side_subscription` do now."""
    return end


def place_markers(places: Places) -> MarkerArray:
    return PlaceDrawing(places).markers()
