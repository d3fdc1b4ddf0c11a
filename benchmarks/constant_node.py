"""The floor of a node's cost: the classifier's raw subscriptions, and a constant label."""

from contextlib import suppress

import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

rclpy.init()
node, label = rclpy.create_node("constant"), String(data="room")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
labels = node.create_publisher(String, "scene/label", latched)
with suppress(ImportError):
    from tf2_msgs.msg import TFMessage

    node.create_subscription(TFMessage, "/tf_static", lambda _: None, latched, raw=True)
node.create_subscription(Odometry, "odom", lambda _: None, qos_profile_sensor_data, raw=True)
node.create_subscription(
    LaserScan, "scan", lambda _: labels.publish(label), qos_profile_sensor_data, raw=True
)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
