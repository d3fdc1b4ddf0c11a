"""The node's readers agree with two independent serialisers."""

import struct
import time

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.nodes.common.spinning import PolledSubscription
from lidar_scene_elm.nodes.common.wire import read_odometry, read_scan
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.scan.messages import odometry_of, scan_of

FRAMES = ["x" * length for length in range(9)] + ["räder/laser"]
TYPES = get_typestore(Stores.ROS2_HUMBLE)


def both_byte_orders(message, name):
    data = serialize_message(message)
    return data, bytes(
        TYPES.serialize_cdr(TYPES.deserialize_cdr(data, name), name, little_endian=False)
    )


def stamped(message, frame):
    message.header.frame_id = frame
    message.header.stamp.sec, message.header.stamp.nanosec = 1_700_000_000, 123_456_789
    return message


@pytest.mark.parametrize("frame", FRAMES)
def test_a_scan_is_read_whatever_its_padding(frame):
    fields = {"angle_min": -1.5, "angle_increment": 0.25, "range_min": 0.125, "range_max": 12.0}
    message = LaserScan(**fields, ranges=[1.0, np.inf, 2.5], intensities=[9.0])
    expected = scan_of(stamped(message, frame))
    for data in both_byte_orders(message, "sensor_msgs/msg/LaserScan"):
        scan, stamp = read_scan(data)
        assert scan._replace(ranges=scan.ranges.tolist()) == expected._replace(
            ranges=[1.0, np.inf, 2.5]
        )
        assert stamp == (1_700_000_000, 123_456_789)


@pytest.mark.parametrize("frame", FRAMES)
def test_odometry_is_read_whatever_its_padding(frame):
    for child in FRAMES:
        message = stamped(Odometry(child_frame_id=child), frame)
        pose = message.pose.pose
        pose.position.x, pose.position.y, pose.position.z = 1.5, -2.0, 7.0
        pose.orientation.z, pose.orientation.w = 0.6, 0.8
        for data in both_byte_orders(message, "nav_msgs/msg/Odometry"):
            assert read_odometry(data) == odometry_of(message)


def test_a_truncated_message_raises_nothing():
    scan, pipeline = serialize_message(LaserScan(ranges=[1.0] * 10)), Pipeline()
    odometry = serialize_message(Odometry())
    for length in range(80):
        assert pipeline.process(read_scan(scan[:length])[0]).label == "unknown"
        assert read_odometry(odometry[:length]) is None


@pytest.mark.parametrize("order, encoding", [("<", 7), (">", 6)])
def test_xcdr2_aligns_doubles_to_four_bytes(order, encoding):
    body = struct.pack(f"{order}iII4sI4s7d", 5, 0, 4, b"odo", 4, b"car", 1.5, -2, 0, 0, 0, 0, 1)
    assert read_odometry(bytes([0, encoding, 0, 0]) + body)[:5] == (5, 1.5, -2, 0, "odo")


def test_rclpy_still_has_the_private_call_that_the_inbox_needs(ros):
    node = Node("inbox")
    cause = "rclpy's Subscription.handle.take_message has changed; see spinning.py"
    inbox = PolledSubscription(node, String, "inbox", latched(5))
    (subscription,) = node.subscriptions
    assert hasattr(getattr(subscription, "handle", None), "take_message"), cause
    node.create_publisher(String, "inbox", latched(5)).publish(String(data="here"))
    deadline = time.monotonic() + 30
    while not (taken := list(inbox.messages())) and time.monotonic() < deadline:
        time.sleep(0.01)
    node.destroy_node()
    assert len(taken) == 1 and b"here" in taken[0], cause
