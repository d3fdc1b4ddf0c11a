"""Sends Nav2 to a named place: python3 go_to_place.py FOLDER NAME"""

import math
import sys
import time

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.utilities import remove_ros_args

from lidar_scene_elm import InputError, load_places

PATIENCE_SECONDS = 10


def goal_in(folder: str, name: str) -> PoseStamped:
    places = load_places(folder)
    if not (place := places.named(name)):
        names = ", ".join(each.name for each in places.by_id.values())
        raise InputError(f"there is no place {name!r}; there are {names}")
    goal, (x, y, yaw) = PoseStamped(), place.pose
    goal.header.frame_id = places.frame
    goal.pose.position.x, goal.pose.position.y = x, y
    goal.pose.orientation.z, goal.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return goal


def send(goal: PoseStamped) -> None:
    rclpy.init()
    goals = rclpy.create_node("go_to_place").create_publisher(PoseStamped, "goal_pose", 1)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not goals.get_subscription_count():
        if time.monotonic() > deadline:
            raise InputError("nobody listens on goal_pose; is Nav2 running?")
        time.sleep(0.1)
    time.sleep(0.5)  # the other side finishes matching a little later
    goals.publish(goal)
    goals.wait_for_all_acked()


if __name__ == "__main__":
    if len(arguments := remove_ros_args()[1:]) != 2:
        sys.exit(__doc__)
    try:
        send(goal_in(*arguments))
    except InputError as error:
        sys.exit(str(error))
