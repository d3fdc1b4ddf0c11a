"""Record exactly the topics that training needs."""

import os
from pathlib import Path, PurePosixPath

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration

from lidar_scene_elm.base.exits import keep_interrupts_out_of_asyncio

ARGUMENTS = {
    "bag": ("", "The new bag's folder. Empty: a name with the date and time."),
    "scan_topic": ("scan", "The LaserScan topic."),
    "odom_topic": ("odom", "The Odometry topic. It need not exist."),
    "namespace": ("", "The namespace of relative topics."),
}


def start(context: LaunchContext) -> list[Action]:
    keep_interrupts_out_of_asyncio()
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    frames = ("/tf", "/tf_static", "tf", "tf_static")  # some robots remap TF into their namespace
    names = (given["scan_topic"], given["odom_topic"], *frames, "scene/truth")
    topics = list(
        dict.fromkeys(str(PurePosixPath("/", given["namespace"], each)) for each in names)
    )
    command = ["ros2", "bag", "record"]
    if given["bag"]:
        command += ["--output", str(Path(given["bag"]).expanduser())]
    if os.environ.get("ROS_DISTRO") not in ("humble", "iron"):
        command.append("--topics")
    return [ExecuteProcess(cmd=command + topics, output="screen", on_exit=fail_with_the_recorder)]


def fail_with_the_recorder(event: ProcessExited, context: LaunchContext) -> None:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("the recording failed; its reason is above")


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
