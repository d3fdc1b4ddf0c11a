import math
import signal
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from live import classifier
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from scenes import (
    AHEAD,
    LEFT,
    RIGHT,
    box_scan,
    labels_of,
    over_offsets,
    rows_of,
    through_a_door,
    tour,
)
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.base.labels import colours_of
from lidar_scene_elm.demo.process import node_command
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import open_recording
from lidar_scene_elm.recordings.writer import serialised

pytestmark = pytest.mark.usefixtures("ros")
DEAD = box_scan()._replace(ranges=np.full(360, math.inf))


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_live_labels_are_those_of_classify(scene_elm, bag, model, qos):
    with classifier(qos, model_path=str(model)) as robot, open_recording(str(bag)) as recording:
        labels, confidences = zip(*robot.replay(recording.entries), strict=True)
    rows = rows_of(scene_elm("classify", bag, "--model", model))
    assert list(labels) == [row["label"] for row in rows]
    assert confidences == pytest.approx([float(row["confidence"]) for row in rows], abs=1e-3)


@pytest.mark.accuracy
def test_a_real_building_live(scene_elm, data, tmp_path):
    west, east = (str(data / "labelled" / f"fr079_{half}") for half in ("west", "east"))
    path = str(tmp_path / "west.npz")
    subprocess.run(node_command("scene_trainer", {"bags": [west], "model_path": path}), check=True)
    with open_recording(east) as recording:
        entries = list(recording.entries)
    with classifier(model_path=path) as robot:
        live = [label for label, _ in robot.replay(entries[:1500])]
    labels = [row["label"] for row in rows_of(scene_elm("classify", east, "--model", path))]
    assert live == labels[: len(live)]
    right = [
        seen.truth == result.label
        for shifted in over_offsets(east)
        for seen, result in played(shifted, Pipeline(load_model(path)))
        if seen.truth != "unknown"
    ]
    assert np.mean(right) > 0.975


def test_a_classic_model_and_a_converter_run_live(request):
    stored, entries = request.path.parent / "stored", tour(5, 30)
    model, converter = str(stored / "classic_v1.npz"), str(stored / "converter_v1.npz")
    for path in (model, ""):
        with classifier(model_path=path, converter_path=converter) as robot:
            labels = [label for label, _ in robot.replay(entries)]
        pipeline = Pipeline(load_model(path), LidarSettings(converter_path=converter))
        assert labels == labels_of((entry.event for entry in entries), pipeline)


def test_the_cleaned_scan_and_the_diagnostics():
    scan = box_scan(yaw=90, hand=-1, stamp=12.5)
    scan.ranges[::9] = math.nan
    with classifier(mount_yaw_deg=90, mount_upside_down=True) as robot:
        cleaned = robot.listen(LaserScan, "scene/scan")
        _, values = robot.diagnostics(DiagnosticStatus.OK, lambda: robot.ask(scan))
        assert robot.listen(String, "scene/label", latched(5)) == [String(data="room")]
    first = cleaned[0]
    assert (len(first.ranges), first.header.stamp.sec, first.header.frame_id) == (181, 12, "laser")
    assert list(first.ranges[::90]) == pytest.approx([RIGHT, AHEAD, LEFT], abs=0.01)
    assert math.degrees(first.angle_min + 90 * first.angle_increment) == pytest.approx(90)
    assert (values["model"], values["view"]) == ("shipped", "rear from lidar")
    assert values["valid_share"] == "0.89" and float(values["latency_ms"]) > 0
    for name in ("tf2_msgs", "vision_msgs"):
        assert robot.log.count(f"{name} is not installed") == (find_spec(name) is None)


def test_markers_show_the_outline_the_label_the_trail_and_the_doors():
    with classifier() as robot:
        arrays = robot.listen(MarkerArray, "scene/markers")
        robot.replay(tour(5, 80))
        robot.pause(0.3)
    markers = {marker.ns: marker for array in arrays for marker in array.markers}
    outline, text, trail, doors = (markers[n] for n in ("outline", "label", "trail", "doors"))
    colour = [round(255 * part) for part in (outline.color.r, outline.color.g, outline.color.b)]
    assert f"#{bytes(colour).hex().upper()}" == colours_of([])[text.text]
    assert (outline.header.frame_id, trail.header.frame_id) == ("laser", "odom")
    assert len(trail.colors) == len(trail.points) > 100 and len(doors.points) >= 3
    assert all(math.isfinite(p.x + p.y) for marker in markers.values() for p in marker.points)


