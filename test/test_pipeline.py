import math

import numpy as np
import pytest
from scenes import DOOR_X, labels_of, scans_of, through_a_door, tour

from lidar_scene_elm.learn.model_file import SHIPPED_MODEL, load_model
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.playback import observed
from lidar_scene_elm.recordings.recording import Recording
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.sweep import NOMINAL_PERIOD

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


@pytest.mark.slow
def test_stored_observations_give_the_labels_of_their_scans():
    entries = tour(5, 80)
    seen = [each.observation for each in observed(Recording("", 0, entries), LidarSettings())]
    labels = [result.label for result in map(Pipeline().replay, seen)]
    assert labels == labels_of(entry.event for entry in entries)


def test_away_from_doors_the_label_comes_first_but_never_for_an_unusable_scan():
    pipeline, calls, first = Pipeline(), [], []

    def process(scan):
        calls.clear()
        result = pipeline.process(scan, calls.append, lambda: calls.append("poses"))
        assert sorted(calls) == sorted([result.label, "poses"])
        return calls[0] != "poses"

    for _, event, _ in through_a_door(xs := np.arange(1, 8, 0.05)):
        if isinstance(scan := event, Scan):
            first.append(process(event))
        else:
            pipeline.add(event)
    metres, first = np.abs(xs - DOOR_X), np.array(first)
    assert not first[metres < 0.5].any() and first[metres > 1][1:].all()
    process(scan._replace(stamp=scan.stamp + 0.1, ranges=0 * scan.ranges))
    assert calls == ["poses", "unknown"]


def test_the_first_scan_after_a_gap_can_be_a_doorway():
    entries = through_a_door(xs := np.arange(1, 5, 0.1))
    lost = np.repeat((xs > DOOR_X - 0.95) & (xs < DOOR_X - 0.15), 2)
    labels = labels_of(entry.event for entry, gone in zip(entries, lost, strict=True) if not gone)
    assert labels[lost.argmax() // 2] == "doorway"


def test_a_lidar_that_has_never_moved_is_read_twice_a_second():
    pipeline, readings = Pipeline(), []
    for _, event, _ in through_a_door(np.full(110, 2.0), field_of_view=180.0):
        if isinstance(event, Scan):
            assert pipeline.process(event).label == "room"
            readings.append(tuple(pipeline.logits))
        else:
            pipeline.add(event)
    assert 16 <= len(set(readings[10:])) <= 21


def test_stamps_that_stay_zero_still_give_labels():
    scans = scans_of(tour(5, 30, field_of_view=360.0))
    frozen = labels_of(scan._replace(stamp=0.0) for scan in scans)
    assert frozen == labels_of(s._replace(stamp=n * NOMINAL_PERIOD) for n, s in enumerate(scans))
    assert set(frozen) == {"room", "doorway", "corridor"}


def test_a_looping_bag_gives_the_same_labels_again():
    """Trust in the odometry outlasts a loop, so it is given from the start."""
    events = [entry.event for entry in tour(5, 30, field_of_view=180.0)]
    pipeline = Pipeline(lidar=LidarSettings(motion="odometry"))
    assert labels_of(events, pipeline) == labels_of(events, pipeline)


def test_the_shipped_model_is_small_and_simulated():
    assert SHIPPED_MODEL.stat().st_size <= 6_000_000
    (step,) = load_model().trained_on
    assert step["recordings"][0].endswith("simulated buildings")
