"""Sends Nav2 to a named place, and waits: python3 go_to_place.py FOLDER NAME

It needs no node of this package. `scene_elm go` does more, through scene_places.
"""

import math
import sys

import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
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
    node = rclpy.create_node("go_to_place")
    navigator = ActionClient(node, NavigateToPose, "navigate_to_pose")
    if not navigator.wait_for_server(PATIENCE_SECONDS):
        raise InputError("nobody serves navigate_to_pose; is Nav2 running?")
    answer = navigator.send_goal_async(NavigateToPose.Goal(pose=goal))
    rclpy.spin_until_future_complete(node, answer, timeout_sec=PATIENCE_SECONDS)
    if not (answer.done() and answer.result().accepted):
        raise InputError("Nav2 has rejected the goal, or does not answer")
    outcome = answer.result().get_result_async()
    rclpy.spin_until_future_complete(node, outcome)
    if outcome.result().status != GoalStatus.STATUS_SUCCEEDED:
        raise InputError("the goal was aborted or cancelled")


if __name__ == "__main__":
    if len(arguments := remove_ros_args()[1:]) != 2:
        sys.exit(__doc__)
    try:
        send(goal_in(*arguments))
    except InputError as error:
        sys.exit(str(error))
