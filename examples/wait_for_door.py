"""Ends when a door of the map is open: python3 wait_for_door.py NAME"""

import json
import sys

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.utilities import remove_ros_args
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray


def is_open(doors: Detection3DArray, name: str) -> bool:
    """A door's results are `door`, its state, and its name if it has one."""
    return any(
        [result.hypothesis.class_id for result in door.results[1:]] == ["open", name]
        for door in doors.detections
    )


def wait_for(name: str) -> None:
    rclpy.init()
    node, opened = rclpy.create_node("wait_for_door"), rclpy.Future()

    def on_places(places: String) -> None:
        """A door is named after its rooms, so it may have a newer name."""
        nonlocal name
        doors = json.loads(places.data)["doors"]
        for door in doors:
            if name in door["former_names"]:
                name = door["name"]
        if doors and name not in [door["name"] for door in doors]:
            node.get_logger().warning(f"this floor has no door named {name}")

    def on_doors(doors: Detection3DArray) -> None:
        if is_open(doors, name):
            opened.set_result(True)

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(String, "scene/places", on_places, latched)
    node.create_subscription(Detection3DArray, "scene/doors", on_doors, 1)
    rclpy.spin_until_future_complete(node, opened)


if __name__ == "__main__":
    if len(arguments := remove_ros_args()[1:]) != 1:
        sys.exit(__doc__)
    wait_for(*arguments)
