"""scene_speed_limit over DDS."""

import math
import time
from contextlib import ExitStack

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import CORRIDOR, DOORS, ROOMS, percent_at
from live import Robot, classifier, kill, node
from nav2_msgs.msg import SpeedLimit
from scenes import DOOR_X, link, through_a_door
from std_msgs.msg import Float32, String
from tf2_msgs.msg import TFMessage

from lidar_scene_elm import Odometry, Scan
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.places.storage.folder import history_of
from lidar_scene_elm.recordings.writer import Moving, serialised

pytestmark = pytest.mark.usefixtures("ros")
AT_ONCE = {"rise_per_second": 1e6}  # since drives are replayed faster than they were driven


def limits_along(robot, entries):
    """The limit after each scan."""
    limits, after = robot.listen(SpeedLimit, "speed_limit"), []
    first = next(event for _, event, _ in entries if isinstance(event, Scan))
    robot.wait_until(  # the two nodes may take seconds to find each other
        lambda: robot.ask(first) and limits and limits[-1].speed_limit != 25, "a limit by the label"
    )
    robot.pause(0.3)
    for _, event, _ in entries:
        if isinstance(event, Scan):
            robot.ask(event)
            robot.pause(0.03 if robot.door_distances[-1] < 1 else 0.002)
            after.append(limits[-1].speed_limit)
        elif isinstance(event, Odometry):
            robot.send(event)
    return np.array(after), limits


def seconds(limit):
    return limit.header.stamp.sec + limit.header.stamp.nanosec / 1e9


def test_it_slows_before_a_door_and_outlives_the_classifier():
    xs = np.arange(1, 8, 0.05)
    with classifier() as robot, node(robot, "scene_speed_limit", **AT_ONCE):
        after, limits = limits_along(robot, through_a_door(xs))
        kill(robot.process)
        killed = time.time()
        robot.wait_until(lambda: seconds(limits[-1]) > killed + 1.5, "later limits")
    assert {limit.speed_limit for limit in limits if seconds(limit) > killed + 0.8} == {25}
    assert set(after[np.abs(xs - DOOR_X + 0.15) < 0.4]) == {30} and after[20] == after[-1] == 60
    assert all(limit.percentage and limit.speed_limit >= 1 for limit in limits)


def test_parameters_inputs_and_rivals():
    robot = Robot()
    robot.subject = "scene_speed_limit"
    with node(robot, robot.subject, input_timeout=2, **AT_ONCE):
        limits = robot.listen(SpeedLimit, "speed_limit")
        labels = robot.publisher(String, "scene/label", latched(1))
        distances = robot.publisher(Float32, "scene/door_distance")

        def settles(label, distance, percent):
            def reached():
                labels.publish(String(data=label))
                if distance is not None:
                    distances.publish(Float32(data=distance))
                robot.pause(0.05)
                return limits and limits[-1].speed_limit == percent

            robot.wait_until(reached, f"{percent}% for {label} and {distance}")

        for case in [
            ("corridor", math.inf, 100),
            ("unknown", math.inf, 25),
            ("corridor", 1.1, 65),
            ("room", math.nan, 25),
        ]:
            settles(*case)
        assert (
            not robot.set("room_percent", 0).successful and robot.set("room_percent", 45).successful
        )
        settles("room", 9.0, 45)
        settles("room", None, 25)
        count = len(limits)
        robot.wait_until(lambda: len(limits) > count + 2, "it to repeat itself")
        rival = robot.create_publisher(SpeedLimit, "speed_limit", 1)
        assert "nothing usable" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        robot.diagnostics(DiagnosticStatus.OK, lambda: settles("room", 9.0, 45))  # it is idle
        rival.publish(SpeedLimit(percentage=True, speed_limit=45.0))
        said, _ = robot.diagnostics(DiagnosticStatus.WARN, lambda: settles("room", 9.0, 45))
        assert "another node publishes" in said
    robot.destroy_node()


