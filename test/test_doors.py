"""Doors as objects, in a world small enough to know every answer."""

import math

import numpy as np
import pytest
from scenes import DOOR_X, rows_of, through_a_door, tour, two_rooms
from wrong_odometry import each_pose

from lidar_scene_elm.classifier import DoorwaySource
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scan.messages import Odometry, Scan
from lidar_scene_elm.scoring.metrics import Approach, announcements

THERE = np.arange(1, 8, 0.05)


def results_of(entries, pipeline):
    results = []
    for _, event, _ in entries:
        if isinstance(event, Scan):
            results.append(pipeline.process(event))
        else:
            pipeline.add(event)
    return results


def doorways(entries, xs):
    return xs[[result.label == "doorway" for result in results_of(entries, Pipeline())]]


@pytest.mark.parametrize("field_of_view", [180.0, 270.0, 360.0])
def test_a_door_is_announced_measured_and_labelled(field_of_view):
    pipeline = Pipeline()
    # The world's jambs would lie on the very borders of the grid's cells, and fill both sides.
    entries = each_pose(through_a_door(THERE, field_of_view), lambda p, _: p._replace(y=p.y + 0.02))
    results = results_of(entries, pipeline)
    (door,) = pipeline.doors
    assert abs(door.position - (DOOR_X + 3j)) < 0.08 and door.width == pytest.approx(0.9, abs=0.1)
    assert abs(door.yaw) < 0.1 and door.confidence > 0.9
    for x, result in zip(THERE, results, strict=True):
        if DOOR_X - 1.6 < x < DOOR_X - 0.1:
            assert result.door_distance == pytest.approx(DOOR_X - x, abs=0.12)
        assert x < DOOR_X + 0.1 or result.door_distance == math.inf
        assert 0.25 < abs(x - DOOR_X) < 0.6 or (result.label == "doorway") == (
            abs(x - DOOR_X) < 0.3
        )


def test_a_door_passed_twice_is_one_door_also_when_reversing():
    pipeline, xs = Pipeline(), np.r_[THERE, THERE[::-1]]
    results = results_of(through_a_door(xs), pipeline)
    assert [door.id for door in pipeline.doors] == [1]
    coming_back = len(THERE) + np.abs(THERE[::-1] - DOOR_X - 1).argmin()
    assert results[coming_back].door_distance == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
@pytest.mark.parametrize("start", [DOOR_X - 3, DOOR_X])
def test_a_robot_that_starts_or_stands_in_a_doorway_says_so(field_of_view, start):
    xs = np.r_[np.arange(start, DOOR_X, 0.05), [DOOR_X] * 600]
    results = results_of(through_a_door(xs, field_of_view), Pipeline())
    assert {result.label for result in results[-600:]} == {"doorway"}


@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
def test_two_people_are_no_door(field_of_view):
    legs = [complex(2.6 + x, 3 + y) for x in (-0.1, 0.1) for y in (-0.5, 0.5)]
    said = doorways(through_a_door(THERE, field_of_view, legs=legs), THERE)
    assert len(said) and np.abs(said - DOOR_X).max() < 0.6


@pytest.mark.parametrize("motion", ["auto", "odometry"])
@pytest.mark.parametrize("change", [{"x": 50.0}, {"stamp": 0.0}, {"frame": "other"}])
def test_a_break_in_the_odometry_forgets_the_doors_unless_scans_are_matched(change, motion):
    pipeline, entries = Pipeline(lidar=LidarSettings(motion=motion)), through_a_door(THERE)
    results_of(entries, pipeline)
    pose, scan = (entry.event for entry in entries[-2:])
    assert pipeline.doors
    pipeline.add(pose := pose._replace(**{"stamp": pose.stamp + 0.1} | change))
    position = pipeline.process(scan._replace(stamp=pose.stamp)).observation.position
    assert bool(pipeline.doors) == (motion == "auto")
    assert motion == "odometry" or abs(position - THERE[-1] - 3j) < 0.05


