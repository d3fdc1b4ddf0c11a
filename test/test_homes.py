"""Halls, the floor seen so far, and maps as people save them."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from floors import CORRIDOR, ROOMS, hotel, place_at
from floors import flat as flat_map
from scenes import DOOR_X, Observer, through_a_door

from lidar_scene_elm import LidarSettings, Pipeline, load_model, load_places
from lidar_scene_elm.halls import vote
from lidar_scene_elm.halls.features import FLOOR_FEATURE_COUNT, floor_features, with_doors
from lidar_scene_elm.learn.model import PLACE_INPUT_COUNT
from lidar_scene_elm.local_map.overview import COARSE, LastingGrid, Overview
from lidar_scene_elm.local_map.plan import FREE, UNSEEN, WALL, Plan
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED
from lidar_scene_elm.places.derive import derived
from lidar_scene_elm.places.segmentation import segment as segmenting
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.place_elm import fit_place_elm, spots_of_building


def places_of(grid):
    return derived(segmenting.segment(grid, load_model()), grid)[0]


def changed(cells):
    return flat_map()._replace(cells=cells)


@pytest.mark.parametrize("corridor", [1.0, 1.2, 1.5])
def test_doors_that_face_each_other_make_none_across_the_corridor(corridor):
    places = places_of(hotel(corridor))
    assert (len(places.by_id), len(places.passages)) == (25, 24)
    assert [place.kind for place in places.by_id.values()].count("corridor") == 1


def test_a_missed_door_does_not_join_a_room_to_the_corridor():
    cells = flat_map().cells.copy()
    cells[44:48, 115:165] = 0  # too wide for a door, and for a neck as well
    places = places_of(changed(cells))
    assert [place_at(places, spot).kind for spot in (CORRIDOR, *ROOMS)] == [
        "corridor",
        *["room"] * 3,
    ]


@pytest.mark.parametrize("style", ["open_plan", "warehouse"])
def test_an_open_floor_is_a_room(style):
    places = places_of(map_of_building(random_building(np.random.default_rng(0), style)))
    areas = [(place.area, place.kind == "room") for place in places.by_id.values()]
    assert sum(area for area, is_room in areas if is_room) > 0.95 * sum(area for area, _ in areas)


def test_stripes_between_rays_split_no_place():
    cells = flat_map().cells.copy()
    for column in range(20, 270, 17):
        cells[12:40, column : column + 4] = UNEXPLORED
    places = places_of(changed(cells))
    assert (len(places.by_id), len(places.passages)) == (4, 3)


def test_a_fan_through_a_window_and_the_inside_of_a_shelf_are_no_places():
    cells = np.pad(flat_map().cells, ((0, 80), (0, 0)), constant_values=UNEXPLORED)
    for row in range(148, 230):
        cells[row, 130 - (row - 148) // 4 : 148 + (row - 148) // 4] = 0
    cells[132:148, 200:260], cells[134:146, 202:258] = OCCUPIED, 0
    places = places_of(changed(cells))
    assert len(places.by_id) == 4 and not place_at(places, 7 + 10j)


def test_a_map_whose_walls_are_all_unexplored_is_still_cut():
    places = places_of(changed(np.where(flat_map().free, 0, UNEXPLORED).astype(np.int8)))
    assert (len(places.by_id), len(places.passages)) == (4, 3)


def test_the_floor_under_furniture_is_its_rooms_and_no_goal_lies_there(scene_elm, tmp_path):
    cells = flat_map().cells.copy()
    cells[85:110, 35:70], cells[87:108, 37:68] = OCCUPIED, UNEXPLORED
    write_map(tmp_path / "map.yaml", grid := changed(cells))
    scene_elm("map", tmp_path / "map.yaml", "-o", tmp_path / "out")
    places = load_places(tmp_path / "out")
    room = place_at(places, ROOMS[0])
    assert room == place_at(places, 1 + 7j) and not places.misfit(grid)
    assert grid.layout.sample(grid.free, complex(*room.pose[:2]))


@pytest.mark.parametrize("named", ["/home/someone/maps/map.pgm", r"C:\maps\map.pgm"])
def test_an_image_named_on_another_computer_is_found_beside_the_file(scene_elm, flat, named):
    flat.write_text(flat.read_text().replace("map.pgm", named))
    printed = scene_elm("map", flat, "-o", flat.parent / "out")
    assert "4 places" in printed.out and printed.err.count("beside it is used") == 1


def test_the_floors_features_tell_no_direction_and_see_doors():
    assert FLOOR_FEATURE_COUNT == PLACE_INPUT_COUNT
    grid, doors = flat_map(), [door for door, _ in places_of(flat_map()).passages]
    states = np.pad(Overview.of(grid.walls, grid.free, 0j).states, 90)
    overview = with_doors(Overview(states, -90 * COARSE * (1 + 1j)), doors)
    spot = np.array([136.5 + 99.5j]) * COARSE + overview.origin
    rows = floor_features(overview, spot)
    mirrored = Overview(overview.states.T.copy(), overview.origin)
    assert np.abs(floor_features(mirrored, spot.imag + 1j * spot.real) - rows).mean() < 0.03
    assert np.abs(floor_features(overview._replace(states=states), spot) - rows).max() > 1


def test_the_lasting_grid_outlasts_the_local_one_and_leaves_people_out():
    observer, xs = Observer(), np.r_[1:8:0.1, np.tile(np.r_[8:6:-0.1, 6:8:0.1], 3)]
    entries = through_a_door(xs)
    entries[20:26] = through_a_door(xs, legs=[2.5 + 4j])[20:26]
    list(played(entries, observer))
    overview, plan = observer.local_map.floor.overview(), observer.local_map.grid.grid.plan()
    assert plan.states.take(plan.cells_at(np.array(2.5 + 5j))) == UNSEEN
    assert overview.is_free(2.5 + 5j) and overview.is_free(2.5 + 4j)
    assert not overview.is_free(DOOR_X + 1j) and overview.is_free(DOOR_X + 3j)


def test_the_lasting_grid_is_bounded_replaces_drift_and_follows_a_change_of_frame():
    def plan_at(x, wall):
        walls = np.zeros((90, 90), bool)
        walls[:, wall] = True
        return Plan.of(walls, ~walls, complex(x))

    grid = LastingGrid()
    grid.add(plan_at(0, 30), 0j, 0)
    grid.add(plan_at(0, 40), 0j, 30)
    assert grid.overview().is_free(1.52 + 1j) and not grid.overview().is_free(2.02 + 1j)
    grid.carry(turn := Rigid(3 + 1j, 0.7))
    assert grid.overview().is_free(turn(1 + 2j)) and not grid.overview().is_free(turn(-1 + 2j))
    for metres in range(0, 1000, 3):
        grid.add(plan_at(metres, 30), complex(metres), 30 + metres)
    assert grid.overview().states.shape == (256, 256)
    assert set(np.unique(grid.overview().states)) == {UNSEEN, FREE, WALL}


@cache
def home(seed):
    rng = np.random.default_rng(seed)
    return [*tour_entries(Tour(random_building(rng, "home"), Lidar(360.0, rate=3.0), rng, 25))]


def recalls(model):
    settings = LidarSettings(motion="odometry")
    pairs = [
        (s.truth, r.label) for n in range(24) for s, r in played(home(n), Pipeline(model, settings))
    ]
    return [
        np.mean([said == name for truth, said in pairs if truth == name])
        for name in ("room", "corridor")
    ]


@pytest.mark.slow
def test_the_place_elm_finds_the_halls_that_the_ring_misses():
    room, hall = recalls(load_model())
    assert room > 0.83 and hall > 0.74
    assert recalls(replace(load_model(), place=None))[1] < hall - 0.38


@pytest.mark.slow
def test_the_place_elm_is_fitted_to_drives_and_maps_of_simulated_buildings():
    spots = joined(*(spots_of_building(load_model(), 0, number) for number in range(3)))
    elm = fit_place_elm(spots, 0)
    assert np.mean((elm.outputs(spots.rows)[:, 0] > 0) == spots.labels) > 0.9


def test_the_floor_is_judged_by_the_metre_and_after_the_label(monkeypatch):
    events, features = [], vote.floor_features
    monkeypatch.setattr(vote, "floor_features", lambda *a: events.append("floor") or features(*a))
    pipeline, entries = Pipeline(), through_a_door(np.arange(1, 8, 0.02), period=0.04)
    for pose, scan in zip(entries[::2], entries[1::2], strict=True):
        pipeline.add(pose.event)
        events.append("scan")
        pipeline.process(scan.event, lambda _: events.append("label"))
    assert 7 <= events.count("floor") <= 9 and "scan floor" not in " ".join(events)


def test_where_the_ring_is_sure_it_wins_but_for_a_room_in_a_home():
    model, leads = load_model(), np.array([-7.0, 7.0])
    rows = model.place.replay_buffer.rows[model.place.replay_buffer.labels == 1][:, :-2]
    hall = rows[[vote.joined(model, rows, np.full(len(rows), -7.0), 8).argmax()] * 2]
    taught = replace(model, trained_on=model.trained_on * 2)
    assert vote.joined(model, hall, leads, 20) == pytest.approx(leads)
    assert vote.joined(taught, hall, leads, 8) == pytest.approx(leads)
    in_a_home = vote.joined(model, hall, leads, 8)
    assert in_a_home[0] > 0 and in_a_home[1] == pytest.approx(7)


def test_other_classes_keep_their_odds():
    pipeline = Pipeline()
    list(played(through_a_door(np.arange(1, 2, 0.05)), pipeline))
    assert pipeline.place.join([0.0, -3.0, 7.0]) == pytest.approx([0, -3, 7])
    room, doorway, corridor = pipeline.place.join([0.0, 2.0, 0.5])
    assert (room, doorway) == (0.5, 2.0) and corridor < 0


@pytest.mark.slow
def test_teaching_reaches_the_place_elm(scene_elm, tmp_path):
    write_bag(bag := tmp_path / "bag", home(0))
    scene_elm("train", f"corridor={bag}", "--from", "shipped", "-o", path := tmp_path / "m.npz")
    only_the_place = replace(load_model(), place=load_model(path).place)
    before, after = (
        np.mean([result.label == "corridor" for _, result in played(home(0), Pipeline(model))])
        for model in (load_model(), only_the_place)
    )
    assert after > before + 0.2
    assert json.loads(scene_elm("info", path, "--json").out)["place_elm"].endswith("neurons")
