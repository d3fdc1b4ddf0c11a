import math

import numpy as np
import pytest
from scenes import DOOR_X, box_ranges, labels_of, scans_of, through_a_door, tour, two_rooms

from lidar_scene_elm.learn.model_file import SHIPPED_MODEL, load_model
from lidar_scene_elm.local_map.local_map import LocalMap
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import NOMINAL_PERIOD
from lidar_scene_elm.sim.lidar import Lidar

ODD = [0.0, -1.0, 1e-30, 1e30, -1e30, 3e38, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize("seed", range(4))
def test_no_header_or_range_breaks_the_pipeline(seed):
    rng, pipeline, usable = np.random.default_rng(seed), Pipeline(), 0

    def maybe_odd(value):
        return float(rng.choice(ODD) if rng.random() < 0.08 else value)

    for step in range(500):
        beams = int(rng.choice([0, 1, 2, 37, 181, 360, 1081]))
        ranges = rng.uniform(0, rng.choice([0.1, 4, 100]), beams)
        ranges = np.full(beams, rng.uniform(0, 12)) if rng.random() < 0.1 else ranges
        ranges = np.where(rng.random(beams) < rng.random() ** 2, rng.choice(ODD, beams), ranges)
        increment = rng.choice([-1, 1]) * rng.uniform(2, 8) / max(beams, 1)
        header = map(maybe_odd, (step / 10, rng.uniform(-7, 7), increment, 0.05, 30))
        pipeline.add(Odometry(*map(maybe_odd, (step / 10, step / 30, 0, step / 20))))
        if rng.random() < 0.03:
            shift, turn = (tuple(map(maybe_odd, each)) for each in ((0.1, 0, 0), (0, 0, 0.6, 0.8)))
            pipeline.add(StaticTransform("base_link", "", shift, turn))
        result = pipeline.process(Scan(*header, ranges.astype(np.float32)))
        assert result.label in (*pipeline.model.classes, "unknown")
        assert 0 <= result.confidence <= 1 and sum(result.probabilities) == pytest.approx(1)
        assert np.isfinite(result.observation.ring).all()
        usable += not result.observation.sweep.problem
    assert usable > 100


@pytest.mark.parametrize("seconds, held", [(0.5, 5), (2.0, 5)])
def test_unusable_scans_keep_the_label_for_half_a_second(seconds, held):
    entries, blank = through_a_door(np.full(50, 2.0)), range(20, 20 + round(10 * seconds))
    for number in blank:
        scan = entries[2 * number + 1].event
        entries[2 * number + 1] = Entry(0, scan._replace(ranges=0 * scan.ranges))
    labels = labels_of(entry.event for entry in entries)
    assert labels == ["unknown" if n in blank[held:] else "room" for n in range(50)]


@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
@pytest.mark.parametrize("x", [DOOR_X - 0.45, DOOR_X - 0.35, DOOR_X + 0.4])
def test_a_robot_that_stands_and_turns_at_a_door_keeps_its_label(x, field_of_view, odometry):
    way = through_a_door(np.arange(1, x, 0.05), field_of_view)
    rng = np.random.default_rng(0)
    pipeline = Pipeline()
    events, scan = [e.event for e in way if odometry or isinstance(e.event, Scan)], way[-1].event
    at, angles = complex(way[-2].event.x, 3), Lidar(field_of_view).angles
    for number, yaw in enumerate(np.r_[np.zeros(60), 0:6.3:0.07], 1):
        (ranges,) = two_rooms().ray_caster().cast(np.array([at]), angles[None] + yaw, 12)
        ranges = np.where(
            rng.random(len(ranges)) < 0.2, np.inf, ranges + rng.normal(0, 0.01, len(ranges))
        )
        stamp = scan.stamp + number / 10
        events += [Odometry(stamp, at.real, 3, yaw)] * odometry + [
            scan._replace(stamp=stamp, ranges=ranges)
        ]
    assert len(set(labels_of(events, pipeline)[-151:])) == 1


@pytest.mark.parametrize("motion", ["auto", "odometry", "scans", "none"])
def test_a_parked_robot_follows_a_scene_that_changes(motion):
    events, angles = [], np.radians(np.arange(-179.5, 180))
    for number in range(120):
        ranges = box_ranges(angles) * 1.5 if number < 40 else 0.9 / np.abs(np.sin(angles))
        scan = Scan(number / 10, angles[0], math.radians(1), 0.05, 12.0, ranges)
        events += [Odometry(scan.stamp, 0, 0, 0), scan]
    labels = labels_of(events, Pipeline(lidar=LidarSettings(motion=motion)))
    assert (labels[39], labels[-1]) == ("room", "corridor")


@pytest.mark.parametrize("event", ["an unusable scan", "a model swap"])
def test_the_place_elm_of_a_parked_robot_goes_on_voting(event):
    pipeline, entries = Pipeline(), through_a_door(np.full(30, 2.0))
    before = [r for _, r in played(entries[:40], pipeline)][-1]
    if event == "a model swap":
        pipeline.use_model(load_model())
    else:
        pipeline.process(entries[39].event._replace(ranges=np.zeros(360)))
    after = [r for _, r in played(entries[40:], pipeline)][-1]
    assert pipeline.classifier.reader.features is not None and after.label == before.label


def test_a_door_stays_ahead_of_a_robot_that_is_parked_without_odometry():
    xs = np.r_[1:3.3:0.05, [3.3] * 1500]
    results = [r for _, r in played(through_a_door(xs)[1::2], Pipeline())]
    assert [r.door_distance for r in results[46:]] == pytest.approx([1.2] * 1500, abs=0.1)


def test_a_noisy_range_limit_draws_no_wall():
    ranges = np.minimum(3.5 + np.random.default_rng(0).normal(0, 0.01, 360), 3.5)
    ranges[:90] = 2.0
    ring = Pipeline().process(Scan(0, 0, math.radians(1), 0.05, 3.5, ranges)).observation.sweep.ring
    assert np.count_nonzero(ring < 10) == 90


def test_the_first_scan_after_a_gap_can_be_a_doorway():
    entries = through_a_door(xs := np.arange(1, 5, 0.1))
    lost = np.repeat((xs > DOOR_X - 0.95) & (xs < DOOR_X - 0.15), 2)
    labels = labels_of(entry.event for entry, gone in zip(entries, lost, strict=True) if not gone)
    assert labels[lost.argmax() // 2] == "doorway"


def test_stamps_that_stay_zero_still_give_labels():
    scans = scans_of(tour(5, 30, field_of_view=360.0))
    frozen = labels_of(scan._replace(stamp=0.0) for scan in scans)
    assert frozen == labels_of(s._replace(stamp=n * NOMINAL_PERIOD) for n, s in enumerate(scans))
    assert set(frozen) == {"room", "doorway", "corridor"}


def test_a_lidar_that_dies_under_a_frozen_clock_is_soon_unknown():
    scan = through_a_door([2.0])[1].event
    dead = scan._replace(ranges=np.full(len(scan.ranges), np.inf))
    labels = labels_of([scan] * 10 + [dead] * 12)
    assert labels[9] != "unknown" and labels[-1] == "unknown"


def test_an_unreadable_message_changes_nothing_for_a_parked_robot():
    entries, pipeline = through_a_door(np.r_[1:2:0.05, [2.0] * 20]), Pipeline()
    before = [r for _, r in played(entries[:60], pipeline)][-1]
    assert pipeline.process(Scan(0.0, 0.0, 0.0, 0.0, 0.0, np.empty(0))).label == before.label
    assert [r for _, r in played(entries[60:], pipeline)][-1].confidence == before.confidence


def test_a_window_may_lie_far_from_the_last_keyframe():
    local_map, along = LocalMap(), np.arange(-100, 100)
    local_map.grid.add(np.full(360, 1000.0, np.float32), SE2(), 0.0)
    local_map.grid.evidence[200 + along, 200 + along] = 6  # a wall at 45°
    assert local_map.window(1.5j).levels.any()


def test_a_looping_bag_gives_the_same_labels_again():
    """Trust in the odometry outlasts a loop, so it is given from the start."""
    events = [entry.event for entry in tour(5, 30, field_of_view=180.0)]
    pipeline = Pipeline(lidar=LidarSettings(motion="odometry"))
    assert labels_of(events, pipeline) == labels_of(events, pipeline)


def test_the_shipped_model_is_small_and_simulated():
    assert SHIPPED_MODEL.stat().st_size <= 6_000_000
    (step,) = load_model(SHIPPED_MODEL).trained_on
    assert step["recordings"][0].endswith("simulated buildings")
