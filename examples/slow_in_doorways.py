"""For a robot without Nav2: passes cmd_vel_in on to cmd_vel, with a top speed for each label.

Give `--ros-args -p stamped:=true` where commands are TwistStamped. It is no safety device.
"""

import math
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

TOP_SPEEDS = {"corridor": 0.8, "room": 0.4}  # m/s
CAREFUL_SPEED = 0.15  # in a doorway, and when the label is unknown or old
LABEL_SECONDS = 0.7


class SlowInDoorways(Node):
    def __init__(self) -> None:
        super().__init__("slow_in_doorways")
        self.top_speed, self.heard = CAREFUL_SPEED, -math.inf
        kind = TwistStamped if self.declare_parameter("stamped", False).value else Twist
        self.commands = self.create_publisher(kind, "cmd_vel", 10)
        # Transient local brings the present label at once.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "scene/label", self.on_label, latched)
        self.create_subscription(kind, "cmd_vel_in", self.on_command, 10)

    def on_label(self, label: String) -> None:
        self.top_speed, self.heard = TOP_SPEEDS.get(label.data, CAREFUL_SPEED), time.monotonic()

    def on_command(self, command: Twist | TwistStamped) -> None:
        if time.monotonic() - self.heard > LABEL_SECONDS:
            self.top_speed = CAREFUL_SPEED
        twist = getattr(command, "twist", command)
        if (speed := math.hypot(twist.linear.x, twist.linear.y)) > self.top_speed:
            scale = self.top_speed / speed
            twist.linear.x *= scale
            twist.linear.y *= scale
            twist.angular.z *= scale  # keeps the curve that was planned
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(SlowInDoorways())
