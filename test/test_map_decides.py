"""With places and a good pose the map gives the label, and a wrong pose is not believed."""

import json
import math

import numpy as np
import pytest
from floors import DOORS, ROOMS, WAY, flat, hotel, localised, place_at, way, with_leaf
from scenes import link, rows_of

from lidar_scene_elm import Odometry, Pipeline, Scan, load_model, load_places
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.maps.occupancy_grid import UNEXPLORED
from lidar_scene_elm.maps.rays import RayCaster
from lidar_scene_elm.places.derive import derived
from lidar_scene_elm.places.segmentation.segment import segment
from lidar_scene_elm.recordings.writer import Moving, write_bag
from lidar_scene_elm.sim.lidar import add_legs


def results_of(entries, folder, **options):
    """With the names of the doors that are known at each scan."""
    pipeline, results = Pipeline(places=load_places(folder), **options), []
    for _, event, _ in entries:
        if isinstance(event, Scan):
            results.append((pipeline.process(event), [k.name for k in pipeline.known_doors]))
        else:
            pipeline.add(event.link if isinstance(event, Moving) else event)
    return pipeline, results


def kidnapped(entries, since, shift=1.5 + 1j):
    wrong = link("map", "odom", x=3 + shift.real, y=shift.imag - 2)
    return [
        (time, event._replace(link=wrong), label)
        if isinstance(event, Moving) and event.link.parent == "map" and since(time)
        else (time, event, label)
        for time, event, label in entries
    ]


def test_the_owners_class_is_the_label_unless_the_lidar_is_forced(scene_elm, folder, tmp_path):
    scene_elm("edit", folder, "class", place_at(load_places(folder), ROOMS[1]).name, "lift")
    pipeline, results = results_of(localised(), folder)
    last = results[-1][0]
    assert (last.label, last.confidence, last.label_from) == ("lift", 1, "map")
    assert dict(zip(pipeline.classes, last.probabilities, strict=True))["lift"] == 1
    forced = results_of(localised(), folder, label_from="lidar")[1][-1][0]
    assert (forced.label, forced.label_from, forced.place) == ("room", "lidar", last.place)
    write_bag(bag := tmp_path / "bag", localised())
    rows = rows_of(scene_elm("classify", bag, "--places", folder))
    assert [row["label"] for row in rows] == [row["place_class"] for row in rows]
    assert (
        json.loads(scene_elm("evaluate", bag, "--places", folder, "--json").out)["recall"]["lift"]
        == 0
    )


def test_places_label_no_scan_that_denies_its_pose(scene_elm, refusal, folder, tmp_path):
    def labelled(name, since):
        write_bag(bag := tmp_path / name, kidnapped(localised(), since))
        printed = scene_elm("evaluate", bag, "--places", folder, "--json")
        return json.loads(printed.out)["scans"], "do not fit the map" in printed.err

    half = next(iter(localised()))[0] + len(WAY) / 20
    (whole, _), (part, is_told) = labelled("a", lambda _: False), labelled("b", lambda t: t > half)
    assert whole == len(WAY) and is_told and part < whole / 2 + 20
    write_bag(bag := tmp_path / "c", kidnapped(localised(), lambda _: True))
    refusal("train", bag, "--places", folder, "--from", "shipped", "-o", tmp_path / "m.npz")


def test_a_removed_door_is_gone_and_an_added_one_counts(scene_elm, folder):
    first = min(
        load_places(folder).doors_by_name().items(), key=lambda d: abs(d[1].position - DOORS[0])
    )
    scene_elm("edit", folder, "door", "remove", first[0])
    scene_elm("edit", folder, "door", "add", 4.5, 0.4, 4.5, 2.2)
    results = results_of(localised(), folder)[1]
    for position, (result, _) in zip(WAY, results, strict=True):
        if position.real == 2:
            assert result.label != "doorway" and result.door_distance == math.inf
        elif 3 < position.real < 4.4:
            assert result.door_distance == pytest.approx(4.5 - position.real, abs=0.05)
        assert (result.label == "doorway") or abs(position - 4.5 - 1.3j) > 0.3
    assert all(
        name in load_places(folder).doors_by_name() for _, names in results for name in names
    )


@pytest.mark.parametrize("label_from", ["auto", "lidar"])
def test_a_shut_door_of_the_map_has_its_distance(folder, label_from):
    positions = way(6.5 + 5j, 6.5 + 3.3j)
    entries = with_leaf(localised(positions), positions, DOORS[1], 1, range(99))
    assert results_of(entries, folder, label_from=label_from)[1][-1][
        0
    ].door_distance == pytest.approx(1.05, abs=0.1)


