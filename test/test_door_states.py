"""Doors that shut and open, their names on a map, and a speed limit that fails slow."""

import itertools
import math
import random
from functools import cache

import numpy as np
import pytest
import wrong_odometry as wrong
from floors import DOORS, localised, way, with_leaf
from scenes import DOOR_X, Page, box_scan, office, rows_of, through_a_door

from lidar_scene_elm import LidarSettings, Odometry, Pipeline, Scan
from lidar_scene_elm.doors import tracks
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.leaf import state_of
from lidar_scene_elm.places.navigation.speed import SpeedLimiter, SpeedSettings
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scan.ring import BEARINGS
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Pose
from lidar_scene_elm.scoring.door_log import DoorLog
from lidar_scene_elm.sim.building import FREE, SOLID, Box, Building
from lidar_scene_elm.sim.door_plays import add_leaf
from lidar_scene_elm.sim.lidar import Lidar, add_legs
from lidar_scene_elm.sim.tour import Tour

THERE = np.arange(1, 8, 0.05)
WAITING = np.r_[1:3.3:0.05, [3.3] * 250, 3.3:8:0.05]


def run(entries):
    """The results, and each change as the scan's number, the door's id and its state."""
    pipeline, log, results = Pipeline(), DoorLog(), []
    for number, (_, result) in enumerate(played(entries, pipeline)):
        results.append(result)
        log.add(number, pipeline.known_doors, ())
    return results, [(number, known.door.id, known.state) for number, known in log.changes()]


def shut_during(xs, scans, field_of_view=360.0, legs=()):
    entries = through_a_door(xs, field_of_view, legs)
    return with_leaf(entries, np.asarray(xs) + 3j, DOOR_X + 3j, 1j, scans)


@pytest.mark.parametrize("field_of_view", [180.0, 360.0])
@pytest.mark.parametrize("odometry", [True, False])
def test_a_door_keeps_its_id_while_it_is_shut_for_long(field_of_view, odometry):
    entries = wrong.only(shut_during(WAITING, range(60, 260), field_of_view), lambda _: odometry)
    results, changes = run(entries)
    assert [change[1:] for change in changes] == [(1, "open"), (1, "shut"), (1, "open")]
    assert 60 <= changes[1][0] <= 64 and 260 <= changes[2][0] <= 264
    assert results[200].door_distance == pytest.approx(1.2, abs=0.1)
    assert results[320].label == "doorway"


def test_a_door_that_shuts_before_a_robot_that_drives():
    xs = np.r_[1:4.1:0.05, [4.1] * 10]
    results, changes = run(shut_during(xs, range(48, 99)))
    assert changes[-1][1:] == (1, "shut") and changes[-1][0] <= 52
    assert "doorway" not in [result.label for result in results]


def test_a_shut_door_in_sight_stays_known_however_far_the_robot_drives():
    xs = np.r_[WAITING[:80], np.tile(np.r_[3.3:2.3:-0.05, 2.3:3.3:0.05], 6)]
    results, changes = run(shut_during(xs, range(60, len(xs))))
    assert [change[1:] for change in changes] == [(1, "open"), (1, "shut")]
    assert results[-1].door_distance == pytest.approx(DOOR_X - xs[-1], abs=0.1)


def test_a_door_that_was_shut_becomes_known_when_it_opens():
    ((number, _, state),) = run(shut_during(WAITING[:200], range(150)))[1]
    assert state == "open" and 150 < number <= 170


@pytest.mark.parametrize("sideways", [(-0.12, 0.12), (-0.2, -0.07, 0.07, 0.2), (0.3, 0.38)])
def test_someone_in_the_door_does_not_shut_it(sideways):
    person = through_a_door(WAITING[:150], legs=[complex(DOOR_X, 3 + y) for y in sideways])
    changes = run(through_a_door(WAITING[:150])[:120] + person[120:])[1]
    assert [change[1:] for change in changes] == [(1, "open")]


def ring_among(*walls, legs=()):
    """Of a lidar at the origin that faces along x, in a hall of 6 m. Walls run along y."""
    ring, bearings = np.full((1, 360), 6.0), BEARINGS[None]
    for middle, length in walls:
        add_leaf(ring, bearings, np.zeros(1, complex), Box(middle, 1j, length, 0.1))
    for leg in legs:
        add_legs(ring, bearings, np.array([leg]), 0.07)
    return ring[0]


