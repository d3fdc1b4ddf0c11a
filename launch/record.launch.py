"""Record exactly the topics that training needs."""

import os
from pathlib import PurePosixPath

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess

from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.nodes.launching import described, fail_at_once

ARGUMENTS = {
    "bag": ("", "The new bag's folder. Empty: a name with the date and time."),
    "scan_topic": ("scan", "The LaserScan topic."),
    "odom_topic": ("odom", "The Odometry topic. It need not exist."),
    "namespace": ("", "The namespace of relative topics."),
}


def start(context: LaunchContext, given: dict[str, str]) -> list[Action]:
    frames = ("/tf", "/tf_static", "tf", "tf_static")  # some robots remap TF into their namespace
    names = (given["scan_topic"], given["odom_topic"], *frames, "scene/truth")
    topics = list(
        dict.fromkeys(str(PurePosixPath("/", given["namespace"], each)) for each in names)
    )
    command = ["ros2", "bag", "record"]
    if given["bag"]:
        command += ["--output", str(typed_path(given["bag"]))]
    if os.environ.get("ROS_DISTRO") not in ("humble", "iron"):
        command.append("--topics")
    return [ExecuteProcess(cmd=command + topics, output="screen", on_exit=fail_at_once)]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, start)
