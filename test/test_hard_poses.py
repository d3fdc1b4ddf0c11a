"""Bare corridors, skewed scans, a tilted lidar and slow logs."""

import math

import numpy as np
import pytest
from scenes import DOOR_X, Observer, Page, office, rows_of, through_a_door, two_rooms

from lidar_scene_elm import Odometry, Pipeline, Scan
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.sim.building import FREE, SOLID, Building
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.optics import Optics
from lidar_scene_elm.sim.tour import Tour

ANGLES = np.radians(np.arange(-179.5, 180))


def drive(floor, positions, headings, bearings, **header):
    ranges = floor.ray_caster().cast(positions, bearings, 12)
    ranges += np.random.default_rng(0).normal(0, 0.01, ranges.shape).astype(np.float32)
    for number, (at, heading, row) in enumerate(zip(positions, headings, ranges, strict=True)):
        time = 100 + number / 10
        yield Entry(time, Odometry(time, at.real, at.imag, heading))
        yield Entry(time, Scan(time, ANGLES[0], math.radians(1), 0.1, 12.0, row, **header))


def only_scans(entries):
    return [entry for entry in entries if isinstance(entry.event, Scan)]


@pytest.mark.parametrize(("length", "width"), [(26, 2.0), (34, 2.0), (30, 1.2)])
@pytest.mark.parametrize("odometry", [True, False])
def test_a_bare_corridor_blames_no_odometry_and_its_door_is_not_met_fast(length, width, odometry):
    materials = np.full((130, 20 * length + 170), SOLID, np.uint8)
    end = 20 * length + 62
    half = round(10 * width)
    materials[65 - half : 65 + half, 2:end] = materials[56:74, end:] = materials[
        5:125, end + 3 : -2
    ] = FREE
    materials[:, -2:], xs = SOLID, np.arange(0, length, 0.05)
    floor, headings = Building(materials, materials, 0.05, ()), np.zeros(len(xs))
    entries = list(drive(floor, xs + 3.1 + 3.25j, headings, headings[:, None] + ANGLES))
    results = [r for _, r in played(entries if odometry else only_scans(entries), Pipeline())]
    before_the_door = results[-31:-4]
    if odometry:
        assert {(r.motion_from, r.caution, *r.warnings) for r in results} == {("odometry", "")}
        assert all(result.door_distance < 1.7 for result in before_the_door)
    else:
        assert all(result.door_distance < 1.7 or result.caution for result in before_the_door)
        assert "how far" in results[len(results) // 2].caution


def swerves(order, **header):
    """Sweeps of fast turns, and those without skew. With `order` 0, the driver undoes it."""
    floor, spot = two_rooms(), 3 + 2j
    rates = np.repeat(np.tile([0.0, 1.2, 0.0, -1.2], 8), 5)
    headings, spots = np.cumsum(rates / 10) - rates / 10, np.full(len(rates), spot)
    late = {0: 0, 1: np.linspace(0, 1, 360), -1: np.linspace(1, 0, 360)}[order]
    skewed = drive(
        floor, spots, headings, headings[:, None] + ANGLES + np.outer(rates / 10, late), **header
    )
    true = drive(floor, spots, headings, headings[:, None] + ANGLES)
    return ([s.observation.sweep for s, _ in played(each, Observer())] for each in (skewed, true))


def wrong_share(sweep, true):
    return np.mean(np.abs(sweep.ring - true.ring) > 0.08)


def swerving(order, **header):
    return wrong_share(*(each[-1] for each in swerves(order, **header)))


@pytest.mark.parametrize("header", [{"time_increment": 0.1 / 360}, {"scan_time": 0.1}])
@pytest.mark.parametrize("order", [1, -1])
def test_skew_is_undone_whichever_beam_comes_first(order, header):
    assert swerving(order, **header) < 0.06 < 0.15 < swerving(order)


def test_a_driver_that_has_undone_skew_loses_nothing():
    assert swerving(0, time_increment=0.1 / 360) == 0


def doubts_of(seed, scale=1.0, **optics):
    rng = np.random.default_rng(seed)
    tour = Tour(office(5 + seed)[0], Lidar(360.0), rng, 40, optics=Optics(**optics))
    steps = (s._replace(scan=s.scan._replace(ranges=s.scan.ranges * scale)) for s in tour)
    return [*played(tour_entries(steps), Observer())][-1][1].warnings


@pytest.mark.parametrize("seed", range(3))
def test_a_tilt_is_called_a_tilt_and_a_level_lidar_is_not(seed):
    (doubt,) = doubts_of(seed, tilt=0.35j, flicker=0.0)
    assert doubt.startswith("the lidar is tilted") and "at 90°" in doubt and not doubts_of(seed)


def test_biased_ranges_are_not_blamed_on_the_wheels_alone():
    (doubt,) = doubts_of(0, scale=0.7)
    assert "times the distance that the scans show" in doubt and "lidar's ranges" in doubt


def test_scans_that_come_seconds_apart_are_matched_where_they_overlap():
    xs, pipeline = np.arange(1, 8, 0.3), Pipeline()
    results = [r for _, r in played(only_scans(through_a_door(xs, period=5)), pipeline)]
    assert {result.motion_from for result in results[1:]} == {"scans"}
    assert abs(results[-1].observation.position) == pytest.approx(xs[-1] - 1, abs=0.1)
    assert len(pipeline.doors) == 1


def test_a_report_and_the_csv_have_one_frame_after_the_odometry_returns(scene_elm, tmp_path):
    xs = np.r_[1:8:0.05]
    entries = through_a_door(xs)
    moved = [e._replace(event=e.event._replace(x=e.event.x + 20)) for e in entries[220::2]]
    entries = sorted([*entries[:180:2], *moved, *entries[1::2]], key=lambda entry: entry.time)
    write_bag(bag := tmp_path / "bag", entries)
    (door,) = rows_of(scene_elm("doors", bag))
    assert float(door["x"]) == pytest.approx(DOOR_X, abs=0.15)
    rows = rows_of(scene_elm("classify", bag, "--details"))
    assert [float(row["x"]) for row in rows] == pytest.approx(xs, abs=0.1)
    scene_elm("classify", bag, "--report", tmp_path / "report.html")
    assert "Doors: 1" in Page(tmp_path / "report.html").text
    (drawn := Evaluation(())).start("drive")
    for seen, result in played(entries, pipeline := Pipeline()):
        drawn.add(seen, result, pipeline)
    (track,) = drawn.tracks
    walls = np.concatenate([points for _, points in track.drive_log.keyframes])
    assert walls.real.max() < 9.2 and max(at.real for at in track.positions) < 8.1
    assert all(abs(d.position.real - float(door["x"])) < 0.2 for _, d in track.drive_log.doors)