def verdict(ring, middle, slack=0.0):
    return state_of(Door(1, (middle - 0.45j, middle + 0.45j)), ring, Pose(0j, 0.0, None), slack)


def test_someone_before_a_door_does_not_hide_its_state():
    legs, beside = (1 - 0.1j, 1 + 0.1j), [(1.5 + 1.5j, 2), (1.5 - 1.5j, 2)]
    assert verdict(ring_among((1.5, 5), legs=legs), 1.5) == "shut"
    assert verdict(ring_among(*beside, legs=legs), 1.5) == "open"


def test_a_wall_that_hides_a_door_from_aside_is_no_leaf():
    assert verdict(ring_among((0.7 + 0.7j, 1.2)), 1 + 1.1j) == "unknown"


def test_a_wall_beside_a_door_that_has_drifted_is_no_leaf():
    beside_the_door = ring_among((1.5 - 1j, 4), (1.5 + 3j, 2))
    assert verdict(beside_the_door, 1.5, slack=1.0) is None
    assert verdict(ring_among((1.5, 9)), 2.1, slack=1.0) is None


def test_a_door_that_was_shut_meanwhile_is_noticed_on_the_way_back():
    xs = np.r_[1:3.3:0.05, 3.3:0.8:-0.05, np.tile(np.r_[0.8:1.2:0.05, 1.2:0.8:-0.05], 15)]
    xs = np.r_[xs, 0.8:3.3:0.05]
    changes = run(shut_during(xs, range(200, len(xs))))[1]
    assert [change[1:] for change in changes] == [(1, "open"), (1, "unknown"), (1, "shut")]


def test_a_door_that_has_not_been_seen_lately_is_unknown_and_never_open_while_shut():
    xs = np.r_[1:3.3:0.05, 3.3:0.8:-0.05, [0.8] * 400, 0.8:3.3:0.05]
    changes = run(shut_during(xs, range(200, len(xs))))[1]
    assert [change[1:] for change in changes] == [(1, "open"), (1, "unknown"), (1, "shut")]


def test_a_door_whose_leaf_cannot_be_told_is_unknown():
    curtain = [complex(DOOR_X + 0.1 * math.sin(n / 2), 2.5 + n / 24) for n in range(25)]
    entries = (
        through_a_door(WAITING[:150])[:120] + through_a_door(WAITING[:150], legs=curtain)[120:]
    )
    assert [change[1:] for change in run(entries)[1]] == [(1, "open"), (1, "unknown")]


@pytest.mark.parametrize("motion", ["auto", "odometry"])
def test_the_doors_of_the_place_that_a_robot_was_carried_from_are_forgotten(motion):
    pipeline, entries = Pipeline(lidar=LidarSettings(motion=motion)), through_a_door(WAITING[:120])
    list(played(entries[:120], pipeline))
    assert pipeline.known_doors
    for entry in entries[120:]:
        if isinstance(entry.event, Scan):
            entry = entry._replace(event=box_scan(stamp=entry.event.stamp))
        list(played([entry], pipeline))
    assert not pipeline.known_doors


def test_the_doors_of_another_floor_are_forgotten_when_the_lift_opens():
    def scan_at(number, x, beyond):
        """In a lift of 1.6 m, whose door faces along x. `beyond` is the lobby's depth."""
        materials = np.full((200, 200), SOLID, np.uint8)
        materials[84:116, 4:36] = FREE
        if beyond:
            materials[91:109, 36:40] = materials[30:170, 40 : 40 + round(beyond / 0.05)] = FREE
        caster = Building(materials, materials, 0.05, ()).ray_caster()
        ranges = caster.cast(np.array([x + 5j]), np.radians(np.arange(360.0))[None], 12)[0]
        pose = Odometry(number / 10, x, 5, 0)
        scan = Scan(number / 10, 0, np.radians(1), 0.05, 12, ranges)
        return [Entry(number / 10, pose), Entry(number / 10, scan)]

    def ids_after(next_lobby):
        steps = [(x, 4.0) for x in np.r_[4:1:-0.05]] + [(1.0, 0)] * 100 + [(1.0, next_lobby)] * 20
        steps += [(x, next_lobby) for x in np.r_[1:2.8:0.05]]
        pipeline = Pipeline()
        list(played((e for n, step in enumerate(steps) for e in scan_at(n, *step)), pipeline))
        return [door.id for door in pipeline.doors]

    assert ids_after(4.0) == [1] and 1 not in ids_after(2.6)


