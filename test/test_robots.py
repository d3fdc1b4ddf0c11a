"""Whole robots: their bodies, frames, clocks and bags."""

import json
import math
import os
import shutil
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from robots import (
    TRAITS,
    drive,
    each_scan,
    filled,
    honest_labels,
    turned,
)
from scenes import SQLITE, Observer, box_scan, labels_of, link, rows_of, write_topics

from lidar_scene_elm import (
    InputError,
    LidarSettings,
    Odometry,
    Pipeline,
    Scan,
    open_recording,
)
from lidar_scene_elm.demo.process import stay_on_loopback
from lidar_scene_elm.motion.odometry import OdometryBuffer
from lidar_scene_elm.recordings.recording import Entry, Labels
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scan.blind import stated


@pytest.fixture
def agreement(scene_elm, tmp_path):
    def measure(entries, honest, *options):
        write_bag(tmp_path / "bag", entries)
        labels = [
            row["label"] for row in rows_of(scene_elm("classify", tmp_path / "bag", *options))
        ]
        return np.mean(np.array(labels) == honest)

    return measure


@cache
def cropped_labels():
    cropped = each_scan(
        drive(360.0), lambda s: s._replace(angle_min=math.radians(-125), ranges=s.ranges[55:306])
    )
    return labels_of(entry.event for entry in cropped)


def blind_bearings(scene_elm, bag):
    return stated(json.loads(scene_elm("info", bag, "--json").out)["blind_bearings"])


@pytest.mark.parametrize("trait", TRAITS)
def test_frames_and_clocks_change_no_label(agreement, trait):
    assert agreement(TRAITS[trait](drive()), honest_labels()) >= 0.995


@pytest.mark.slow
def test_two_robots_with_the_same_frame_names(scene_elm, tmp_path):
    other = [Entry(drive()[0].time, link("base_link", "laser", 120)), *turned(drive())]
    topics = {Scan: "scan", Odometry: "odom"}
    messages = [
        (f"/{name}/{topics.get(type(event), 'tf_static')}", time, event)
        for name, entries in (("a", drive()), ("b", other))
        for time, event, _ in entries
    ]
    bag = write_topics(tmp_path / "bag", sorted(messages, key=lambda each: each[1]))
    for name in "ab":
        labels = [
            row["label"]
            for row in rows_of(scene_elm("classify", bag, "--scan-topic", f"/{name}/scan"))
        ]
        assert np.mean(np.array(labels) == honest_labels()) >= 0.995


@pytest.mark.slow
def test_posts_are_learnt(agreement, scene_elm, tmp_path):
    assert agreement(filled(drive(360.0), [30, 150, 270], 7, 0.14), honest_labels(360.0)) > 0.95
    blind = blind_bearings(scene_elm, tmp_path / "bag")
    assert blind[stated("27..33, 147..153, 267..273")].all() and blind.sum() <= 27


@pytest.mark.parametrize("value", [0.25, math.nan, math.inf, 0.0, 12.0])
@pytest.mark.slow
def test_a_sector_that_shows_nothing_is_as_if_cropped(agreement, scene_elm, tmp_path, value):
    same = agreement(filled(drive(360.0), [180], 109, value), cropped_labels())
    assert 105 <= blind_bearings(scene_elm, tmp_path / "bag").sum() <= 115
    if value == 0.25 and 0.975 < same <= 0.99:
        pytest.xfail("until it is learnt, the robot's body looks like a door's jamb")
    assert same > 0.99


def test_a_parked_robot_learns_nothing_and_the_setting_overrules():
    observer = Observer()
    for number in range(500):
        observer.observe(box_scan(stamp=number / 10, y=1.8))
    assert observer.blind_bearings() == "none"
    for given, shown in (("none", "none"), ("170 .. -170", "170..190")):
        pipeline = Pipeline(lidar=LidarSettings(blind_bearings=given))
        labels_of((entry.event for entry in filled(drive(360.0), [90], 40, 0.2)), pipeline)
        assert pipeline.blind_bearings() == shown
    with pytest.raises(InputError, match="degrees such as"):
        Pipeline(lidar=LidarSettings(blind_bearings="rear"))


