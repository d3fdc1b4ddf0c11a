"""The launch files under the real launch_ros, from an installed package."""

import os
import runpy
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from live import Robot
from scenes import box_scan

from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.replay.process import running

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
    space = robot.get_namespace()
    robot.scans = robot.create_publisher(robot.scans.msg_type, "front/ranges", 10)
    arguments = [f"namespace:={space}", "scan_topic:=front/ranges", f"model:={path}"]
    command = [*LAUNCH, "classify.launch.py", *arguments, "--noninteractive"]
    with running(command, stdout=subprocess.PIPE, text=True) as launch:
        try:
            robot.connect()
            assert robot.ask(box_scan())[0] == "room"
        finally:
            launch.send_signal(signal.SIGINT)
            log = launch.communicate(timeout=60)[0]
    robot.destroy_node()
    assert "my model: 1.npz" in log and "finished cleanly" in log


def test_train(bag, other_bag, tmp_path):
    (tmp_path / "small.yaml").write_text("scene_trainer: {ros__parameters: {neurons: 50}}")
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
    *declarations, start = file["generate_launch_description"]().entities
    for declaration in declarations:
        declaration.execute(context)
    (recorder,) = start.execute(context)
    words = [perform_substitutions(context, word) for word in recorder.cmd]
    topics = ["/lidar", "/one/odom", "/tf_static", "/one/scene/truth"]
    assert words == ["ros2", "bag", "record", "--output", "my bag", *flags, *topics]