def test_the_command_and_the_report_list_the_changes(scene_elm, tmp_path):
    write_bag(bag := tmp_path / "bag", shut_during(WAITING[:100], range(60, 80)))
    rows = rows_of(scene_elm("doors", bag, "--states"))
    assert list(rows[0]) == ["time", "id", "name", "x", "y", "state"]
    assert [(row["id"], row["state"]) for row in rows] == [
        ("1", s) for s in ("open", "shut", "open")
    ]
    assert float(rows[1]["time"]) == pytest.approx(6.25, abs=0.25)
    scene_elm("classify", bag, "--report", tmp_path / "report.html")
    assert "Doors that shut" in Page(tmp_path / "report.html").text


def test_a_door_of_the_map_is_named_and_is_shut_though_never_seen_open(scene_elm, folder, tmp_path):
    scene_elm("edit", folder, "rename", "room_3", "=kitchen")
    positions = np.r_[way(4 + 1.3j, 6.5 + 1.3j), [6.5 + 1.3j] * 60, way(6.5 + 1.3j, 6.5 + 4j)]
    write_bag(tmp_path / "bag", with_leaf(localised(positions), positions, DOORS[1], 1, range(80)))
    rows = rows_of(scene_elm("doors", tmp_path / "bag", "--states", "--places", folder))
    own = [row for row in rows if abs(float(row["x"]) + 3 - DOORS[1].real) < 0.5]
    own = [row for row in own if row["state"] != "unknown"]
    assert [(row["name"], row["state"]) for row in own] == [
        ("'=kitchen_door", s) for s in ("shut", "open")
    ]
    assert own[0]["id"] == own[1]["id"] and float(own[1]["time"]) == pytest.approx(8.25, abs=0.25)


def test_a_door_of_the_map_keeps_its_state_when_the_pose_is_lost():
    pipeline, door = Pipeline(), Door(1, (DOOR_X + 2.55j, DOOR_X + 3.45j))
    pipeline.door_registry.use_map({"door": door})
    pipeline.door_registry.onto_the_map = SE2()
    assert list(played(shut_during(WAITING[:120], range(60, 120)), pipeline))
    assert pipeline.door_states == {"door": "shut"}
    pipeline.door_registry.onto_the_map = None
    assert [(known.name, known.state) for known in pipeline.known_doors] == [("", "shut")]


def test_a_track_that_the_localiser_moves_gives_no_two_doors_one_id():
    pipeline, door = Pipeline(), Door(1, (DOOR_X + 2.55j, DOOR_X + 3.45j))
    registry = pipeline.door_registry
    registry.use_map({"first": door, "second": door.moved(SE2(9j))._replace(id=2)})
    for number, _ in enumerate(played(through_a_door(WAITING[:120]), pipeline)):
        registry.onto_the_map = SE2(9j) if number > 90 else SE2() if number > 70 else None
    ids = {known.name: known.door.id for known in pipeline.known_doors}
    assert ids.keys() == {"first", "second"} and ids["first"] != ids["second"]


@pytest.mark.slow
def test_simulated_tours_have_doors_that_shut():
    delays = []
    for building, rng in map(office, (5, 6)):
        tour = Tour(building, Lidar(360.0), rng, 40, door_plays=1)
        (play,), changes = tour.plays, run(tour_entries(tour))[1]
        delays += [at - play.shut for at, _, state in changes if state == "shut"]
    assert len(delays) >= 2 and 0 <= min(delays) <= max(delays) <= 3


def test_the_limit_falls_at_once_and_rises_gently():
    limiter, labels = SpeedLimiter(SpeedSettings()), ["corridor"] * 50 + ["doorway"] * 5
    labels += ["corridor"] * 10 + ["room"] * 20  # the label catches up a second late
    limits = [limiter.limit(n / 10, label, math.inf) for n, label in enumerate(labels)]
    assert (limits[49], limits[50], limits[64], max(limits[50:])) == (100, 30, 50, 60)


def test_whole_numbers_in_settings_become_the_floats_that_messages_need():
    limiter = SpeedLimiter(SpeedSettings(careful_percent=20))
    limiter.limit(0, "room", math.inf)
    assert repr(limiter.limit(1, "room", math.inf, is_unsure=True)) == "20.0"


