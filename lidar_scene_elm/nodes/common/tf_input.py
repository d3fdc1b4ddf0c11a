"""A node's subscriptions to TF, both global and remapped into its namespaces."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from lidar_scene_elm.nodes.common.runtime import LiveNode, latched, side_subscription
from lidar_scene_elm.nodes.common.wire import read_transforms
from lidar_scene_elm.places.navigation.localisation import Localisation
from lidar_scene_elm.scan.frames import namespaces_of
from lidar_scene_elm.scan.messages import StaticTransform

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None

HAS_TF = TFMessage is not None
NO_TF = "tf2_msgs is not installed"
_TF_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
Listener = Callable[[list[tuple[float, StaticTransform]], int], None]
"""Takes links with their stamps, and their topic's rank: the deeper the namespace, the higher."""


class TfInput:
    def __init__(
        self, node: Node, topics: Iterable[str], on_static: Listener, on_moving: Listener
    ) -> None:
        """It listens in the namespaces of `topics`, which are resolved names."""
        self._node, self._on_moving = node, on_moving
        self._namespaces = sorted({each for topic in topics for each in namespaces_of(topic)})
        self._moving: list[Subscription] = []
        self._subscribe("tf_static", on_static, latched(100))
        self.listen(True)

    def listen(self, wanted: bool) -> None:
        """/tf is busy, and each of its messages wakes the node."""
        if wanted and not self._moving:
            self._moving = self._subscribe("tf", self._on_moving, _TF_QOS)
        while self._moving and not wanted:
            self._node.destroy_subscription(self._moving.pop())

    def _subscribe(self, leaf: str, listener: Listener, qos: QoSProfile) -> list[Subscription]:
        # A launch file may have remapped /tf into a namespace already.
        ranks = {self._node.resolve_topic_name(each + leaf): len(each) for each in self._namespaces}
        return [
            side_subscription(self._node, TFMessage, topic, partial(_pass_on, listener, rank), qos)
            for topic, rank in ranks.items()
            if HAS_TF
        ]


class LiveLocalisation(Localisation):
    """With the two listeners that `TfInput` takes, on the node's clock."""

    def __init__(self, node: LiveNode, base_frame: str, timeout: float) -> None:
        super().__init__(base_frame, node.get_namespace(), timeout)
        self._node = node

    @property
    def why_not(self) -> str:
        return self.problem if HAS_TF else NO_TF

    def listen(self, on_moving: Listener | None = None) -> None:
        """For a node that needs TF for nothing else."""
        topics = [self._node.resolve_topic_name("scene")]
        TfInput(self._node, topics, self.on_static, on_moving or self.on_moving)

    def on_static(self, links: list[tuple[float, StaticTransform]], rank: int) -> None:
        self.add((link for _, link in links), rank, math.inf)

    def on_moving(self, links: list[tuple[float, StaticTransform]], rank: int) -> None:
        self.add_stamped(links, rank, self._node.seconds())


def _pass_on(listener: Listener, rank: int, data: bytes) -> None:
    listener(read_transforms(data, TFMessage), rank)
