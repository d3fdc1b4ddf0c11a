"""What Nav2 gets from a folder: goals, masks, and places in its own frame."""

import cmath

import numpy as np
import pytest
import yaml
from floors import CORRIDOR, DOORS, ROOMS, percent_at, place_at
from floors import flat as flat_map

from lidar_scene_elm import InputError, load_places
from lidar_scene_elm.jobs import mapping
from lidar_scene_elm.maps.nav2_file import read_map, write_map
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, Layout
from lidar_scene_elm.places.navigation.goals import goal_of, with_usable_goals
from lidar_scene_elm.places.navigation.routes import Routes
from lidar_scene_elm.places.storage import folder as folder_module


def goal_at(folder, point, **options):
    places = load_places(folder)
    return complex(*goal_of(places, place_at(places, point), **options)[:2])


def test_a_goal_leaves_a_keepout_and_stays_on_the_doors_side_of_it(scene_elm, refusal, folder):
    scene_elm("edit", folder, "keepout", "add", 4.8, 3.6, 9.2, 5.2)
    stored = complex(*place_at(load_places(folder), ROOMS[1]).pose[:2])
    assert stored == goal_at(folder, ROOMS[1]) and 2.4 + 0.22 < stored.imag < 3.6 - 0.22
    assert goal_at(folder, ROOMS[1], robot=7 + 7j).imag > 5.2 + 0.22
    assert "keep-out" in refusal("edit", folder, "goal", "room_3", 7, 4.5)


def test_a_goal_that_a_zone_displaces_stays_out_of_the_doorway(scene_elm, folder):
    scene_elm("edit", folder, "keepout", "add", 4.8, 3.15, 9.2, 7.5)
    assert goal_at(folder, ROOMS[1]).imag > DOORS[1].imag + 0.25


def test_the_users_goal_moves_no_further_than_the_robot_needs(scene_elm, folder):
    name = place_at(load_places(folder), ROOMS[0]).name
    scene_elm("edit", folder, "goal", name, 0.8, 6, 90)
    assert goal_at(folder, ROOMS[0]) == 0.8 + 6j
    places = load_places(folder)
    assert goal_of(places, places.named(name), 0.5) == pytest.approx((1.05, 6, 1.57), abs=0.04)
    with pytest.raises(InputError, match="radius 3 m"):
        goal_at(folder, ROOMS[0], radius=3)


def test_a_goal_is_not_behind_a_gap_too_narrow_for_the_robot(folder):
    places, cells = load_places(folder), flat_map().cells
    cells[70:74, 10:88] = OCCUPIED  # a counter across the first room, 0.3 m short of its wall
    places = with_usable_goals(places._replace(free=cells == 0), places.by_id)
    assert place_at(places, ROOMS[0]).pose[1] < 3.5


def test_the_bringups_mask_gives_the_same_speeds(folder):
    grid = read_map(folder / "speed_mask_for_bringup.yaml")
    for point in (*ROOMS, *DOORS, DOORS[0] + 1j, CORRIDOR + 2, 0.1 + 0.1j):
        assert 100 - grid.layout.sample(grid.cells, point) == percent_at(folder, point)


def test_a_folder_that_was_turned_by_its_maps_yaw_is_turned_back(scene_elm, tmp_path, monkeypatch):
    turned, folder = flat_map(layout=Layout(0.05, 1 + 2j, 0.7)), tmp_path / "places"
    write_map(tmp_path / "map.yaml", turned)

    def old(point):
        point = 1 + 2j + point * cmath.rect(1, 0.7)
        return f"{point.real:.3f}", f"{point.imag:.3f}"

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(mapping, "read_map", lambda _: turned)
        earlier_release.setattr(folder_module, "_unturned", lambda folder: folder)
        scene_elm("map", tmp_path / "map.yaml", "-o", folder)
        name = load_places(folder).at(complex(*map(float, old(ROOMS[0])))).name
        scene_elm("edit", folder, "rename", name, "kitchen")
        scene_elm("edit", folder, "goal", "kitchen", *old(2 + 6j), 90)
        scene_elm("edit", folder, "split", *old(9.2 + 5.5j), *old(13.6 + 5.5j))
    for _ in range(2):
        places = load_places(folder)
        assert place_at(places, 1 + 2j + ROOMS[0]).name == "kitchen" and len(places.by_id) == 5
        assert places.named("kitchen").pose == pytest.approx((3, 8, np.pi / 2 - 0.7), abs=0.01)
        assert abs(places.doors_by_name()["kitchen_door"].position - 1 - 2j - DOORS[0]) < 0.15
        assert "yaw is ignored" in scene_elm("map", tmp_path / "map.yaml", "-o", folder).err
    assert yaml.safe_load((folder / "speed_mask.yaml").read_text())["origin"] == [1, 2, 0]