def test_the_scene_elm_answers_where_tracks_cannot():
    def sources(entries):
        results = results_of(entries, Pipeline(lidar=LidarSettings(motion="odometry")))
        assert "doorway" in [result.label for result in results]
        return results[0].doorway_source, results[-1].doorway_source

    drive = through_a_door(THERE, 180.0)
    assert sources(drive) == (DoorwaySource.STARTING, DoorwaySource.DOORS)
    assert sources(drive[1::2])[1] is DoorwaySource.NO_ODOMETRY
    assert sources(through_a_door(np.arange(1.5, 8, 0.75), period=2))[1] is DoorwaySource.SPARSE


@pytest.mark.slow
def test_probabilities_agree_with_the_label():
    pipeline = Pipeline()
    for result in results_of(tour(5, 80), pipeline):
        assert result.confidence == max(result.probabilities)
        assert sum(result.probabilities) == pytest.approx(1)
        named = dict(zip(pipeline.model.classes, result.probabilities, strict=True))
        assert result.label == "unknown" or named[result.label] == result.confidence


@pytest.mark.parametrize("name", ["default_v1", "classic_v1"])
def test_a_format_1_model_borrows_the_doors_and_keeps_its_labels(request, name):
    pipeline = Pipeline(load_model(request.path.parent / "stored" / f"{name}.npz"))
    results = results_of(through_a_door(THERE), pipeline)
    assert len(pipeline.doors) == 1
    assert {result.doorway_source for result in results} == {DoorwaySource.MODEL}


def test_a_door_beside_the_way_is_not_ahead():
    door = Door(1, (2 + 1j, 1 + 1j))
    assert door.distance_ahead(0j, 1) == door.distance_ahead(1.5, -1j) == math.inf
    assert door.distance_ahead(1.5, 1j) == pytest.approx(1)


def test_the_commands_print_the_doors_and_the_details(scene_elm, tmp_path):
    write_bag(tmp_path / "bag", through_a_door(THERE))
    (door,) = rows_of(scene_elm("doors", tmp_path / "bag"))
    assert list(door) == ["time", "id", "x", "y", "yaw", "width", "confidence"]
    assert (float(door["x"]), float(door["y"])) == pytest.approx((DOOR_X, 3), abs=0.08)
    rows = rows_of(scene_elm("classify", tmp_path / "bag", "--details"))
    assert list(rows[0])[3:] == ["x", "y", "yaw", "door_distance"] and rows[0]["x"] == "1.0000"
    assert float(rows[50]["door_distance"]) == pytest.approx(DOOR_X - THERE[50], abs=0.12)
    assert "no odometry" in scene_elm("doors", tmp_path / "bag", "--motion", "none").err


def test_announcements_are_measured_in_metres_of_driving():
    xs = np.arange(0, 10.01, 0.1).round(1)
    told = np.where((xs >= 3.8) & (xs < 5) | (xs > 9.85), 1.0, math.inf)
    scans = [Approach(abs(x - 5) < 0.35, complex(x), d) for x, d in zip(xs, told, strict=True)]
    assert announcements([scans]) == ([1.2], 1, pytest.approx(2 / 54, abs=0.002))


def test_the_scene_elm_reads_by_the_metre():
    def readings(xs, period):
        counts = []

        class Counting(Model):
            def logits_from(self, head, inputs):
                counts.append(head)
                return super().logits_from(head, inputs)

        results_of(through_a_door(xs, period=period), Pipeline(Counting(**vars(load_model()))))
        return len(counts)

    slow, fast = readings(THERE, 0.1), readings(np.arange(1, 8, 0.0125), 0.025)
    assert slow < len(THERE) / 2 and fast < 1.2 * slow and readings([2.0] * 400, 0.025) == 1


def test_a_robot_that_slides_sideways_is_warned_of_the_door_in_time():
    down, across = np.arange(4.5, 3, -0.05), np.arange(3.2, 4.4, 0.05)
    pipeline, way = Pipeline(), np.r_[3.2 + 1j * down, across + 3j]
    rows = (
        two_rooms().ray_caster().cast(way, np.tile(np.radians(np.arange(360.0)), (len(way), 1)), 12)
    )
    distances = []
    for number, (at, ranges) in enumerate(zip(way, rows, strict=True)):
        pipeline.add(Odometry(number / 10, at.real, at.imag, 0.0))
        distances.append(
            pipeline.process(Scan(number / 10, 0, math.radians(1), 0.05, 12, ranges)).door_distance
        )
    assert distances[len(down) + 2 :] == pytest.approx(DOOR_X - across[2:], abs=0.1)
