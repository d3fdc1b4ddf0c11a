"""Poses from the scans, and odometry that is checked against them."""

import math
from functools import cache

import numpy as np
import pytest
import wrong_odometry as wrong
from robots import drive, each_scan, honest_labels
from scenes import (
    DOOR_X,
    Observer,
    Page,
    box_scan,
    link,
    office,
    rows_of,
    through_a_door,
    two_rooms,
)

from lidar_scene_elm import LidarSettings, Odometry, Pipeline, Scan
from lidar_scene_elm.motion import matcher
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scoring.door_log import DoorLog
from lidar_scene_elm.sim.lidar import Lidar, add_legs
from lidar_scene_elm.sim.tour import Tour

THERE = np.arange(1, 8, 0.05)
THERE_AND_BACK = np.r_[THERE, THERE[::-1]]
ANGLES = np.radians(np.arange(-180, 180))


def run(entries, pipeline=None):
    """The results, all that was doubted, and the log of the doors."""
    pipeline, results, log = pipeline or Pipeline(), [], DoorLog()
    for seen, result in played(entries, pipeline):
        results.append(result)
        withdrawn = pipeline.tracks.withdrawn
        log.add(seen.time, pipeline.known_doors, withdrawn)
    return results, list(dict.fromkeys(each for r in results for each in r.warnings)), log.rows()


def bare(entries):
    return wrong.only(entries, lambda _: False)


def lidar_poses(results):
    return [SE2(*result.observation.sweep.pose[:2]) for result in results]


@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
def test_a_lidar_alone_announces_measures_and_labels_a_door(field_of_view):
    results, warnings, doors = run(bare(through_a_door(THERE, field_of_view)))
    ((_, door),) = doors
    assert abs(door.position - (DOOR_X - THERE[0])) < 0.08 and not warnings
    assert results[50].door_distance == pytest.approx(DOOR_X - THERE[50], abs=0.08)
    in_the_door = results[70]
    assert (in_the_door.label, in_the_door.motion_from) == ("doorway", "scans")
    assert in_the_door.observation.has_rear


