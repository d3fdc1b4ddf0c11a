"""Start scene_classifier, and RViz or a bag player if asked."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("lidar_scene_elm")) / "config"
ARGUMENTS = {
    "scan_topic": ("scan", "The LaserScan topic."),
    "odom_topic": ("odom", "The Odometry topic. It need not exist."),
    "model": ("", "A model file. Empty: the parameter file's, or the shipped model."),
    "namespace": ("", "The namespace of the node, and of relative topics."),
    "params_file": (str(CONFIG / "classifier.yaml"), "The node's parameters."),
    "use_sim_time": ("auto", "true, false, or auto: true when a bag is played."),
    "rviz": ("false", "Whether to start RViz."),
    "fixed_frame": ("odom", "RViz's fixed frame. Without odometry, name the lidar's frame."),
    "bag": ("", "A bag to play."),
}
DISCOVERY_SECONDS = "2"


def start(context: LaunchContext) -> list[Action]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    sim_time = bool(given["bag"])
    if given["use_sim_time"] != "auto":
        sim_time = evaluate_condition_expression(context, [LaunchConfiguration("use_sim_time")])
    parameter_file = Path(given["params_file"]).expanduser()
    if not parameter_file.is_file():
        raise FileNotFoundError(f"params_file {parameter_file} does not exist")
    model = {"model_path": ParameterValue(given["model"], value_type=str)} if given["model"] else {}
    shared = {
        "namespace": given["namespace"] or None,
        "remappings": [("scan", given["scan_topic"]), ("odom", given["odom_topic"])],
    }
    actions = [
        Node(
            package="lidar_scene_elm",
            executable="scene_classifier",
            output="screen",
            parameters=[str(parameter_file), {"use_sim_time": sim_time, **model}],
            **shared,
        )
    ]
    if evaluate_condition_expression(context, [LaunchConfiguration("rviz")]):
        view = ["-d", str(CONFIG / "scene.rviz"), "-f", given["fixed_frame"]]
        clock = [{"use_sim_time": sim_time}]
        actions.append(
            Node(package="rviz2", executable="rviz2", arguments=view, parameters=clock, **shared)
        )
    if given["bag"]:
        bag = str(Path(given["bag"]).expanduser())
        play = ["ros2", "bag", "play", bag, "--delay", DISCOVERY_SECONDS]
        actions.append(ExecuteProcess(cmd=play + ["--clock"] * sim_time, output="screen"))
    return actions


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