def test_bad_scans_are_unknown_and_explained():
    with classifier() as robot:
        for scan, cause in ((DEAD, "dead"), (box_scan(-30, 1, 60), "too narrow")):
            assert robot.ask(scan) == ("unknown", 0)
            assert cause in robot.diagnostics(DiagnosticStatus.WARN)[0]
        assert robot.ask(box_scan()._replace(angle_min=math.nan))[0] == "unknown"
        assert robot.ask(box_scan(stamp=1))[0] == "room"


@pytest.mark.parametrize("sim_time", [False, True])
def test_silence_is_unknown_and_stale_until_scans_return(sim_time):
    with classifier(scan_timeout=1, use_sim_time=sim_time) as robot:
        robot.create_publisher(LaserScan, "other_scan", 1)
        assert robot.ask(box_scan())[0] == "room"
        robot.wait_until(lambda: robot.labels[-1] == "unknown", "unknown")
        message, _ = robot.diagnostics(DiagnosticStatus.STALE)
        assert "no scans on" in message and "other_scan" in message
        assert robot.ask(box_scan(stamp=9))[0] == "room"
        robot.diagnostics(DiagnosticStatus.OK, lambda: robot.ask(box_scan(stamp=9)))


def test_a_flood_builds_no_queue():
    flood = [serialised(box_scan(stamp=number)) for number in range(3000)]
    with classifier() as robot:
        cleaned = robot.listen(LaserScan, "scene/scan", 4000)
        for message in flood:
            robot.scans.publish(message)

        def has_caught_up():
            robot.scans.publish(flood[-1])  # DDS itself may drop the end of a best-effort flood
            return cleaned and cleaned[-1].header.stamp.sec == 2999

        robot.wait_until(has_caught_up, "the newest")
    assert len(cleaned) < 1500


def test_scans_that_lag_behind_the_odometry_keep_their_poses():
    entries = through_a_door(np.arange(2, 4.5, 0.1), period=0.5)
    pipeline, distances = Pipeline(), []
    for pose, scan in zip(entries[::2], entries[1::2], strict=True):
        pipeline.add(pose.event)
        distances.append(pipeline.process(scan.event).door_distance)
    with classifier() as robot:
        robot.replay([*entries[:-16], *entries[-16::2], *entries[-15::2]])
    assert robot.door_distances == pytest.approx(distances, abs=1e-3) and distances[-8] < 2


def test_two_robots_keep_apart():
    with classifier() as first, classifier() as second:
        first.ask(box_scan())
        second.ask(DEAD)
        first.pause(0.3)
    assert (first.labels, second.labels) == (["room"], ["unknown"])


def test_parameters_are_described_and_checked():
    with classifier() as robot:
        request = DescribeParameters.Request(names=["min_confidence", "mount_x", "model_path"])
        threshold, mount, _ = robot.call(
            DescribeParameters, "describe_parameters", request
        ).descriptors
        assert threshold.description and threshold.floating_point_range[0].to_value == 1
        assert mount.read_only
        for wrong in (1.5, 7, "high", math.nan):
            assert not robot.set("min_confidence", wrong).successful
        assert robot.ask(box_scan())[0] == "room"
        assert robot.set("min_confidence", 1).successful
        assert robot.ask(box_scan(stamp=1))[0] == "unknown"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly(stop):
    with classifier() as robot:
        robot.process.send_signal(stop)
        assert robot.process.wait(30) == 0


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"model_path": "missing.npz"}, "missing.npz: No such file"),
        ({"min_confidence": 2.0}, "min_confidence must be between 0 and 1"),
        ({"mount_x": "far"}, "mount_x must be a number"),
    ],
)
def test_a_bad_start_is_one_line(parameters, cause):
    command = node_command("scene_classifier", parameters)
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1 and cause in ended.stderr and ended.stderr.count("\n") == 1


def test_a_misspelt_parameter_gets_the_nearest_name():
    with classifier(min_confidense=0.5, room_percent=50) as robot:
        pass
    assert "did you mean 'min_confidence'" in robot.log and "room_percent" not in robot.log


@pytest.mark.parametrize("name", ["classifier", "places", "speed_limit", "trainer"])
def test_help_starts_no_node(name):
    command = [*node_command(f"scene_{name}", {})[:3], "--help"]
    assert f"usage: scene_{name}" in subprocess.check_output(command, text=True, timeout=60)
