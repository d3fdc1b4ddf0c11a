"""The live paths that need tf2_msgs and vision_msgs. They run in a process that has both."""

import os
import subprocess
import sys
from importlib.util import find_spec

import generated_messages
import pytest
from live import classifier
from rclpy.serialization import deserialize_message
from scenes import AHEAD, LEFT, RIGHT, box_scan, link
from sensor_msgs.msg import LaserScan

from lidar_scene_elm.nodes.runtime import latched, ros_started
from lidar_scene_elm.recordings.writer import serialised
from lidar_scene_elm.replay.loopback import stay_on_loopback


def check_the_mount_and_the_classification():
    from tf2_msgs.msg import TFMessage
    from vision_msgs.msg import Classification

    with ros_started([]), classifier() as robot:
        frames = robot.create_publisher(TFMessage, "/tf_static", latched(10))
        for each in (link("base_link", "tower", 30), link("tower", "laser", 60, upside_down=True)):
            frames.publish(deserialize_message(serialised(each), TFMessage))
        robot.wait_until(frames.get_subscription_count, "a reader of /tf_static")
        cleaned = robot.listen(LaserScan, "scene/scan")
        answers = robot.listen(Classification, "scene/classification")
        label, confidence = robot.ask(box_scan(yaw=90, hand=-1, stamp=12.5))
        robot.wait_until(lambda: cleaned and answers, "the details")
    assert list(cleaned[0].ranges[::90]) == pytest.approx([RIGHT, AHEAD, LEFT], abs=0.01)
    scores = {result.class_id: result.score for result in answers[0].results}
    assert list(scores) == ["room", "doorway", "corridor"]
    assert (sum(scores.values()), scores[label]) == pytest.approx((1, confidence))
    assert answers[0].header == cleaned[0].header and answers[0].header.stamp.sec == 12
    assert "not installed" not in robot.log


def test_the_mount_and_the_classification(tmp_path):
    environment = dict(os.environ)
    if not all(map(find_spec, generated_messages.PACKAGES)):
        if missing := generated_messages.missing_tools():
            pytest.skip(f"generating tf2_msgs and vision_msgs needs {' and '.join(missing)}")
        environment = generated_messages.build(tmp_path, environment)
    assert subprocess.run([sys.executable, __file__], env=environment).returncode == 0


if __name__ == "__main__":
    stay_on_loopback()
    check_the_mount_and_the_classification()
