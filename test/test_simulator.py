import json

import numpy as np
import pytest
from PIL import Image

from lidar_scene_elm.sim.building import GLASS
from lidar_scene_elm.sim.lidar import Lidar, random_lidar
from lidar_scene_elm.sim.maps import load_map
from lidar_scene_elm.sim.optics import CHEAP, Optics, Surfaces
from lidar_scene_elm.sim.styles import STYLES, random_building
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.sim.wear import lived_in


@pytest.fixture
def nav2_map(tmp_path):
    """A corridor of 10 x 2 m along the bottom, and a room of 4 x 4 m above its left end."""
    grey, paint = np.zeros((130, 210), np.uint8), np.zeros((130, 210, 3), np.uint8)
    grey[87:127, 2:202], paint[87:127, 2:202] = 254, (0, 0, 255)
    grey[4:84, 2:82], paint[4:84, 2:82] = 254, (40, 200, 60)
    grey[84:87, 30:50], paint[78:93, 30:50] = 254, (255, 0, 0)
    Image.fromarray(grey).save(tmp_path / "map.pgm")
    Image.fromarray(paint).save(tmp_path / "labels.png")
    (tmp_path / "map.yaml").write_text("image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n")
    return tmp_path / "map.yaml"


@pytest.mark.parametrize("style", STYLES)
def test_a_tour_passes_doors_and_no_wall(style):
    labels, is_open = set(), style in ("open_plan", "warehouse")
    for rng in map(np.random.default_rng, range(3)):  # shut doors may keep one tour in a room
        floor = random_building(rng, style)
        tour = Tour(floor, random_lidar(rng), rng, 100)
        labels |= set(tour.labels)
        assert not floor.materials[floor.cells_at(tour.positions)].any()
    assert labels == {"room", "doorway"} | (set() if is_open else {"corridor"})


def test_beams_measure_the_map_and_pass_through_glass(nav2_map):
    floor = load_map(nav2_map)
    floor.materials[3:43, 150] = GLASS
    ranges = floor.ray_caster().cast(np.array([6 + 1j]), np.radians([[0, 90, 180, 270]]), 30)
    np.testing.assert_allclose(ranges, [[4.1, 1.15, 5.9, 0.85]], atol=0.03)


def test_a_cheap_lidar_loses_a_third_of_its_beams_and_always_the_same():
    shares, stays = [], []
    for rng in map(np.random.default_rng, range(6)):
        floor = lived_in(random_building(rng, "home"), rng)
        tour = Tour(floor, Lidar(360.0, dropouts=0.0), rng, 15, optics=CHEAP._replace(skew=0.0))
        shares.append(np.mean([np.isinf(step.scan.ranges) for step in tour]))
        surfaces, spots = Surfaces(floor, CHEAP, tour.positions, rng), tour.positions[[0, 0]]
        bearings = np.radians(np.tile(np.arange(360.0), (2, 1)))
        true = surfaces.caster.cast(spots, bearings, 12)
        lost = np.isinf(surfaces.measured(true, bearings, spots, np.zeros(2)))
        stays.append(lost[1][lost[0]].mean())
    assert 0.25 < np.mean(shares) < 0.45 and np.mean(stays) > 0.8


def test_a_tilt_shows_the_floor_and_a_mirror_shows_the_room_again(nav2_map):
    floor, spot, ahead = load_map(nav2_map), np.array([3 + 1j]), np.radians([[0.0, 180.0]])
    tilted = Surfaces(floor, Optics(tilt=0.5, flicker=0), spot, np.random.default_rng(0))
    ranges = tilted.measured(tilted.caster.cast(spot, ahead, 12), ahead, spot, np.zeros(1))
    np.testing.assert_allclose(ranges, [[2.0, 2.9]], atol=0.03)
    mirrored = Surfaces(floor, Optics(mirrors=3), spot, np.random.default_rng(0))
    bearings = np.radians(np.arange(360.0))[None]
    ranges = (true := mirrored.caster.cast(spot, bearings, 12)).copy()
    mirrored.reflect(ranges, bearings, spot)
    assert (ranges >= true).all() and np.count_nonzero(ranges > true + 1) > 10


def test_slanting_walls_keep_their_doors():
    for rng in map(np.random.default_rng, range(12)):
        floor = lived_in(random_building(rng, "flat"), rng)
        middles = np.array([door.centre for door in floor.doors])
        assert (floor.places[floor.cells_at(middles)] == floor.classes.index("doorway")).all()


def test_a_tour_of_a_folder_keeps_the_owners_classes(scene_elm, folder, tmp_path):
    scene_elm("edit", folder, "class", "room_2", "lift")
    printed = scene_elm("simulate", "--map", folder, "-o", tmp_path / "bag", "--metres", 80).out
    assert " lift" in printed and " room" in printed


def test_a_tour_keeps_to_the_largest_connected_space(nav2_map):
    floor = load_map(nav2_map)
    floor.materials[43:46] = GLASS  # shuts the door
    for seed in range(8):
        assert "room" not in Tour(floor, Lidar(), np.random.default_rng(seed), 10).labels


def test_a_painted_map_becomes_a_labelled_bag(scene_elm, nav2_map, tmp_path):
    scene_elm("simulate", "--map", nav2_map, "-o", tmp_path / "bag", "--metres", 60)
    scores = json.loads(scene_elm("evaluate", tmp_path / "bag", "--json").out)
    assert len(scores["recall"]) == 3 and scores["accuracy"] > 0.97


@pytest.mark.slow
def test_the_seed_decides_the_tour(scene_elm, refusal, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        scene_elm("simulate", "-o", tmp_path / name, "--seed", seed, "--metres", 10)
    first, again, other = (scene_elm("classify", tmp_path / name).out for name in "abc")
    assert first == again != other
    scene_elm("simulate", "-o", tmp_path / "many", "--seed", 1, "--metres", 10, "--tours", 2)
    assert [scene_elm("classify", tmp_path / "many" / f"tour_{n}").out for n in (1, 2)] == [
        first,
        other,
    ]
    assert "exists already" in refusal("simulate", "-o", tmp_path / "a")


def test_a_bad_map_is_named(refusal, nav2_map, tmp_path):
    command = ("simulate", "--map", nav2_map, "-o", tmp_path / "bag")
    assert "no green" in refusal(*command, "--labels", tmp_path / "map.pgm")
    Image.new("RGB", (5, 5)).save(tmp_path / "labels.png")
    assert "5 x 5 pixels" in refusal(*command)
    (tmp_path / "labels.png").unlink()
    assert "labels.png: No such file" in refusal(*command)


@pytest.mark.parametrize(
    "text, missing",
    [("", "image"), ("image: map.pgm", "resolution"), ("image: a\nresolution:", "resolution")],
)
def test_a_missing_map_entry_is_named(refusal, nav2_map, tmp_path, text, missing):
    nav2_map.write_text(text)
    assert f"no '{missing}' entry" in refusal("simulate", "--map", nav2_map, "-o", tmp_path / "bag")
