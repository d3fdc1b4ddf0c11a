"""The classifier with tf2_msgs and vision_msgs."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
import wrong_odometry as wrong
from diagnostic_msgs.msg import DiagnosticStatus
from floors import DOORS, localised, way, with_leaf
from live import Robot, classifier
from robots import TRAITS, drive
from scenes import (
    AHEAD,
    DOOR_X,
    LEFT,
    RIGHT,
    box_scan,
    labels_of,
    link,
    rows_of,
    scans_of,
    through_a_door,
)
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Classification, Detection3DArray
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.demo.process import running
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.registry import KnownDoor
from lidar_scene_elm.nodes.classifier.doors import DoorTopics
from lidar_scene_elm.nodes.common.markers import readable
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.writer import Moving, serialised, write_bag
from lidar_scene_elm.scan.messages import Odometry, Scan

pytestmark = pytest.mark.usefixtures("ros")


def test_the_mount_and_the_classification():
    with classifier() as robot:
        frames = robot.create_publisher(TFMessage, "/tf_static", latched(10))
        for each in (link("base_link", "tower", 30), link("tower", "laser", 60, upside_down=True)):
            frames.publish(serialised(each))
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


def test_the_doors_are_those_of_the_commands(scene_elm, tmp_path):
    write_bag(tmp_path / "bag", entries := through_a_door(np.arange(1, 8, 0.05)))
    with classifier() as robot:
        arrays = robot.listen(Detection3DArray, "scene/doors")
        robot.replay(entries)
        robot.pause(0.3)
    (row,), (door,) = rows_of(scene_elm("doors", tmp_path / "bag")), arrays[-1].detections
    live = door.bbox.center.position.x, door.bbox.center.position.y, door.bbox.size.y
    assert live == pytest.approx([float(row[name]) for name in ("x", "y", "width")], abs=2e-3)
    assert (door.id, arrays[-1].header.frame_id) == (row["id"], "odom")
    rows = rows_of(scene_elm("classify", tmp_path / "bag", "--details"))
    assert robot.door_distances == pytest.approx(
        [float(r["door_distance"]) for r in rows], abs=2e-3
    )


@pytest.mark.parametrize("space", ["/", ""], ids=["global", "namespaced"])
@pytest.mark.parametrize(
    "trait", ["mount_on_tf", "odometry_on_tf", "lidar_base_link", "other_clock"]
)
def test_frames_and_clocks_change_no_label(trait, space):
    with classifier() as robot:
        moving = robot.publisher(TFMessage, f"{space}tf")
        static = robot.publisher(TFMessage, f"{space}tf_static", latched(9))
        for _, event, _ in TRAITS[trait](drive()):
            if isinstance(event, Scan):
                robot.ask(event)
            elif isinstance(event, Odometry):
                robot.send(event)
            else:
                (moving if isinstance(event, Moving) else static).publish(serialised(event))
                robot.pause(0.002 if isinstance(event, Moving) else 0.2)
        if trait != "odometry_on_tf":
            robot.wait_until(lambda: not moving.get_subscription_count(), "it to leave /tf")
    assert np.mean(np.array(robot.labels) == labels_of(entry.event for entry in drive())) >= 0.99


@pytest.mark.parametrize("upside_down", [False, True])
def test_a_door_is_announced_from_scans_alone_in_their_frame(upside_down):
    xs, hand = np.arange(1, 3.5, 0.05), -1 if upside_down else 1
    with classifier(mount_yaw_deg=90, mount_upside_down=upside_down) as robot:
        arrays = robot.listen(Detection3DArray, "scene/doors")
        drawings = robot.listen(MarkerArray, "scene/markers")
        for scan in scans_of(through_a_door(xs)):
            first = hand * (scan.angle_min - np.pi / 2)
            scan = scan._replace(angle_min=first, angle_increment=hand * scan.angle_increment)
            robot.ask(scan)
        _, values = robot.diagnostics(DiagnosticStatus.OK, lambda: robot.ask(scan))
        drawn = len(drawings)  # drawings are timed, so the last may be of an earlier scan
        robot.wait_until(lambda: robot.ask(scan) and len(drawings) > drawn + 1, "a drawing")
    assert robot.door_distances[-1] == pytest.approx(DOOR_X - xs[-1], abs=0.08)
    assert (values["motion_from"], values["odometry"]) == ("scans", "no")
    (door,), ahead = arrays[-1].detections, -1j * hand
    place, turn = door.bbox.center.position, door.bbox.center.orientation
    assert complex(place.x, place.y) == pytest.approx((DOOR_X - xs[-1]) * ahead, abs=0.08)
    assert complex(turn.w, turn.z) ** 2 == pytest.approx(ahead, abs=0.1) and place.z * hand > 0
    markers = {marker.ns: marker for array in drawings for marker in array.markers}
    assert {arrays[-1].header.frame_id, *(m.header.frame_id for m in markers.values())} == {"laser"}
    assert markers["doors"].points[0].y == pytest.approx(place.y, abs=0.01)


def test_a_fault_of_the_odometry_is_logged_once_and_stays_in_the_diagnostics():
    entries = wrong.of_a_camera(wrong.scaled(through_a_door(np.arange(1, 8, 0.05)), 2))
    with classifier() as robot:
        frames = robot.publisher(TFMessage, "tf_static", latched(2))
        for _, static, _ in entries[:2]:
            frames.publish(serialised(static))
        robot.pause(0.3)
        robot.replay(entries)
        message, values = robot.diagnostics(DiagnosticStatus.WARN)
        robot.pause(1.2)
    assert "2.0 times the distance" in message and values["motion_from"] == f"scans; {message}"
    assert robot.log.count(message) == 1 and "doorway" in robot.labels


def test_a_named_door_goes_open_shut_and_open_under_one_id(scene_elm, folder):
    positions = np.r_[way(5 + 1.3j, 6.5 + 1.3j), [6.5 + 1.3j] * 60]
    entries = with_leaf(localised(positions), positions, DOORS[1], 1, range(45, 70))
    scene_elm("edit", folder, "rename", "room_3", "kitchen")
    with classifier(places_path=str(folder)) as robot:
        arrays = robot.listen(Detection3DArray, "scene/doors")
        frames = robot.publisher(TFMessage, "tf")
        drawings = robot.listen(MarkerArray, "scene/markers")
        for entry in entries:
            if isinstance(entry[1], Moving):
                frames.publish(serialised(entry[1]))
            robot.replay([entry])
            robot.pause(0.005)
    doors = [
        (door.id, *(result.hypothesis.class_id for result in door.results))
        for array in arrays
        for door in array.detections
        if abs(door.bbox.center.position.x + 3 - DOORS[1].real) < 0.5
    ]
    number = doors[0][0]
    named = [each for each, _ in itertools.groupby(doors) if len(each) > 3]
    states = "unknown", "open", "shut", "open"  # the map lists it before the lidar sees it
    assert named == [(number, "door", state, "kitchen_door") for state in states]
    assert any(m.ns == "shut_doors" and len(m.points) == 2 for a in drawings for m in a.markers)


@pytest.mark.parametrize("name", ["back", "former"])
def test_the_example_waits_until_its_door_is_open(name):
    robot, example = Robot(), Path(__file__).parents[1] / "examples" / "wait_for_door.py"
    topics, door = DoorTopics(robot), Door(1, (0j, 1j))
    places = robot.create_publisher(String, "scene/places", latched(1))
    places.publish(String(data='{"doors": [{"name": "back", "former_names": ["former"]}]}'))
    command = [sys.executable, example, name, "--ros-args", "-r", f"__ns:={robot.get_namespace()}"]
    with running(command) as waiting:

        def has_ended(shut):
            doors = [KnownDoor(door, False, "front"), KnownDoor(door, shut, "back")]
            topics.publish_doors(doors, (0, 0), "odom", up=1)
            robot.pause(0.3)
            return waiting.poll() == 0

        robot.wait_until(topics.has_readers, "the example")
        assert not any(has_ended(shut=True) for _ in range(4))
        robot.wait_until(lambda: has_ended(shut=False), "its end")
    robot.destroy_node()


def test_the_trail_and_the_doors_stay_on_the_map_while_the_odometry_drifts():
    with classifier() as robot:
        arrays = robot.listen(MarkerArray, "scene/markers")
        frames = robot.publisher(TFMessage, "tf")
        robot.pause(1)
        for _, event, _ in through_a_door(np.arange(1, 8.4, 0.05)):
            if isinstance(event, Odometry):
                x, y, correction = event.x, event.y, 3.0 * (event.x > 8)
                for each in (
                    link("map", "odom", x=10, y=correction),
                    link("odom", "base_link", x=x, y=y),
                ):
                    frames.publish(serialised(Moving(event.stamp, each)))
                robot.send(event)
            elif isinstance(scan := event, Scan):
                robot.ask(scan)
        robot.pause(1.1)
        robot.ask(scan._replace(stamp=scan.stamp + 0.1))
        robot.pause(0.3)
    drawn = {marker.ns: marker for array in arrays for marker in array.markers}
    trail, (door,) = drawn["trail"], drawn["doors"].points
    assert trail.header.frame_id == drawn["doors"].header.frame_id == "map"
    assert (trail.points[0].y, trail.points[-1].y) == pytest.approx((y, y + 3), abs=0.01)
    assert (door.x, door.y) == pytest.approx((10 + DOOR_X, y), abs=0.3) and drawn["robot"].points


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Küche 🙂", "Kuche"),
        ("Straße", "Strasse"),
        ("Łódź Søæ", "Lodz Soae"),
        ("кухня 2", "room_3"),
    ],
)
def test_rviz_gets_names_that_it_can_draw(name, shown):
    assert readable(name, "room_3") == shown