def test_a_merge_and_a_split_keep_the_goals_that_the_user_set(scene_elm, folder):
    one, other = (place_at(load_places(folder), point).name for point in ROOMS[:2])
    scene_elm("edit", folder, "goal", other, 7, 7, 90)
    scene_elm("edit", folder, "split", 4.9, 6.2, 9.1, 6.2)  # the goal is in the smaller part
    assert load_places(folder).named(other).pose[:2] == (7, 7)
    scene_elm("edit", folder, "merge", one, other)
    assert load_places(folder).named(one).pose[:2] == (7, 7)
    rest = place_at(load_places(folder), 7 + 4j).name
    scene_elm("edit", folder, "goal", rest, 6, 4)
    assert "kept as the spot" in scene_elm("edit", folder, "merge", one, rest).err
    assert [spot.pose for spot in load_places(folder).spots] == [(6, 4, 0)]


def test_a_sliver_and_a_zone_off_the_map_are_refused(refusal, folder):
    assert "sliver" in refusal("edit", folder, "split", 0.5, 7.1, 4.7, 7.1)
    assert "off the map" in refusal("edit", folder, "keepout", "add", 20, 20, 21, 21)


def test_spots_are_set_moved_renamed_and_removed(scene_elm, refusal, folder):
    scene_elm("edit", folder, "spot", "add", "charger", 1, 3, 90)
    scene_elm("edit", folder, "spot", "add", "Charger", 1, 4)
    scene_elm("edit", folder, "spot", "add", "sofa", 3, 6)
    scene_elm("edit", folder, "rename", "sofa", "couch")
    assert load_places(folder).spots == (("Charger", (1, 4, 1.571)), ("couch", (3, 6, 0)))
    assert "is taken" in refusal("edit", folder, "spot", "add", "room_2", 1, 3)
    assert "must lie in a place" in refusal("edit", folder, "spot", "add", "moon", 20, 3)
    scene_elm("edit", folder, "spot", "remove", "charger")
    assert (
        "spot couch" in scene_elm("edit", folder, "list").out
        and len(load_places(folder).spots) == 1
    )


def test_the_saved_mask_is_grown_by_the_robots_radius(scene_elm, folder, flat):
    scene_elm("edit", folder, "keepout", "add", 2, 4, 3, 5)
    scene_elm("map", flat, "-o", folder, "--robot-radius", 0.5)
    scene_elm("edit", folder, "rename", "room_2", "kitchen")
    mask = read_map(folder / "keepout_mask.yaml")
    points = np.array([1.52 + 4.5j, 1.4 + 4.5j, 3.45 + 5.45j])
    assert mask.layout.sample(mask.walls, points).tolist() == [1, 0, 0]


@pytest.mark.parametrize(("metres", "is_a_way"), [(0.2, False), (1.0, True)])
def test_a_shut_door_bars_no_way_that_has_an_opening_beside_it(folder, metres, is_a_way):
    places = load_places(folder)
    hall, room = (place_at(places, point).id for point in (CORRIDOR, ROOMS[1]))
    ids, free = places.ids.copy(), places.free.copy()
    gap = np.s_[40:54, 160 : 160 + round(metres / 0.05)]
    ids[gap], free[gap] = room, True
    routes = Routes(places._replace(ids=ids, free=free))
    assert (routes.first_shut(hall, room, {door.id for door in places.doors}) is None) == is_a_way
