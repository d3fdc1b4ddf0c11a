"""Start scene_classifier and, if asked, the places, the speed limit, RViz or a bag player."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, OpaqueCoroutine, OpaqueFunction, RegisterEventHandler
from launch.conditions import evaluate_condition_expression
from launch.event_handlers import OnExecutionComplete, OnProcessExit
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.ros_adapters import get_ros_node
from rclpy.expand_topic_name import expand_topic_name
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.nodes.launching import config_file, described, fail_at_once, parameter_file

ARGUMENTS = {
    "scan_topic": ("scan", "The LaserScan topic."),
    "odom_topic": ("odom", "The Odometry topic. It need not exist."),
    "motion": ("", "auto, odometry, scans or none. Empty: the parameter file's, or auto."),
    "model": ("", "A model file. Empty: the parameter file's, or the shipped model."),
    "namespace": ("", "The namespace of the nodes, and of relative topics."),
    "params_file": (config_file("classifier.yaml"), "The nodes' parameters."),
    "use_sim_time": ("auto", "true, false, or auto: true with a bag, else the parameter file's."),
    "places": ("false", "Whether to start scene_places."),
    "places_path": (
        "",
        "A folder from `scene_elm map`, or of floors. All nodes use it, and scene_places starts.",
    ),
    "create_places": ("false", "Whether to create places_path from the live map, as it grows."),
    "floor": ("", "One of its floors. Empty: the one that fits the live map."),
    "map_topic": ("map", "The OccupancyGrid topic, which the places must fit."),
    "speed_limit": ("false", "Whether to start scene_speed_limit."),
    "respawn": ("false", "Whether to restart a node that ends, instead of failing."),
    "rviz": ("false", "Whether to start RViz."),
    "fixed_frame": ("", "RViz's fixed frame. Empty: map with places, and else the scan's."),
    "bag": ("", "A bag to play."),
}
SPEED_LIMIT = "scene_speed_limit"
DISCOVERY_SECONDS = "2"
RESPAWN_SECONDS = 2.0
SECONDS_FOR_A_SCAN = 8.0  # after which RViz starts without knowing the scan's frame


def start(context: LaunchContext, given: dict[str, str]) -> list[Action]:
    def is_true(name: str) -> bool:
        return bool(evaluate_condition_expression(context, [LaunchConfiguration(name)]))

    file = parameter_file(given["params_file"])
    clock = {"use_sim_time": True} if given["bag"] else {}
    if given["use_sim_time"] != "auto":
        clock = {"use_sim_time": is_true("use_sim_time")}
    shared = {
        "namespace": given["namespace"],
        "remappings": [(name, given[f"{name}_topic"]) for name in ("scan", "odom", "map")],
    }
    places = {"places_path": given["places_path"], "floor": given["floor"]}
    nodes = {
        "scene_classifier": {"model_path": given["model"], "motion": given["motion"], **places}
    }
    if given["places_path"] or is_true("places"):
        nodes["scene_places"] = places
    if is_true("speed_limit"):
        nodes[SPEED_LIMIT] = places
    actions = []
    for name, texts in nodes.items():
        # The speed limit must outlive the others, so beside it a failure only counts at the end.
        on_exit = fail_at_the_end if SPEED_LIMIT in nodes.keys() - {name} else fail_at_once
        values = clock | {
            key: ParameterValue(text, value_type=str) for key, text in texts.items() if text
        }
        if name == "scene_places" and is_true("create_places"):
            values["create_places"] = True
        actions.append(
            Node(
                package="lidar_scene_elm",
                executable=name,
                name=name,  # so that these values win over a file's section for the node
                output="screen",
                parameters=[file, *([values] if values else [])],
                respawn=is_true("respawn"),
                respawn_delay=RESPAWN_SECONDS,
                on_exit=None if is_true("respawn") else on_exit,
                **shared,
            )
        )
    if is_true("rviz"):
        parameters = [file, *([clock] if clock else [])]
        rviz = partial(Node, package="rviz2", executable="rviz2", parameters=parameters, **shared)
        frame = given["fixed_frame"] or ("map" if "scene_places" in nodes else "")
        actions += (
            [view(rviz, frame)]
            if frame
            else view_of_the_first_scan(rviz, actions[0], given["scan_topic"])
        )
    if given["bag"]:
        bag = str(typed_path(given["bag"]))
        play = ["ros2", "bag", "play", bag, "--delay", DISCOVERY_SECONDS]
        play += ["--clock"] if clock["use_sim_time"] else []
        actions.append(ExecuteProcess(cmd=play, output="screen", on_exit=fail_at_once))
    return actions


def view(rviz: Callable[..., Action], frame: str) -> Action:
    file = "scene_map.rviz" if frame.rpartition("/")[2] == "map" else "scene.rviz"
    return rviz(arguments=["-d", config_file(file), "-f", frame])


def view_of_the_first_scan(
    rviz: Callable[..., Action], classifier: Node, topic: str
) -> list[Action]:
    """A bare lidar has no frame but its own, which only its scans name."""
    frames: list[str] = []

    async def listen(context: LaunchContext) -> None:
        node = get_ros_node(context)
        name = expand_topic_name(topic, "scene_classifier", classifier.expanded_node_namespace)
        scans = node.create_subscription(
            LaserScan,
            name,
            lambda scan: frames.append(scan.header.frame_id),
            qos_profile_sensor_data,
        )
        deadline = time.monotonic() + SECONDS_FOR_A_SCAN
        while not (frames or context.is_shutdown) and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        node.destroy_subscription(scans)

    def show(context: LaunchContext) -> list[Action]:
        return [] if context.is_shutdown else [view(rviz, [*frames, ""][0].lstrip("/") or "odom")]

    listening = OpaqueCoroutine(coroutine=listen)
    done = OnExecutionComplete(
        target_action=listening, on_completion=[OpaqueFunction(function=show)]
    )
    return [RegisterEventHandler(done), listening]


def fail_at_the_end(event: ProcessExited, context: LaunchContext) -> None:
    def fail(later: ProcessExited, context: LaunchContext) -> None:
        if not (context.is_shutdown or later.process_name.startswith(SPEED_LIMIT)):
            return
        context.unregister_event_handler(handler)
        raise RuntimeError(f"{event.process_name} had failed; its reason is above")

    if event.returncode and not context.is_shutdown:
        context.register_event_handler(handler := OnProcessExit(on_exit=fail))


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, start)
