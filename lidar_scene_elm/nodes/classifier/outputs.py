"""The classifier's topics. Apart from the label, no message is built that nobody reads."""

from __future__ import annotations

import math
from array import array

from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float32, Header, String
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.nodes.classifier.doors import DoorFrame, DoorTopics
from lidar_scene_elm.nodes.classifier.markers import Localise, MarkerBuilder
from lidar_scene_elm.nodes.common.protocol import DOOR_STATES, EVENTS, PLACE, POSE_DOUBT, as_json
from lidar_scene_elm.nodes.common.runtime import LatchedText, latched, side_publisher, stamped
from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.scan.ring import FAR, front_of
from lidar_scene_elm.scan.sweep import Observation, View

try:
    from vision_msgs.msg import Classification, ObjectHypothesis
except ImportError:
    Classification = None


class Outputs:
    def __init__(self, node: Node, localise: Localise) -> None:
        # One deep, so that a late subscriber gets the present label and no older one.
        self._label = node.create_publisher(String, "scene/label", latched(1))
        self._confidence = side_publisher(node, Float32, "scene/confidence")
        self._scan = side_publisher(node, LaserScan, "scene/scan")
        self._markers = side_publisher(node, MarkerArray, "scene/markers")
        self._node, self._events = node, side_publisher(node, String, EVENTS, 100)
        self._classification = None
        if Classification:
            self._classification = side_publisher(node, Classification, "scene/classification")
        else:
            node.get_logger().warning(
                "vision_msgs is not installed, so scene/classification and scene/doors are off"
            )
        self._frame, self._door_topics = DoorFrame(), DoorTopics(node)
        self._builder = MarkerBuilder(self._frame, localise)
        self._label_message = String()
        self._caution = LatchedText(node, "scene/caution")
        self._pose_doubt = LatchedText(node, POSE_DOUBT)
        self._door_states = LatchedText(node, DOOR_STATES)

    def is_watched(self) -> bool:
        return bool(self._markers.get_subscription_count())

    def publish_label(self, label: str) -> None:
        if label != self._label_message.data:
            self._label_message.data = label
        self._label.publish(self._label_message)

    def publish_details(
        self, result: Result, stamp: tuple[int, int], frame: str, pipeline: Pipeline
    ) -> None:
        def header() -> Header:
            return Header(stamp=Time(sec=stamp[0], nanosec=stamp[1]), frame_id=frame)

        labeller = pipeline.labeller
        self._caution.say(result.caution)
        self._pose_doubt.say(result.caution if labeller and labeller.is_mislocalised else "")
        self._door_states.say(as_json(pipeline.door_states) if labeller else "{}")
        if result.events and not self._node.count_publishers(self._node.resolve_topic_name(PLACE)):
            for event in result.events:  # scene_places does not run
                self._events.publish(stamped(self._node, event))
        self._frame.update(result.observation.sweep, frame)
        self._door_topics.publish_distance(result.door_distance)
        if self._door_topics.has_readers():
            name, up = self._frame.name or frame.lstrip("/"), self._frame.up
            doors = self._frame.doors(pipeline.known_doors)
            self._door_topics.publish_doors(doors, stamp, name, up)
        if self._confidence.get_subscription_count():
            self._confidence.publish(Float32(data=result.confidence))
        if self._classification and self._classification.get_subscription_count():
            pairs = zip(pipeline.classes, result.probabilities, strict=True)
            results = [ObjectHypothesis(class_id=name, score=score) for name, score in pairs]
            self._classification.publish(Classification(header=header(), results=results))
        if result.observation.view is not View.NONE and self._scan.get_subscription_count():
            self._scan.publish(_cleaned_scan(result.observation, header()))
        self._builder.update(result, frame)
        if self._builder.is_due(result.label) and self.is_watched():
            self._markers.publish(
                self._builder.markers(result, pipeline.classes, pipeline.known_doors)
            )

    def publish_silence(self) -> None:
        self.publish_label(UNKNOWN)
        self._confidence.publish(Float32(data=0.0))
        self._door_topics.publish_distance(math.inf)
        self._door_states.say("{}")
        if self.is_watched():
            self._markers.publish(self._builder.silence())


def _cleaned_scan(observation: Observation, header: Header) -> LaserScan:
    """From the robot's right to its left, with angles in the lidar's own frame."""
    mount = observation.sweep.mount
    first = (-math.pi / 2 - mount.yaw) * mount.handedness
    return LaserScan(
        header=header,
        angle_min=first,
        angle_max=first + math.pi * mount.handedness,
        angle_increment=math.radians(mount.handedness),
        range_min=0.0,
        range_max=FAR,
        ranges=array("f", front_of(observation.ring).tobytes()),
    )
