"""Label, record, adapt and swap, and a node that acts on the label."""

import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from live import Robot, classifier
from rosbags.rosbag2 import Writer
from scenes import Page, box_scan
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from lidar_scene_elm.demo.process import running
from lidar_scene_elm.nodes.classifier.markers import MAX_STEPS, Trail
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.nodes.labeller import keys_for
from lidar_scene_elm.recordings.bag import LASER_SCAN, STRING, ros2_types

pytestmark = pytest.mark.usefixtures("ros")
SCENE_ELM = [sys.executable, "-m", "lidar_scene_elm"]


def in_the_lift(number):
    scan = box_scan(stamp=number / 5, yaw=3 * number, x=0.5 + 0.5 * np.sin(number / 7))
    return scan._replace(ranges=0.4 * scan.ranges)


def record(robot, writer, kind, type_name, topic, qos):
    """Write the bytes that arrive over DDS, as `ros2 bag record` does."""
    name, heard = f"{robot.get_namespace()}/{topic}", []
    connection = writer.add_connection(name, type_name, typestore=ros2_types())

    def write(data):
        writer.write(connection, time.time_ns(), data)
        heard.append(data)

    robot.create_subscription(kind, topic, write, qos, raw=True)
    return heard


def test_the_whole_loop(tmp_path):
    bag, model, (keyboard, terminal) = tmp_path / "lesson", tmp_path / "lift.npz", pty.openpty()
    with classifier() as robot:
        tool = [*SCENE_ELM, "label", "--classes", "lift", "--namespace", robot.get_namespace()]
        with running(tool, stdin=terminal, stdout=subprocess.PIPE, text=True) as labeller:
            assert "[l] lift" in labeller.stdout.readline()
            before = robot.ask(in_the_lift(0))[0]
            os.write(keyboard, b"l")
            assert any("lift" in line and before in line for line in labeller.stdout)
            with Writer(bag, version=8) as writer:  # the recording starts after the key press
                truths = record(robot, writer, String, STRING, "scene/truth", latched(10))
                scans = record(robot, writer, LaserScan, LASER_SCAN, "scan", 1000)
                robot.wait_until(lambda: truths, "the label")
                for number in range(1, 151):
                    robot.ask(in_the_lift(number))
                os.write(keyboard, b" ")
                robot.wait_until(lambda: b"unknown" in truths[-1] and len(scans) == 150, "a pause")
                for subscription in list(robot.subscriptions)[-2:]:
                    robot.destroy_subscription(subscription)
            os.write(keyboard, b"q")
            assert labeller.wait(30) == 0
        subprocess.run([*SCENE_ELM, "train", bag, "--from", "shipped", "-o", model], check=True)

        sent = len(robot.labels)

        def flow():
            nonlocal sent
            robot.send(in_the_lift(sent := sent + 1))
            robot.pause(0.1)

        (tmp_path / "bad.npz").write_text("no model")
        rejected = robot.set("model_path", str(tmp_path / "bad.npz"), flow)
        assert not rejected.successful and "bad.npz: damaged" in rejected.reason
        flow()
        robot.wait_until(lambda: len(robot.labels) == sent, "the old model's answers")
        assert robot.labels[-1] not in ("lift", "unknown")
        assert robot.set("model_path", str(model), flow).successful
        flow()
        robot.wait_until(lambda: len(robot.labels) == sent, "an answer to every scan")
    assert robot.labels[-1] == "lift" and "unknown" not in robot.labels


def test_every_class_gets_its_own_key():
    keys = keys_for(["room", "ramp", "quay", "r", "廊下"])
    assert keys == {" ": "unknown", "r": "room", "a": "ramp", "u": "quay", "0": "r", "1": "廊下"}


def test_the_trail_is_bounded():
    trail = Trail()
    for x in range(5000):
        trail.add(complex(x), "room")
    assert len(trail.steps) == MAX_STEPS


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_the_example_slows_down_in_doorways_and_when_labels_stop(kind):
    robot, example = Robot(), Path(__file__).parents[1] / "examples" / "slow_in_doorways.py"
    labels = robot.create_publisher(String, "scene/label", latched(1))
    wishes, wish = robot.create_publisher(kind, "cmd_vel_in", 1), kind()
    getattr(wish, "twist", wish).linear.x = 1.0
    options = ["-r", f"__ns:={robot.get_namespace()}", "-p", f"stamped:={kind is TwistStamped}"]
    with running([sys.executable, example, "--ros-args", *options]):
        commands = robot.listen(kind, "cmd_vel")

        def speed(label):
            if label:
                labels.publish(String(data=label))
            wishes.publish(wish)
            robot.pause(0.05)
            return commands and getattr(commands[-1], "twist", commands[-1]).linear.x

        for label, limit in (("room", 0.4), ("doorway", 0.15), ("corridor", 0.8), (None, 0.15)):
            robot.wait_until(lambda a=label, b=limit: speed(a) == b, f"the speed for {label}")
    robot.destroy_node()


def test_the_demo_shows_labels_doors_places_and_speed(tmp_path):
    command = [*SCENE_ELM, "demo", "-o", tmp_path, "--speed", "1000"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(
        text in shown for text in ("shut door in", "living_room", "limit  30%", "balanced accuracy")
    )
    assert "* entered room_" in shown.partition("The home's map")[0]
    assert shown.splitlines()[-1].endswith(f"scene_elm edit {tmp_path}/building_0/places")
    assert len(Page(tmp_path / "report.html").pictures) >= 6 and (tmp_path / "model.npz").exists()


def test_the_demo_replays_a_bag_and_leaves_a_report(other_bag, tmp_path):
    command = [*SCENE_ELM, "demo", other_bag, "-o", tmp_path, "--speed", "1000"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert " s  doorway" in shown and "balanced accuracy" in shown
    assert "data:image/png" in (tmp_path / "report.html").read_text()