def test_with_places_it_agrees_with_the_mask_follows_edits_and_fails_slow(scene_elm, folder):
    robot = Robot()
    scene_elm("edit", folder, "speed", "room_2", 10)
    with node(
        robot, "scene_speed_limit", places_path=str(folder), pose_timeout=1, rise_per_second=100
    ):
        limits, frames = robot.listen(SpeedLimit, "speed_limit"), robot.publisher(TFMessage, "tf")
        labels = robot.publisher(String, "scene/label", latched(1))
        caution = robot.publisher(String, "scene/caution", latched(1))
        distances = robot.publisher(Float32, "scene/door_distance")

        def holds(point, percent, seconds=0.3):
            since = time.monotonic()

            def steady():
                nonlocal since
                labels.publish(String(data="corridor"))
                distances.publish(Float32(data=math.inf))
                if point:
                    here = link("map", "base_link", x=point.real, y=point.imag)
                    frames.publish(serialised(Moving(0.0, here)))
                robot.pause(0.05)
                since = since if limits and limits[-1].speed_limit == percent else time.monotonic()
                return time.monotonic() - since > seconds

            robot.wait_until(steady, f"{percent}% at {point}")

        for point in (ROOMS[1], DOORS[1] + 1j, CORRIDOR + 2, ROOMS[0]):
            holds(point, percent_at(folder, point))
        holds(None, 10, seconds=2)
        scene_elm("edit", folder, "speed", "room_2", 80)
        holds(ROOMS[0], 80)
        caution.publish(String(data="the odometry stands still"))
        holds(ROOMS[0], 25, seconds=1.5)
    robot.destroy_node()
    percents = [limit.speed_limit for limit in limits]
    assert max(np.diff(percents)) < 45 and "careful, since the odometry stands still" in robot.log


def test_it_never_waits_for_the_folder_holds_a_set_default_and_ends_on_the_careful_speed(
    scene_elm, flat, folder
):
    robot = Robot()
    scene_elm("map", flat, "-o", folder, "--room-percent", 90)
    with node(
        robot, "scene_speed_limit", places_path=str(folder), room_percent=60, **AT_ONCE
    ) as process:
        limits, frames = robot.listen(SpeedLimit, "speed_limit"), robot.publisher(TFMessage, "tf")
        labels = robot.publisher(String, "scene/label", latched(1))

        def stands(count):
            labels.publish(String(data="corridor"))
            frames.publish(serialised(Moving(0.0, link("map", "base_link", x=7, y=5))))
            robot.pause(0.05)
            return len(limits) > count and limits[-1].speed_limit == 60

        robot.wait_until(lambda: stands(0), "the speed that was set")
        with history_of(folder).locked():
            (folder / "places.yaml").touch()
            count = len(limits)
            robot.wait_until(lambda: stands(count + 5), "limits during a save")
        process.terminate()
        robot.wait_until(lambda: process.poll() is not None, "its end")
        robot.pause(0.2)
    robot.destroy_node()
    assert limits[-1].speed_limit == 25


def test_it_crawls_while_a_save_holds_the_folder_at_its_start(robot, folder):
    held, robot.subject = ExitStack(), "scene_speed_limit"
    held.enter_context(history_of(folder).locked())
    with held, node(robot, robot.subject, places_path=str(folder), **AT_ONCE):
        limits = robot.listen(SpeedLimit, "speed_limit")
        labels = robot.publisher(String, "scene/label", latched(1))
        robot.create_timer(0.05, lambda: labels.publish(String(data="corridor")))
        robot.wait_until(lambda: len(limits) > 3, "limits during the save")
        assert {limit.speed_limit for limit in limits} == {1}
        held.close()
        frames, here = robot.publisher(TFMessage, "tf"), link("map", "base_link", x=9, y=1.3)
        robot.create_timer(0.05, lambda: frames.publish(serialised(Moving(0.0, here))))
        robot.wait_until(
            lambda: limits[-1].speed_limit == percent_at(folder, 9 + 1.3j), "the mask's"
        )
        for path in ("~places", "x" * 5000):
            assert not robot.set("places_path", path).successful
