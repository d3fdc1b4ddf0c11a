"""A node that acts on the label: it passes cmd_vel_in on to cmd_vel, slower in doorways."""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

TOP_SPEEDS = {"corridor": 0.8, "room": 0.4}  # m/s
CAREFUL_SPEED = 0.15  # in a doorway, and when the label is unknown


class SlowInDoorways(Node):
    def __init__(self) -> None:
        super().__init__("slow_in_doorways")
        self.top_speed = CAREFUL_SPEED
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        # Transient local brings the present label at once.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "scene/label", self.on_label, latched)
        self.create_subscription(Twist, "cmd_vel_in", self.on_command, 10)

    def on_label(self, label: String) -> None:
        self.top_speed = TOP_SPEEDS.get(label.data, CAREFUL_SPEED)

    def on_command(self, command: Twist) -> None:
        if abs(command.linear.x) > self.top_speed:
            scale = self.top_speed / abs(command.linear.x)
            command.linear.x *= scale
            command.angular.z *= scale  # keeps the curve that was planned
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(SlowInDoorways())
