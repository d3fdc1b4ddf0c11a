"""The launch files under the real launch_ros, from an installed package."""

import os
import runpy
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from live import Robot
from rcl_interfaces.srv import GetParameters
from scenes import box_scan

from lidar_scene_elm.demo.process import running
from lidar_scene_elm.learn.model_file import load_model

LAUNCH = ["ros2", "launch", "lidar_scene_elm"]


@pytest.fixture(autouse=True)
def installed():
    if not (find_spec("launch_ros") and shutil.which("ros2")):
        pytest.skip("launch_ros and ros2launch are not installed")
    from ament_index_python import get_packages_with_prefixes

    if not os.environ.get("AMENT_PREFIX_PATH") or LAUNCH[2] not in get_packages_with_prefixes():
        pytest.skip("the package is not in a sourced colcon workspace")


def test_classify(ros, model, tmp_path):
    robot, path = Robot(), shutil.copy(model, tmp_path / "my model: 1.npz")
    robot.scans = robot.create_publisher(robot.scans.msg_type, "front/ranges", 10)
    with launched(robot, "scan_topic:=front/ranges", f"model:={path}"):
        robot.connect()
        assert robot.ask(box_scan())[0] == "room"
    assert "my model: 1.npz" in robot.log and "finished cleanly" in robot.log


@contextmanager
def launched(robot, *arguments):
    command = [*LAUNCH, "classify.launch.py", f"namespace:={robot.get_namespace()}", *arguments]
    with running([*command, "--noninteractive"], stdout=subprocess.PIPE, text=True) as launch:
        try:
            yield launch
        finally:
            launch.send_signal(signal.SIGINT)
            robot.log = launch.communicate(timeout=60)[0]
            robot.destroy_node()


def test_places_and_the_speed_limit_start_and_the_file_sets_the_clock(ros, folder, tmp_path):
    robot, file = Robot(), tmp_path / "mine.yaml"
    file.write_text("/**: {ros__parameters: {use_sim_time: true, room_percent: 50}}")
    with launched(
        robot, f"places_path:={folder}", "speed_limit:=true", f"params_file:={file}"
    ) as launch:
        for robot.subject in ("scene_classifier", "scene_places", "scene_speed_limit"):
            request = GetParameters.Request(names=["use_sim_time"])
            assert robot.call(GetParameters, "get_parameters", request).values[0].bool_value
    assert launch.returncode == 0 and "no parameter" not in robot.log


@pytest.mark.parametrize("section", ["/**", "/**/scene_classifier", "{namespace}/scene_classifier"])
def test_an_argument_overrides_any_section_of_the_file(ros, tmp_path, section):
    robot, file = Robot(), tmp_path / "mine.yaml"
    section = section.format(namespace=robot.get_namespace())
    file.write_text(f"{section}: {{ros__parameters: {{motion: none, hysteresis: 0.5}}}}")
    with launched(robot, "motion:=scans", f"params_file:={file}"):
        request = GetParameters.Request(names=["motion", "hysteresis"])
        motion, hysteresis = robot.call(GetParameters, "get_parameters", request).values
    assert (motion.string_value, hysteresis.double_value) == ("scans", 0.5)


def test_a_failed_process_fails_the_launch(tmp_path):
    for arguments in (
        ["classify.launch.py", "model:=missing"],
        ["record.launch.py", f"bag:={tmp_path}"],
    ):
        launch = subprocess.run([*LAUNCH, *arguments], timeout=60, capture_output=True, text=True)
        assert launch.returncode != 0 and "failed; its reason is above" in launch.stdout


def test_the_speed_limit_outlives_the_other_nodes(ros, tmp_path):
    robot, file = Robot(), tmp_path / "bad.yaml"
    file.write_text("/**/scene_places: {ros__parameters: {pose_timeout: -1}}")
    with launched(
        robot, "model:=missing", "places:=true", f"params_file:={file}", "speed_limit:=true"
    ) as launch:
        deaths = (line for line in launch.stdout if "process has died [pid" in line)
        assert next(deaths) != next(deaths)
        robot.pause(1)
        assert robot.diagnostics(DiagnosticStatus.STALE)[1]["percent"] == "25.0"
    assert launch.returncode != 0


