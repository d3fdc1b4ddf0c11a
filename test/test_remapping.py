"""Mapping a building again, in any frame, keeps what its owner has set."""

import csv
import itertools
from pathlib import Path

import floors
import numpy as np
import pytest
import yaml
from floors import DOORS, ROOMS, percent_at, place_at, remade
from floors import flat as flat_map
from PIL import Image

from lidar_scene_elm import load_places
from lidar_scene_elm.maps.alignment import Walls, registrations
from lidar_scene_elm.maps.nav2_file import read_map, write_map
from lidar_scene_elm.maps.occupancy_grid import UNEXPLORED, Layout, OccupancyGrid
from lidar_scene_elm.places.navigation.floors import Floors
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def home(seed):
    return map_of_building(random_building(np.random.default_rng(seed), "home"))


@pytest.mark.parametrize("degrees", [0, 37, 90, -141, 180])
def test_every_kind_of_edit_follows_a_remade_map(scene_elm, folder, tmp_path, degrees):
    names = [place_at(load_places(folder), p).name for p in ROOMS]
    move = SE2(4 - 9j, np.radians(degrees))
    for words in (
        ("rename", names[0], "kitchen"),
        ("class", "kitchen", "lift"),
        ("speed", "kitchen", 15),
        ("goal", "kitchen", 1.5, 6, 90),
        ("split", 4.9, 5.5, 9.1, 5.5),
        ("door", "add", 9, 0.4, 9, 2.2),
        ("rename", f"{names[2]}_door", "front door"),
        ("keepout", "add", 11, 5, 12, 6),
        ("spot", "add", "charger", 12.5, 3.5, 180),
    ):
        scene_elm("edit", folder, *words)
    write_map(tmp_path / "new.yaml", remade(flat_map(), move))
    printed = scene_elm("map", tmp_path / "new.yaml", "-o", folder)
    turn = float(printed.err.partition("turned by ")[2].partition("°")[0])
    assert abs((turn - degrees + 180) % 360 - 180) < 0.5 and "warning" not in printed.err
    places = load_places(folder)
    kitchen, (charger,) = place_at(places, move(ROOMS[0])), places.spots
    assert (kitchen.name, kitchen.kind, percent_at(folder, move(ROOMS[0]))) == (
        "kitchen",
        "lift",
        15,
    )
    for pose, point, yaw in (
        (kitchen.pose, 1.5 + 6j, np.pi / 2),
        (charger.pose, 12.5 + 3.5j, np.pi),
    ):
        assert (
            abs(complex(*pose[:2]) - move(point)) < 0.08
            and np.cos(pose[2] - yaw - move.yaw) > 0.999
        )
    assert place_at(places, move(7 + 4j)) != place_at(places, move(7 + 7j))
    assert abs(places.doors_by_name()["front door"].position - move(DOORS[2])) < 0.15
    assert min(abs(door.position - move(9 + 1.3j)) for door in places.doors) < 0.1
    mask = read_map(folder / "keepout_mask.yaml")
    assert mask.layout.sample(mask.walls, move(np.array([11.5, 10.85, 10.6]) + 5.5j)).tolist() == [
        1,
        1,
        0,
    ]


def test_another_buildings_map_is_refused_and_changes_nothing(refusal, folder, tmp_path):
    write_map(tmp_path / "other.yaml", home(0))
    before = contents(folder)
    assert "not a map of the folder's building" in refusal(
        "map", tmp_path / "other.yaml", "-o", folder
    )
    assert contents(folder) == before


def test_a_symmetric_building_asks_which_way(scene_elm, refusal, tmp_path):
    half = flat_map().cells[26:]
    hotel = OccupancyGrid(np.vstack([half[::-1, ::-1], half]), Layout(0.05))
    write_map(tmp_path / "a.yaml", hotel)
    write_map(tmp_path / "b.yaml", remade(hotel, SE2(3j, 1.0)))
    scene_elm("map", tmp_path / "a.yaml", "-o", folder := tmp_path / "places")
    before = contents(folder)
    said = refusal("map", tmp_path / "b.yaml", "-o", folder)
    assert "2 ways" in said and "--placement" in said and contents(folder) == before
    number = 1 if "1: turned by 57" in said else 2
    assert (
        "turned by 57"
        in scene_elm("map", tmp_path / "b.yaml", "-o", folder, "--placement", number).err
    )
    assert "undo" in refusal("map", tmp_path / "b.yaml", "-o", folder, "--placement", 3 - number)


def test_zones_stay_on_the_live_map_when_their_folder_is_mapped_in_another_frame(
    scene_elm, folder, tmp_path
):
    scene_elm("edit", folder, "keepout", "add", 6, 4, 7, 5)
    live, in_use = flat_map(), Floors(str(folder))
    (before,) = [*in_use.choices(live, "")][-1].places.keepouts
    write_map(tmp_path / "new.yaml", remade(live, SE2(9 - 4j, 1.0)))
    scene_elm("map", tmp_path / "new.yaml", "-o", folder)
    assert in_use.refresh()
    (after,) = [*in_use.choices(live, "")][-1].places.keepouts
    assert np.abs(np.subtract(after.corners, before.corners)).max() < 0.1


