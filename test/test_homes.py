"""Halls, and maps as people save them."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from floors import CORRIDOR, ROOMS, hotel, place_at
from floors import flat as flat_map
from PIL import Image
from scenes import box_scan

from lidar_scene_elm import LidarSettings, Pipeline, load_model, load_places
from lidar_scene_elm.maps.morphology import widened
from lidar_scene_elm.maps.nav2_file import read_map, write_map
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED
from lidar_scene_elm.places.derive import derived
from lidar_scene_elm.places.navigation.routes import Routes
from lidar_scene_elm.places.segmentation import segment as segmenting
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour


def places_of(grid):
    return derived(segmenting.segment(grid, load_model()), grid)[0]


def changed(cells):
    return flat_map()._replace(cells=cells)


@pytest.mark.parametrize("corridor", [1.0, 1.2, 1.5])
def test_doors_that_face_each_other_make_none_across_the_corridor(corridor):
    places = places_of(hotel(corridor))
    assert (len(places.by_id), len(places.passages)) == (25, 24)
    assert [place.kind for place in places.by_id.values()].count("corridor") == 1


def test_a_patrol_works_its_way_along_a_corridor():
    places = places_of(hotel(1.2))
    xs = {n: place.pose[0] for n, place in places.by_id.items() if place.kind == "room"}
    order = Routes(places).short_tour(min(xs, key=xs.get), xs)
    assert np.abs(np.diff([xs[n] for n in order])).sum() < 1.2 * np.ptp(list(xs.values()))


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
    assert room == place_at(places, 1 + 7j)
    assert grid.layout.sample(grid.free, complex(*room.pose[:2]))


@pytest.mark.parametrize("named", ["/home/someone/maps/map.pgm", r"C:\maps\map.pgm"])
def test_an_image_named_on_another_computer_is_found_beside_the_file(scene_elm, flat, named):
    flat.write_text(flat.read_text().replace("map.pgm", named))
    printed = scene_elm("map", flat, "-o", flat.parent / "out")
    assert "4 places" in printed.out and printed.err.count("beside it is used") == 1


@pytest.mark.parametrize("resolution, likelier", [(0.025, "0.05"), (0.05, ""), (0.1, "0.05")])
def test_a_wrong_resolution_is_named(scene_elm, flat, resolution, likelier):
    flat.write_text(flat.read_text().replace("resolution: 0.05", f"resolution: {resolution}"))
    printed = scene_elm("map", flat, "-o", flat.parent / "out").err
    assert f"many at {likelier} m" in printed if likelier else not printed


def test_a_jpeg_gives_the_same_places(scene_elm, flat):
    Image.open(flat.with_suffix(".pgm")).save(flat.with_suffix(".jpg"), quality=70)
    flat.write_text(flat.read_text().replace(".pgm", ".jpg"))
    assert "4 places and 3 doors" in scene_elm("map", flat, "-o", flat.parent / "out").out
    assert np.mean(read_map(flat).cells == flat_map().cells) > 0.995


def test_the_outdoors_of_a_flattened_point_cloud_is_no_place():
    faces = flat_map().walls & widened(flat_map().free, 3)
    places = places_of(changed(np.pad(faces, 60).astype(np.int8) * np.int8(OCCUPIED)))
    assert (len(places.by_id), len(places.passages)) == (4, 3) and not place_at(places, 1 + 1j)


def test_floor_that_cartographer_has_seen_only_once_gets_its_place():
    cells = np.where(flat_map().free, 5, np.where(flat_map().walls, 80, -1)).astype(np.int8)
    cells[100:148, 186:270] = 44
    places = places_of(changed(cells))
    assert len(places.by_id) == 4 and place_at(places, 11.4 + 6.5j) == place_at(places, 11.4 + 3j)


def test_a_model_without_filters_has_the_shipped_one_cut_its_maps(scene_elm, flat, request):
    old = request.path.parent / "stored" / "default_v3.npz"
    printed = scene_elm("map", flat, "-o", flat.parent / "out", "--model", old)
    assert "4 places" in printed.out and "the shipped model cuts the map" in printed.err


@cache
def home(seed):
    rng = np.random.default_rng(seed)
    return [*tour_entries(Tour(random_building(rng, "home"), Lidar(360.0, rate=3.0), rng, 25))]


def recalls(model, homes=24):
    settings = LidarSettings(motion="odometry")
    pairs = [
        (s.truth, r.label)
        for n in range(homes)
        for s, r in played(home(n), Pipeline(model, settings))
    ]
    return [
        np.mean([said == name for truth, said in pairs if truth == name])
        for name in ("room", "corridor")
    ]


@pytest.mark.slow
@pytest.mark.accuracy
def test_the_place_elm_finds_the_halls_that_the_ring_misses():
    room, hall = recalls(load_model())
    assert room > 0.89 and hall > 0.67
    assert recalls(replace(load_model(), place=None))[1] < hall - 0.17


def test_other_classes_keep_their_odds():
    model = load_model()
    assert model.with_margin([0.0, 2.0, 0.5], -3.0) == [0.5, 2.0, -2.5]
    assert model.margin_of(model.with_margin([0.0, 2.0, 0.5], 4.0)) == 4


@pytest.mark.slow
def test_a_lesson_about_a_lift_costs_no_hall(scene_elm, tmp_path):
    scans = (box_scan(stamp=n / 5, yaw=3 * n) for n in range(100))
    write_bag(
        tmp_path / "lift", (Entry(s.stamp, s._replace(ranges=s.ranges * 0.25)) for s in scans)
    )
    scene_elm("train", f"lift={tmp_path / 'lift'}", "--from", "shipped", "-o", tmp_path / "m.npz")
    assert recalls(load_model(tmp_path / "m.npz"), 8)[1] > recalls(load_model(), 8)[1] - 0.02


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