FAULTS = {
    "backwards": (lambda d: wrong.scaled(d, -1), "goes backwards", "turned by 180°"),
    "swapped": (wrong.swapped, "wheels are swapped", "mirrored"),
    "small wheels": (lambda d: wrong.scaled(d, 0.7), "0.7 times the distance", "wheel radius"),
    "large wheels": (lambda d: wrong.scaled(d, 2, 2), "times the distance", "wheel radius"),
    "wheel base": (lambda d: wrong.scaled(d, turns=1.5), "1.5 times the turns", "wheel base"),
    "frozen": (lambda d: wrong.frozen(d, 100), "stands still", "encoders"),
    "late": (lambda d: wrong.late(d, 3), "0.6 s behind", "stamps"),
    "slow": (lambda d: wrong.only(d, lambda n: n % 2 == 0), "only 2.5 Hz", "rate"),
    "turned": (lambda d: wrong.rolled(d, 90), "scan is turned", "to mount_yaw_deg"),
    "mirrored": (wrong.mirrored, "mirrored", "wheels are swapped"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_once_and_does_no_harm(fault):
    spoil, *words = FAULTS[fault]
    results, warnings, _ = run(spoil(drive(360.0)))
    assert len(warnings) == 1 and all(each in warnings[0] for each in words)
    truth = np.array([label for _, event, label in drive(360.0) if isinstance(event, Scan)])
    right = np.mean(truth == [result.label for result in results])
    assert right > np.mean(truth == honest_labels(360.0)) - 0.025


def test_the_turn_that_is_named_mends_the_scan():
    turned = wrong.rolled(drive(360.0), 90)[:200]
    (doubt,) = run(turned, Observer())[1]
    advised = float(doubt.partition("so add ")[2].split()[0])
    assert advised == pytest.approx(-90, abs=3)
    assert not run(turned, Observer(LidarSettings(mount_yaw_deg=advised)))[1]


def test_the_odometry_of_a_camera_is_carried_to_the_base(scene_elm, tmp_path):
    write_bag(tmp_path / "bag", wrong.of_a_camera(through_a_door(THERE)))
    printed = scene_elm("classify", tmp_path / "bag", "--report", tmp_path / "r.html")
    rows = rows_of(scene_elm("classify", tmp_path / "bag", "--details", "--motion", "odometry"))
    poses = [[float(row[name]) for name in ("x", "y", "yaw")] for row in rows]
    assert poses == pytest.approx(np.array([(x, 3, 0) for x in THERE]), abs=1e-3)
    assert not printed.err and "motion from odometry of camera" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize("yaw, x", [(90, 0.0), (180, 0.0), (0, 0.3)])
def test_a_footprint_and_a_base_link_that_differ_draw_no_warning(yaw, x):
    def of_the_footprint(pose, _):
        return Odometry.of(pose.stamp, link("odom", "base_footprint", x=pose.x, y=pose.y))

    frames = [
        link("base_footprint", "base_link", yaw, x=x),
        link("base_link", "laser", -yaw, x=-x),
    ]
    entries = wrong.each_pose(through_a_door(THERE), of_the_footprint)
    entries = [*(Entry(0, each) for each in frames), *entries]
    warnings, results = run(entries)[1], run(entries, Observer(LidarSettings(motion="odometry")))[0]
    poses = [pose.xy for pose in lidar_poses(results)]
    assert not warnings and poses == pytest.approx(THERE + 3j, abs=1e-3)


def test_a_late_mount_or_a_bag_that_loops_is_no_loss():
    scans = bare(through_a_door(THERE[:40]))
    mount = Entry(0, link("base_link", "laser", x=0.1))
    assert not run(scans + scans)[1] and not run([*scans[:5], mount, *scans[5:]])[1]


def test_odometry_that_stops_and_returns_elsewhere_loses_no_door():
    def resumed(pose, number):
        """In a frame that has moved and turned meanwhile."""
        if number < 60 or number >= 200:
            by = SE2(5 + 2j, 1.0) if number >= 200 else SE2()
            place = by(complex(pose.x, pose.y))
            return pose._replace(x=place.real, y=place.imag, yaw=by.yaw)
        return None

    results, warnings, doors = run(wrong.each_pose(through_a_door(THERE_AND_BACK), resumed))
    assert [results[n].motion_from for n in (55, 100, 200)] == ["odometry", "scans", "odometry"]
    ((_, door),) = doors
    assert abs(door.position - DOOR_X - 3j) < 0.08 and not warnings
    for number in (*range(45, 66), *range(190, 206)):
        distance = abs(DOOR_X - THERE_AND_BACK[number])
        assert results[number].door_distance == pytest.approx(distance, abs=0.12)


def test_odometry_that_freezes_before_a_door_loses_no_door():
    results, _, doors = run(wrong.frozen(through_a_door(THERE_AND_BACK), 50))
    assert [door.id for _, door in doors] == [1] and results[70].label == "doorway"


def test_a_warning_of_frozen_odometry_clears_on_a_straight_drive():
    to_and_fro = through_a_door(np.tile(THERE_AND_BACK, 2))
    results, (warning,), _ = run(wrong.frozen(to_and_fro, 10, 100), Observer())
    assert "stands still" in warning and not results[-1].warnings


def test_odometry_that_is_mended_is_used_again():
    results, (doubt,), _ = run(wrong.frozen(drive(360.0), 20, 60), Observer())
    assert "stands still" in doubt and results[55].motion_from == "scans"
    assert (results[-1].motion_from, results[-1].warnings) == ("odometry", [])


@pytest.mark.parametrize("seconds, losses", [(0.3, 0), (1.5, 1)])
def test_a_covered_lidar_finds_its_door_again(seconds, losses):
    entries, noise = bare(through_a_door(np.r_[1:3.5:0.05, [3.5] * 20, 3.5:8:0.05])), []
    for number, entry in enumerate(entries):
        ranges = np.roll(entry.event.ranges, 40 * losses * (number >= 52))  # turned meanwhile
        if 52 <= number < 52 + 10 * seconds:
            ranges = np.random.default_rng(number).uniform(0.7, 9, 360).astype(np.float32)
        noise.append(entry._replace(event=entry.event._replace(ranges=ranges)))
    results, warnings, doors = run(noise)
    assert len(warnings) == losses and all("lost its way" in doubt for doubt in warnings)
    assert [door.id for _, door in doors] == [1, 2][: 1 + losses] and results[90].label == "doorway"
    assert not results[-1].warnings


@cache
def crowded(**lidar):
    rng = np.random.default_rng(3)
    tour = Tour(office(5)[0], Lidar(**lidar), rng, 20, crowded=True)
    return list(tour_entries(tour)), [*map(SE2, tour.positions, tour.headings)]


@pytest.mark.parametrize(
    "lidar", [{"max_range": 3.5}, {"dropouts": 0.5}, {"field_of_view": 180.0}], ids=str
)
def test_cheap_lidars_among_people(lidar):
    entries, truth = crowded(**{"field_of_view": 360.0} | lidar)
    results, warnings, _ = run(entries, Observer())
    assert not warnings and {result.motion_from for result in results} == {"odometry"}
    results, warnings, _ = run(bare(entries), Observer())
    found, true = lidar_poses(results[1:]), truth[1:]
    errors = [
        found[n].between(found[n + 20]).between(true[n].between(true[n + 20]))
        for n in range(len(found) - 20)
    ]
    assert not warnings and max(abs(shift) for shift, _ in errors) < 0.08
    assert max(abs(turn) for _, turn in errors) < 0.03


@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
def test_a_5_hz_lidar_that_turns_at_1_5_radians_a_second(field_of_view):
    """Each beam leaves at its own moment, as a real lidar's does."""
    angles, headings = Lidar(field_of_view).angles, 0.3 * np.clip(np.arange(50.0) - 3, 0, 42)
    during = np.gradient(headings)[:, None] * angles / math.tau
    bearings = headings[:, None] + angles + during
    rows = two_rooms().ray_caster().cast(np.full(50, 3 + 2j), bearings, 12)
    scans = (Scan(n / 5, angles[0], math.radians(1), 0.05, 12.0, r) for n, r in enumerate(rows))
    results, warnings, doors = run([Entry(scan.stamp, scan) for scan in scans])
    shift, turn = lidar_poses(results[-1:])[0].between(SE2(0j, headings[-1]))
    assert abs(shift) < 0.15 and abs(turn) < 0.31 and not warnings and len(doors) <= 1


def in_a_bare_corridor(speeds):
    rng, entries = np.random.default_rng(0), []
    for number, x in enumerate(np.cumsum(speeds) / 10):
        ranges = 0.9 / np.abs(np.sin(ANGLES) + 1e-9) + rng.normal(0, 0.01, 360)
        scan = Scan(number / 10, -math.pi, math.radians(1), 0.05, 3.5, ranges.astype(np.float32))
        entries += [Entry(scan.stamp, Odometry(scan.stamp, x, 0.0, 0.0)), Entry(scan.stamp, scan)]
    return entries


def test_a_bare_corridor_draws_no_warning_and_no_door():
    entries = in_a_bare_corridor(np.repeat([0.5, 0, 1.2, -0.3], 60))
    for drive_there, source in ((entries, "odometry"), (bare(entries), "scans")):
        results, warnings, doors = run(drive_there)
        assert not warnings and not doors
        assert {(r.label, r.motion_from) for r in results[1:]} == {("corridor", source)}


def test_a_parked_robot_among_people_stays_put_and_is_not_doubted():
    rng, entries = np.random.default_rng(0), []
    for number in range(300):
        scan = box_scan(stamp=number / 10)
        ranges = scan.ranges[None] + rng.normal(0, 0.01, (1, 360)).astype(np.float32)
        for person in range(4):
            body = 0.8 * np.exp(1j * (number / 20 + 1.5 * person))
            add_legs(ranges, ANGLES[None], np.array([body]), 0.2)
        pose = Odometry(scan.stamp, 0.0, 0.0, 0.0)
        entries += [Entry(scan.stamp, pose), Entry(scan.stamp, scan._replace(ranges=ranges[0]))]
    results, warnings, _ = run(entries, Observer())
    assert not warnings and {result.motion_from for result in results} == {"odometry"}
    assert abs(run(bare(entries), Observer())[0][-1].observation.position) < 0.05


def test_matching_is_paid_by_the_metre_while_the_odometry_agrees(monkeypatch):
    calls, align = [], matcher.align
    monkeypatch.setattr(matcher, "align", lambda *given: calls.append(1) or align(*given))

    def matches(entries, **settings):
        calls.clear()
        run(entries, Observer(LidarSettings(**settings)))
        return len(calls)

    fast = through_a_door(np.arange(1, 8, 0.0125), period=0.025)
    assert matches(fast) < 80 and matches(fast, motion="odometry") == 0
    assert matches(bare(fast)) < 200 and matches(through_a_door([2.0] * 100), motion="scans") < 3


@pytest.mark.parametrize(
    "motion, x", [("auto", 6.95), ("scans", 6.95), ("odometry", 3.475), ("none", None)]
)
def test_the_setting_chooses_the_source(scene_elm, tmp_path, motion, x):
    write_bag(tmp_path / "bag", wrong.scaled(through_a_door(THERE), 0.5))
    printed = scene_elm("classify", tmp_path / "bag", "--details", "--motion", motion)
    last = rows_of(printed)[-1]["x"]
    assert (float(last) if last else None) == pytest.approx(x, abs=0.05)
    assert printed.err.count("wheel radius") == (motion == "auto")


def test_the_report_names_the_fault(scene_elm, tmp_path):
    write_bag(tmp_path / "bag", wrong.scaled(through_a_door(THERE), 2))
    scene_elm("classify", tmp_path / "bag", "--report", tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "odometry counts 2.0 times the distance that the scans show: the wheel radius" in text
    assert "motion from scans" in text and "Doors: 1" in text


def test_a_stamp_that_never_rises_breaks_no_check():
    results, _, _ = run(each_scan(drive(360.0)[:200], lambda scan: scan._replace(stamp=5.0)))
    assert "unknown" not in {result.label for result in results}


def test_frozen_odometry_is_dropped_within_half_a_metre():
    results = run(wrong.frozen(through_a_door(THERE), 33))[0]
    assert results[43].motion_from == "scans" and "stands still" in results[43].caution


def test_odometry_that_errs_at_random_is_named_too():
    rng = np.random.default_rng(0)
    slipping = wrong.each_step(
        through_a_door(THERE_AND_BACK), lambda s, t, _: (s, t + rng.normal(0, 0.15))
    )
    assert "in no regular way" in run(slipping)[1][0]


def test_motion_odometry_never_falls_back_on_the_scans():
    pipeline = Pipeline(lidar=LidarSettings(motion="odometry"))
    assert {r.motion_from for r in run(bare(through_a_door(THERE[:20])), pipeline)[0]} == {"none"}


def every_other(entries, change):
    return wrong.each_pose(entries, lambda pose, n: change(pose) if n % 2 else pose)


def restamped(entries, change):
    return each_scan(entries, lambda scan: scan._replace(stamp=change(scan.stamp)))


GLITCHES = {
    "two odometries": lambda d: every_other(d, lambda pose: pose._replace(x=pose.x + 4)),
    "two headings": lambda d: every_other(d, lambda pose: pose._replace(yaw=pose.yaw + 0.5)),
    "a restart": lambda d: wrong.each_pose(d, lambda p, n: p._replace(x=p.x + 30 * (n > 90))),
    "degrees": lambda d: wrong.each_pose(d, lambda p, _: p._replace(yaw=math.degrees(p.yaw))),
    "millimetres": lambda d: wrong.scaled(d, 1000),
    "whole seconds": lambda d: restamped(d, math.floor),
    "stamps that wrap": lambda d: restamped(d, lambda stamp: stamp % 3),
    "stamps that run fast": lambda d: restamped(d, lambda stamp: 1000 * stamp),
    "sent twice": lambda d: [e for e in d for _ in range(1 + isinstance(e.event, Scan))],
}


@pytest.mark.slow
@pytest.mark.parametrize("glitch", GLITCHES)
def test_a_fault_that_has_no_rule_does_no_harm(glitch):
    entries = GLITCHES[glitch](drive(360.0))
    right = np.mean([seen.truth == result.label for seen, result in played(entries, Pipeline())])
    truth = np.array([label for _, event, label in drive(360.0) if isinstance(event, Scan)])
    assert right > np.mean(truth == honest_labels(360.0)) - 0.02