def test_a_door_is_found_by_each_name_that_it_has_had(scene_elm, folder):
    room = place_at(load_places(folder), ROOMS[0]).name
    scene_elm("edit", folder, "rename", room, "kitchen")
    scene_elm("edit", folder, "rename", "kitchen", "galley")
    scene_elm("edit", folder, "rename", "kitchen_door", "hatch")
    scene_elm("edit", folder, "rename", place_at(load_places(folder), ROOMS[1]).name, "kitchen")
    places = load_places(folder)
    doors = {
        places.door_named(name) for name in (f"{room}_door", "kitchen_door", "galley_door", "hatch")
    }
    assert doors == {places.doors_by_name()["hatch"]}


@pytest.mark.parametrize("seed", range(3))
def test_no_door_comes_or_goes_when_the_map_shifts_by_a_cell(scene_elm, tmp_path, seed):
    names = []
    for shift in (0, 0.05, 0.02 + 0.05j):
        write_map(tmp_path / "map.yaml", remade(home(seed), SE2(shift)))
        scene_elm("map", tmp_path / "map.yaml", "-o", tmp_path / "places")
        names.append({door.id for door in load_places(tmp_path / "places").doors})
    assert names[0] == names[1] == names[2]


def test_a_map_that_has_only_grown_keeps_its_frame(scene_elm, flat, tmp_path):
    cells = flat_map().cells.copy()
    cells[:, 150:] = UNEXPLORED
    write_map(tmp_path / "part.yaml", flat_map()._replace(cells=cells))
    scene_elm("map", tmp_path / "part.yaml", "-o", folder := tmp_path / "places")
    assert "turned" not in scene_elm("map", flat, "-o", folder).err


@pytest.mark.parametrize("name", ["flat", "office", "vacuum"])
def test_real_pairs_are_laid_right(data, name):
    first = read_map(data / "remade" / name / "a.yaml")
    floor = first.layout.some_points(first.free)
    for row in csv.DictReader((data / "remade" / name / "moves.csv").read_text().splitlines()):
        (found,) = registrations(
            Walls(first), Walls(read_map(data / "remade" / name / f"{row['map']}.yaml"))
        )
        true = SE2(complex(float(row["x"]), float(row["y"])), np.radians(float(row["degrees"])))
        assert np.abs(found.move(floor) - true(floor)).max() < 0.25


def test_different_homes_are_never_taken_for_the_same():
    walls = [Walls(home(seed)) for seed in range(8)]
    assert not any(registrations(*pair) for pair in itertools.combinations(walls, 2))


def test_a_zone_and_a_spot_follow_the_walls_of_a_bent_map(scene_elm, folder, tmp_path):
    scene_elm("edit", folder, "keepout", "add", 11, 4.5, 12, 5.5)
    scene_elm("edit", folder, "spot", "add", "sofa", 2, 6)
    grid, bend = floors.bent(floors.flat(), 9.2 - 3j, 5)
    write_map(tmp_path / "bent.yaml", grid)
    said, places = scene_elm("map", tmp_path / "bent.yaml", "-o", folder).err, load_places(folder)
    assert abs(np.mean(places.keepouts[0].corners) - bend(11.5 + 5j)) < 0.2
    assert abs(complex(*places.spots[0].pose[:2]) - 2 - 6j) < 0.2 and "'keepout_1' by" in said


def test_no_new_door_and_no_merge_raises_a_speed_without_a_word(scene_elm, folder, tmp_path):
    corridor = floors.place_at(load_places(folder), floors.CORRIDOR).name
    scene_elm("edit", folder, "speed", corridor, 15)
    cells = floors.flat().cells.copy()
    cells[8:17, 170:174] = cells[35:44, 170:174] = 100
    write_map(tmp_path / "new.yaml", floors.flat()._replace(cells=cells))
    scene_elm("map", tmp_path / "new.yaml", "-o", folder)
    places, ends = load_places(folder), (4 + 1.3j, 13 + 0.8j)
    assert len({floors.place_at(places, end).id for end in ends}) == 2
    assert [floors.percent_at(folder, end) for end in ends] == [15, 15]
    scene_elm("edit", folder, "speed", room := floors.place_at(places, floors.ROOMS[0]).name, 80)
    said = scene_elm("edit", folder, "merge", room, floors.place_at(places, ends[0]).name).err
    assert "rises from 15% to 80%" in said


def test_a_kill_between_renames_leaves_each_mask_with_its_own_image(scene_elm, folder, tmp_path):
    scene_elm("edit", folder, "keepout", "add", 11, 4.5, 12, 5.5)
    grid = floors.remade(floors.flat(), SE2(5 + 1j))
    write_map(tmp_path / "new.yaml", grid)
    rename, pairs = Path.replace, []

    def as_after_a_kill(draft, target):
        rename(draft, target)
        for name in ("keepout_mask.yaml", "speed_mask.yaml", "speed_mask_for_bringup.yaml"):
            said = yaml.safe_load((folder / name).read_text())
            with Image.open(folder / said["image"]) as image:
                pairs.append((said["origin"][0] > 1, image.width == grid.cells.shape[1]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", as_after_a_kill)
        scene_elm("map", tmp_path / "new.yaml", "-o", folder)
    assert set(pairs) == {(False, False), (True, True)} and not list(folder.glob("next_*"))
