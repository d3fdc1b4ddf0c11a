import json

import numpy as np
import pytest
from PIL import Image

from lidar_scene_elm.sim.building import GLASS
from lidar_scene_elm.sim.lidar import Lidar, random_lidar
from lidar_scene_elm.sim.maps import load_map
from lidar_scene_elm.sim.styles import STYLES, random_building
from lidar_scene_elm.sim.tour import Tour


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
    rng = np.random.default_rng(1)
    floor = random_building(rng, style)
    steps = list(Tour(floor, random_lidar(rng), rng, 100))
    labels, is_open = {step.label for step in steps}, style in ("open_plan", "warehouse")
    assert labels == {"room", "doorway"} | (set() if is_open else {"corridor"})
    assert not floor.materials[floor.cells_at(np.array([s.position for s in steps]))].any()


def test_beams_measure_the_map_and_pass_through_glass(nav2_map):
    floor = load_map(nav2_map)
    floor.materials[3:43, 150] = GLASS
    ranges = floor.ray_caster().cast(np.array([6 + 1j]), np.radians([[0, 90, 180, 270]]), 30)
    np.testing.assert_allclose(ranges, [[4.1, 1.15, 5.9, 0.85]], atol=0.03)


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