def test_off_the_map_the_lidar_takes_over(scene_elm, folder):
    scene_elm("edit", folder, "remove", place_at(load_places(folder), ROOMS[1]).name)
    last = results_of(localised(), folder)[1][-1][0]
    assert (last.label, last.label_from, last.place) == ("room", "lidar", "unknown")


def test_a_wrong_pose_is_unknown_within_five_seconds_and_a_right_one_is_believed_again(folder):
    results = [r for r, _ in results_of(kidnapped(localised(), lambda t: 103 < t < 115), folder)[1]]
    assert {(r.place, r.label_from) for r in results[80:150]} == {("unknown", "lidar")}
    assert all("do not fit the map" in result.caution for result in results[80:150])
    assert results[-1].label_from == results[20].label_from == "map" and not results[-1].caution


def test_a_localiser_that_is_a_little_off_in_a_narrow_corridor_raises_no_doubt():
    grid = hotel(1.0)
    places = derived(segment(grid, load_model()), grid)[0]
    (hall,) = (place for place in places.by_id.values() if place.kind == "corridor")
    robot, bearings = complex(*hall.pose[:2]), np.radians(np.arange(360.0))
    caster = RayCaster(~grid.free, np.zeros_like(grid.free), grid.layout.resolution)
    ranges = caster.cast(np.array([robot - grid.layout.origin]), bearings[None], 12)[0]
    pipeline = Pipeline(places=places)
    pipeline.add(Odometry(0.0, robot.real, robot.imag + 0.25, 0.1, "map"))
    assert pipeline.process(Scan(0.0, 0, np.radians(1), 0.1, 12, ranges)).label_from == "map"


def test_beams_may_pass_what_a_young_map_has_not_explored(scene_elm, tmp_path):
    grid = flat()
    rows, columns = np.indices(grid.cells.shape)
    is_far = abs(grid.layout.to_map(columns + 1j * rows) - WAY[0]) > 0.9
    write_map(
        tmp_path / "map.yaml",
        grid._replace(cells=np.where(is_far & grid.free, np.int8(UNEXPLORED), grid.cells)),
    )
    scene_elm("map", tmp_path / "map.yaml", "-o", tmp_path / "young")
    results = results_of(localised(WAY[:1].repeat(30)), tmp_path / "young")[1]
    assert not any(result.caution for result, _ in results)


def test_people_shut_doors_and_lost_beams_raise_no_doubt(folder):
    entries, rng = with_leaf(localised(), WAY, DOORS[2], 1, range(999)), np.random.default_rng(0)
    for number, entry in enumerate(entries):
        if isinstance(scan := entry[1], Scan):
            ranges, bearings = scan.ranges[None].copy(), np.radians(np.arange(360.0))[None]
            for person in (0.6, 0.6j, -0.7, 0.5 - 0.5j):
                add_legs(ranges, bearings, np.array([person]), 0.2)
            ranges[0, (np.arange(360) // 40 + number // 200) % 3 == 0] = np.inf
            ranges[0, rng.random(360) < 0.2] = np.inf
            entries[number] = entry._replace(event=scan._replace(ranges=ranges[0]))
    assert {result.label_from for result, _ in results_of(entries, folder)[1]} == {"map"}


def test_each_event_of_a_bag_comes_once_though_the_robot_dithers(scene_elm, folder, tmp_path):
    places = load_places(folder)
    room, hall = (place_at(places, each).name for each in (ROOMS[1], 7 + 1.3j))
    dither = np.tile(way(6.5 + 2.2j, 6.5 + 2.42j, 6.5 + 2.2j), 5)
    positions = np.r_[
        [6.5 + 1.1j] * 60, way(6.5 + 1.1j, 6.5 + 2.2j), dither, way(6.5 + 2.2j, 6.5 + 4j)
    ]
    write_bag(
        bag := tmp_path / "bag",
        with_leaf(localised(positions), positions, DOORS[1], 1, range(20, 40)),
    )
    events = [
        json.loads(line) for line in scene_elm("events", bag, "--places", folder).out.splitlines()
    ]
    door = f"{room}_door"
    assert [(each["event"], each["name"]) for each in events] == [
        ("entered", hall),
        ("shut", door),
        ("opened", door),
        ("left", hall),
        ("passed", door),
        ("entered", room),
    ]
    assert (events[4]["from"], events[4]["to"]) == (hall, room) and 2 <= events[1]["time"] <= 2.5