def test_bearings_that_return_again_are_seen_again():
    entries, pipeline = drive(360.0), Pipeline()
    half = len(entries) // 2
    labels_of((entry.event for entry in filled(entries[:half], [90], 60, math.inf)), pipeline)
    assert pipeline.blind_bearings() != "none"
    labels_of((entry.event for entry in entries[half:]), pipeline)
    assert pipeline.blind_bearings() == "none"


def test_two_lidars_on_one_topic():
    events = [link("base_link", "rear", 180)]
    for _, event, _ in drive(360.0):
        halves = (("rear", 90), ("laser", -90)) if isinstance(event, Scan) else ()
        events += [
            event._replace(
                angle_min=-math.pi / 2, ranges=np.roll(event.ranges, shift)[:181], frame=frame
            )
            for frame, shift in halves
        ] or [event]
    one = honest_labels(360.0)
    two = np.array(labels_of(events)[1::2])
    truth = [label for _, event, label in drive(360.0) if isinstance(event, Scan)]
    assert np.mean((two == one) | (two == truth)) > 0.97


def test_millimetres_clocks_and_a_stray_frame_are_named(scene_elm, tmp_path):
    cases = {
        "in millimetres": each_scan(drive(), lambda s: s._replace(ranges=s.ranges * 1000)),
        "different clocks": TRAITS["other_clock"](drive()),
        "the frames are base_link, laser": each_scan(drive(), lambda s: s._replace(frame="lidar")),
    }
    for cause, entries in cases.items():
        write_bag(tmp_path / cause, entries[:60])
        assert cause in scene_elm("classify", tmp_path / cause).err


def test_a_span_that_shrinks_faces_the_same_way():
    observer = Observer()
    observer.observe(box_scan(0))
    assert observer.observe(box_scan(20, beams=250, stamp=0.2)).sweep.mount.yaw == 0


def test_odometry_is_not_interpolated_across_a_gap():
    poses = OdometryBuffer()
    poses.add(Odometry(0, 0, 0, 0))
    poses.add(Odometry(10, 5, 0, 0))
    assert poses.at(5) is None and poses.at(0.2).x == 0


def test_scans_in_the_write_ahead_log_are_read_and_the_files_left_alone(scene_elm, tmp_path):
    bag = write_topics(
        tmp_path / "live", [("/scan", n, box_scan(stamp=n)) for n in range(30)], SQLITE
    )
    with closing(sqlite3.connect(bag / "live.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        columns = "messages (topic_id, timestamp, data)"
        database.execute(
            f"INSERT INTO {columns} SELECT topic_id, timestamp + 1, data FROM messages"
        )
        database.commit()
        cut_off = shutil.copytree(bag, tmp_path / "cut_off")
    before = {file: file.read_bytes() for file in cut_off.iterdir()}
    assert len(rows_of(scene_elm("classify", cut_off))) == 60
    assert before == {file: file.read_bytes() for file in cut_off.iterdir()}


def test_loopback_leaves_no_zenoh_setting(monkeypatch):
    monkeypatch.setattr(
        os, "environ", {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp", "ZENOH_CONFIG_OVERRIDE": "x"}
    )
    stay_on_loopback()
    assert set(os.environ) == {"ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_DOMAIN_ID"}


def test_a_real_mount_on_tf(data):
    observer = Observer()
    with open_recording(
        str(data / "lidars" / "mount_on_tf_ros1.bag"), labels=Labels.IGNORED
    ) as recording:
        for _, event, _ in recording.entries:
            seen = observer.observe(event) if isinstance(event, Scan) else observer.add(event)
            mount = seen.sweep.mount if seen else None
            if mount and (mount.x or mount.yaw):
                break
    assert (mount.x, mount.yaw) == pytest.approx((0.135, 0), abs=0.001)