def test_a_map_has_no_doors_to_play(refusal, flat, tmp_path):
    options = ["--map", flat, "--door-plays", 1, "-o", tmp_path / "bag"]
    assert "needs a simulated building" in refusal("simulate", *options)


def test_what_becomes_unknown_never_raises_a_limit_below_the_careful_one():
    limiter = SpeedLimiter(SpeedSettings())
    assert limiter.limit(0, "corridor", math.inf, 10.0) == 10
    assert limiter.limit(5, "corridor", math.inf, None, is_unsure=True) == 10
    assert limiter.limit(6, "unknown", math.inf) == limiter.limit(7, "room", math.nan) == 10


@cache
def clean_drive():
    entries = through_a_door(np.r_[THERE, THERE[::-1]])
    return entries, limits_along(entries)


def limits_along(entries):
    """By time. Like the node, it is careful while no label comes."""
    limiter, limits, last = SpeedLimiter(SpeedSettings()), {}, math.inf
    for seen, result in played(entries, Pipeline()):
        if seen.time - last > 0.7:
            limiter.limit(seen.time - 0.01, result.label, math.inf, is_unsure=True)
        is_unsure, last = bool(result.caution), seen.time
        limits[last] = limiter.limit(last, result.label, result.door_distance, is_unsure=is_unsure)
    return limits


@pytest.mark.parametrize(
    "kind, fault", list(itertools.product((Odometry, Scan), ("freeze", "drop", "nan")))
)
@pytest.mark.parametrize("seed", range(2))
def test_no_fault_raises_the_limit(kind, fault, seed):
    rng, (entries, clean) = random.Random(f"{kind.__name__}{fault}{seed}"), clean_drive()
    start = rng.uniform(101, 118)
    end, spoiled, first = start + rng.choice([0.4, 2, 5, math.inf]), [], None
    for entry in entries:
        if isinstance(event := entry.event, kind) and start <= entry.time < end:
            first = first or event
            nothing = {"x": math.nan} if kind is Odometry else {"ranges": event.ranges * math.nan}
            event = {
                "freeze": first._replace(stamp=event.stamp),
                "nan": event._replace(**nothing),
            }.get(fault)
        spoiled += [entry._replace(event=event)] if event else []
    limits = limits_along(spoiled)
    assert max([0, *(limit - clean[at] for at, limit in limits.items() if at > start + 1)]) <= 5


def test_a_lidar_alone_draws_no_caution():
    assert not any(r.caution for r in run(wrong.only(through_a_door(THERE), lambda _: False))[0])


def test_odometry_that_stops_draws_a_caution_while_it_is_silent():
    results = run(wrong.only(through_a_door(THERE), lambda number: number < 30))[0]
    assert not results[29].caution and results[-1].caution == "the odometry has stopped"


def test_a_gap_in_the_scans_draws_a_caution_for_three_metres():
    entries = through_a_door(np.r_[THERE[:20], [THERE[20]] * 10, THERE[20:]])
    cautions = [result.caution for result in run(entries[:40] + entries[58:])[0]]
    assert not cautions[19] and set(cautions[20:78]) == {"scans or poses were missing"}
    assert not any(cautions[84:])


def test_the_lidar_in_a_door_shows_it_open_and_a_far_door_shows_nothing():
    assert verdict(ring_among((1.5, 5)), 0.1) == "open"
    assert [verdict(ring_among((x, 5)), x) for x in (3.1, 3.3)] == ["shut", None]


def test_a_door_that_opens_again_leaves_no_leaf_in_the_grid():
    pipeline, entries = Pipeline(), shut_during(WAITING[:264], range(60, 260))
    list(played(entries, pipeline))
    leaf = pipeline.local_map.grid.around(DOOR_X + 3j, 0.2)
    assert not pipeline.known_doors[0].shut and leaf.max() <= 2


def test_an_unconfirmed_gap_that_gets_a_leaf_is_a_door(monkeypatch):
    monkeypatch.setattr(tracks, "_weight", lambda _: 0.01)  # no detection of the ELM counts enough
    changes = run(shut_during(WAITING[:80], range(60, 80)))[1]
    assert [change[1:] for change in changes] == [(1, "shut")]