@pytest.mark.parametrize("seconds", [0, 0.5, 2, 2.02])
def test_respawn_ends_at_ctrl_c_whenever_that_comes(ros, seconds):
    with launched(Robot(), "model:=missing", "respawn:=true") as launch:
        deaths = (line for line in launch.stdout if "process has died [pid" in line)
        assert next(deaths) != next(deaths)
        time.sleep(seconds)


@pytest.mark.parametrize(
    ("argument", "view"),
    [("places:=true", "scene_map.rviz -f map"), ("motion:=scans", "scene.rviz -f laser")],
)
def test_rviz_gets_the_view_and_the_frame_that_suit(ros, argument, view):
    from ament_index_python import get_packages_with_prefixes

    if "rviz2" not in get_packages_with_prefixes():
        pytest.skip("rviz2 is not installed")
    robot = Robot()
    with launched(
        robot,
        "rviz:=true",
        argument,
        "--launch-prefix=echo",
        "--launch-prefix-filter=.*rviz2",
        "-a",
    ):
        robot.connect()
        robot.ask(box_scan()._replace(frame="laser"))
        robot.pause(1)
    assert robot.log.count(view) == 1


def test_no_argument_leaks_into_a_file_that_is_included_after_ours(tmp_path):
    (tmp_path / "both.launch.yaml").write_text(
        """launch:
- include: {file: "$(find-pkg-share lidar_scene_elm)/launch/classify.launch.py"}
- arg: {name: use_sim_time, default: "false"}
- arg: {name: params_file, default: nav2.yaml}
- executable: {cmd: "echo got $(var use_sim_time) $(var params_file)", output: screen}
"""
    )
    command = [*LAUNCH[:2], str(tmp_path / "both.launch.yaml"), "--noninteractive"]
    with running(command, stdout=subprocess.PIPE, text=True) as launch:
        got = next(line for line in launch.stdout if "] got " in line)
        launch.send_signal(signal.SIGINT)  # SIGTERM would leave its node running
        launch.communicate(timeout=60)
    assert "got false nav2.yaml" in got


def test_train(bag, other_bag, tmp_path):
    (tmp_path / "small.yaml").write_text(
        "scene_trainer: {ros__parameters: {neurons: 50, model_path: /no/m.npz}}"
    )
    options = [f"model:={tmp_path / 'm.npz'}", f"params_file:={tmp_path / 'small.yaml'}"]
    command = [*LAUNCH, "train.launch.py", *options]
    assert subprocess.run([*command, "bags:=missing"], timeout=120).returncode != 0
    subprocess.run([*command, f"bags:={bag},lift={other_bag}"], timeout=120, check=True)
    model = load_model(tmp_path / "m.npz")
    assert "lift" in model.classes and len(model.heads["front"].hidden.biases) == 50


@pytest.mark.parametrize(("distribution", "flags"), [("humble", []), ("jazzy", ["--topics"])])
def test_record_names_the_topics_that_training_needs(monkeypatch, distribution, flags):
    from launch import LaunchContext
    from launch.utilities import perform_substitutions

    monkeypatch.setenv("ROS_DISTRO", distribution)
    file = runpy.run_path(Path(__file__).parents[1] / "launch" / "record.launch.py")
    context = LaunchContext()
    context.launch_configurations.update(bag="my bag", namespace="one", scan_topic="/lidar")
    *declarations, start = (
        file["generate_launch_description"]().entities[0].get_sub_entities()[2:-2]
    )
    for declaration in declarations:
        declaration.execute(context)
    (recorder,) = start.execute(context)
    words = [perform_substitutions(context, word) for word in recorder.cmd]
    topics = [
        "/lidar",
        "/one/odom",
        "/tf",
        "/tf_static",
        "/one/tf",
        "/one/tf_static",
        "/one/scene/truth",
    ]
    assert words == ["ros2", "bag", "record", "--output", "my bag", *flags, *topics]
