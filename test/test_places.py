"""scene_elm map, and what people then change in its folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from floors import BLUE, CORRIDOR, DOORS, GREEN, RED, ROOMS, edit, paint, percent_at, place_at
from floors import flat as flat_map
from PIL import Image
from scenes import Page, write_topics
from scipy import ndimage

from lidar_scene_elm import load_model, load_places
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.maps.occupancy_grid import Layout, OccupancyGrid
from lidar_scene_elm.places.editing.numbering import named
from lidar_scene_elm.places.segmentation.segment import segment
from lidar_scene_elm.recordings.bag import ros2_types

STORED = Path(__file__).parent / "stored" / "places_v1"


def places_of(grid):
    return named(segment(grid, load_model()), grid.layout, "map")


@pytest.mark.parametrize("layout", [Layout(0.02), Layout(0.05, -3 + 8j, 0.7), Layout(0.1)])
def test_rooms_and_doors_at_any_resolution_and_origin(layout):
    places = places_of(grid := flat_map(layout.resolution, layout))
    xs = (np.flatnonzero(grid.free[int(2.3 / layout.resolution)]) + 0.5) * layout.resolution
    drawn = [xs[abs(xs - door.real) < 1].mean() + 2.3j for door in DOORS]  # in whole cells

    def on_the_map(point):
        return layout.to_map(point / layout.resolution)

    hall, *rooms = (place_at(places, on_the_map(point)) for point in (CORRIDOR, *ROOMS))
    assert [place.kind for place in (hall, *rooms)] == ["corridor", "room", "room", "room"]
    assert len(places.by_id) == 4 and len(places.passages) == 3
    for room, middle in zip(rooms, drawn, strict=True):
        (door,) = (door for door, sides in places.passages if set(sides) == {room.id, hall.id})
        assert abs(door.position - on_the_map(middle)) < 0.06 and abs(door.width - 0.9) < 0.11
        assert room.area == pytest.approx(21, abs=0.5) and room.name == f"room_{room.id}"
        assert place_at(places, complex(*room.pose[:2])) == room


def test_speckle_and_walls_at_an_angle():
    cells = ndimage.rotate(flat_map().cells, 33, order=0, cval=-1)
    cells[(np.random.default_rng(0).random(cells.shape) < 0.002) & (cells == 0)] = 100
    places = places_of(OccupancyGrid(cells, Layout(0.05)))
    assert (len(places.by_id), len(places.passages)) == (4, 3)


@pytest.mark.parametrize("value, count", [(100, 0), (-1, 0), (0, 1)])
def test_no_free_space_or_one_room(scene_elm, tmp_path, value, count):
    cells = np.pad(np.full((80, 90), value, np.int8), 2, constant_values=100)
    write_map(tmp_path / "map.yaml", OccupancyGrid(cells, Layout(0.05)))
    printed = scene_elm("map", tmp_path / "map.yaml", "-o", tmp_path / "out")
    assert len(load_places(tmp_path / "out").by_id) == count
    assert ("no free space" in printed.err) == (count == 0)


def test_a_huge_map_is_refused(refusal, tmp_path):
    write_map(tmp_path / "map.yaml", OccupancyGrid(np.zeros((1300, 1300), np.int8), Layout(0.2)))
    assert "the limit is 60,000 m²" in refusal("map", tmp_path / "map.yaml", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_files_and_the_mask(scene_elm, flat, folder):
    ids = np.array(Image.open(folder / "places.png"))
    assert ids.shape == (160, 280) and (folder / "places.png").read_bytes()[24] == 16
    assert ids[-round(CORRIDOR.imag / 0.05), 140] == place_at(load_places(folder), CORRIDOR).id
    spots = (ROOMS[0], 4.3 + 1.3j, DOORS[0], DOORS[0] + 0.6j, DOORS[0] + 1.1j, 0.1 + 0.1j)
    assert [percent_at(folder, spot) for spot in spots] == pytest.approx(
        [60, 100, 30, 30, 45, 25], abs=3
    )
    scene_elm("map", flat, "-o", folder, "--room-percent", 40, "--doorway-percent", 10)
    scene_elm("map", flat, "-o", folder)
    assert [percent_at(folder, spot) for spot in spots[:3]] == [40, 100, 10]
    assert not (folder / "backup").exists()


def test_the_paint_feeds_the_simulator(scene_elm, flat, folder, tmp_path):
    bag = tmp_path / "tour"
    scene_elm(
        "simulate", "--map", flat, "--labels", folder / "labels.png", "-o", bag, "--metres", 60
    )
    assert json.loads(scene_elm("evaluate", bag, "--json").out)["balanced_accuracy"] > 0.96


def test_a_bag_gives_its_last_map(scene_elm, refusal, bag, tmp_path):
    types = ros2_types()

    def new(name, *fields):
        return types.types[name.replace("/", "/msg/")](*fields)

    def maps(writer):
        kind, stamp = "nav_msgs/msg/OccupancyGrid", new("builtin_interfaces/Time", 0, 0)
        origin = new(
            "geometry_msgs/Pose",
            new("geometry_msgs/Point", 0.0, 0.0, 0.0),
            new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0),
        )
        for topic, widths in (("/one/map", (90, 280)), ("/one/costmap", (90,))):
            connection = writer.add_connection(topic, kind, typestore=types)
            for width in widths:
                info = new("nav_msgs/MapMetaData", stamp, 0.05, width, 160, origin)
                cells = flat_map().cells[:, :width].ravel()
                grid = new(
                    "nav_msgs/OccupancyGrid", new("std_msgs/Header", stamp, "one/map"), info, cells
                )
                writer.write(connection, width, types.serialize_cdr(grid, kind))

    scene_elm("map", write_topics(tmp_path / "bag", [], extra=maps), "-o", tmp_path / "out")
    places = load_places(tmp_path / "out")
    assert (len(places.by_id), places.frame) == (4, "one/map")
    assert "no OccupancyGrid" in refusal("map", bag, "-o", tmp_path / "out")


@pytest.mark.parametrize("name", ["007", "no", "Küche <2>", "a: #1", "1e3", "$x^"])
def test_a_name_stays_text(scene_elm, flat, folder, name):
    room = place_at(load_places(folder), ROOMS[0])
    text, typed = (folder / "places.yaml").read_text(), f'"{name}"' if ":" in name else name
    (folder / "places.yaml").write_text(text.replace(f'"{room.name}"', typed), encoding="utf-8")
    scene_elm("map", flat, "-o", folder)
    assert name in [
        each["name"] for each in yaml.safe_load((folder / "places.yaml").read_bytes())["places"]
    ]
    assert name in Page(folder / "report.html").text and name in scene_elm("info", folder).out


def test_the_other_files_follow_a_class(scene_elm, flat, folder):
    places = load_places(folder)
    edit(folder, place_at(places, ROOMS[0]), **{"class": "Corridor"})
    edit(folder, place_at(places, ROOMS[1]), **{"class": "lift"})
    for _ in range(2):
        scene_elm("map", flat, "-o", folder, "--other-percents", "lift=20")
        assert [percent_at(folder, room) for room in ROOMS] == [100, 20, 60]
        assert np.array(Image.open(folder / "labels.png"))[60, 52].tolist() == BLUE.tolist()


@pytest.mark.parametrize(
    "stroke, kinds, doors",
    [
        ((0.4 + 2.7j, 4.8 + 7.5j, BLUE), ["corridor", "corridor", "room", "room"], 3),
        ((0.4 + 6j, 4.8 + 7.5j, BLUE), ["corridor", "corridor", "room", "room", "room"], 3),
        ((9 + 0.2j, 9.7 + 2.25j, RED), ["corridor", "corridor", "room", "room", "room"], 4),
        ((1.3 + 1.8j, 2.7 + 2.3j, BLUE), ["corridor", "room", "room", "room"], None),
        ((1.3 + 1.8j, 2.7 + 2.8j, GREEN), ["corridor", "room", "room", "room"], 2),
        ((9.2 + 2.3j, 13.6 + 7.5j, 255), ["corridor", "room", "room"], 2),
    ],
    ids=["a whole room", "a part", "a new door", "half a door", "no door", "no place"],
)
def test_the_other_files_follow_the_paint(scene_elm, flat, folder, stroke, kinds, doors):
    edit(folder, place_at(load_places(folder), ROOMS[1]), name="kitchen")
    paint(folder, *stroke)
    grown = flat_map()._replace(cells=np.pad(flat_map().cells, 10, constant_values=-1))
    for step in ("at once", "again", "on an updated map"):
        if step == "on an updated map":
            write_map(flat, grown._replace(layout=Layout(0.05, -0.5 - 0.5j)))
        if step != "at once":
            scene_elm("map", flat, "-o", folder)
        places = load_places(folder)
        assert sorted(place.kind for place in places.by_id.values()) == kinds, step
        assert (
            doors in (None, len(places.passages)) and place_at(places, ROOMS[1]).name == "kitchen"
        )


def test_red_that_makes_no_door_is_said(scene_elm, flat, folder):
    paint(folder, 2 + 5j, 3 + 5.7j, RED)
    assert "x 2.5, y 5.3 makes no door" in scene_elm("map", flat, "-o", folder).err.replace(
        "5.4", "5.3"
    )


def test_an_updated_map_keeps_names_and_loses_none_without_a_word(scene_elm, flat, folder):
    places = load_places(folder)
    edit(folder, place_at(places, ROOMS[1]), name="kitchen", pose=[6, 6, 1.5], **{"class": "lab"})
    edit(folder, place_at(places, ROOMS[2]), name="attic")
    (folder / "speed_mask.yaml").write_text("# mine")
    cells = np.pad(flat_map().cells[:, :184], ((40, 0), (20, 0)), constant_values=-1)
    write_map(flat, OccupancyGrid(cells, Layout(0.05, -1 - 2j)))
    said = scene_elm("map", flat, "-o", folder).err
    assert place_at(load_places(folder), ROOMS[1])[1:5:3] == ("kitchen", (6, 6, 1.5))
    assert place_at(load_places(folder), ROOMS[1]).kind == "lab"
    assert place_at(load_places(folder), ROOMS[0]).name == place_at(places, ROOMS[0]).name
    assert "no place any more: 'attic'" in said and "speed_mask.yaml had been changed" in said
    assert "attic" in (folder / "backup" / "1_places.yaml").read_text()
    assert (folder / "backup" / "1_speed_mask.yaml").read_text() == "# mine"


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"room_3"', "room_2", "two places are named"),
        ('"room_3"', "unknown", "cannot be named"),
        ('"room_3"', "lab #2", "double quotes"),
        ('"room_3"', "lab # 2", "double quotes"),
        ('"room_3"', "Lab #A", "double quotes"),
        ('"room_3"', "Lab # B", "double quotes"),
        ('"room_3"', '"\\uD800"', "printable"),
        ('"room_3"', '"\\u200b"', "printable"),
        ("class: corridor", 'class: ""', "needs a class"),
        ("other_percents: ''", "other_percents: lift=20 lobby=50", "look like"),
        ('"room_3"', "a: b", "double quotes"),
        ('name: "room_3"', "nmae: lab", "did you mean 'name'"),
        ("class: corridor", "class: doorway", "paint a red band"),
        ("room_percent: 60.0", "room_percent: 0", "from 1 to 100"),
    ],
)
def test_a_mistake_gets_its_line_and_changes_nothing(refusal, flat, folder, old, new, cause):
    text = (folder / "places.yaml").read_text()
    (folder / "places.yaml").write_text(text.replace(old, new))
    before = {file: file.read_bytes() for file in folder.iterdir()}
    error = refusal("map", flat, "-o", folder)
    assert f"line {text[: text.index(old)].count(chr(10)) + 1}: " in error and cause in error
    assert before == {file: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("shift", [0.15 + 0.15j, 0.6 + 0.6j])
@pytest.mark.slow
def test_paint_follows_a_shifted_map(scene_elm, flat, folder, shift):
    paint(folder, 0.4 + 2.7j, 4.8 + 7.5j, BLUE)
    scene_elm("map", flat, "-o", folder)
    write_map(flat, flat_map(layout=Layout(0.05, shift)))
    said = scene_elm("map", flat, "-o", folder).err
    assert place_at(load_places(folder), ROOMS[0] + shift).kind == "corridor"
    assert "kept until it applies again" not in said
    write_map(flat, flat_map())
    scene_elm("map", flat, "-o", folder)
    assert place_at(load_places(folder), ROOMS[0]).kind == "corridor"


def test_a_pose_stays_while_it_is_inside_and_its_move_is_said(scene_elm, flat, folder):
    places = load_places(folder)
    edit(folder, place_at(places, ROOMS[0]), name="dock", pose=[0.6, 7.3, 1.5])
    edit(folder, place_at(places, ROOMS[1]), name="typo", pose=[70, 5, 0])
    assert "pose of 'typo' lies outside" in scene_elm("map", flat, "-o", folder).err
    assert "new pose: 'typo'\n" in scene_elm("map", flat, "-o", folder, "--model", "shipped").err
    assert load_places(folder).named("dock").pose == (0.6, 7.3, 1.5)


@pytest.mark.parametrize(
    "strokes, doors",
    [([(9 + 0.2j, 9.2 + 2.25j, RED)] * 2, 4), ([(9.2 + 2.3j, 13.6 + 7.5j, 255), (0j, 0j, 0)], 3)],
    ids=["the same door again", "a removal undone"],
)
def test_an_editor_that_stayed_open(scene_elm, flat, folder, strokes, doors):
    first = (folder / "labels.png").read_bytes()
    for stroke in strokes:
        (folder / "labels.png").write_bytes(first)
        paint(folder, *stroke)
        assert "makes no door" not in scene_elm("map", flat, "-o", folder).err
    places = load_places(folder)
    assert (len(places.passages), len(places.by_id)) == (doors, doors + 1)


def test_paint_keeps_a_given_name_or_says_that_it_is_lost(scene_elm, flat, folder):
    places = load_places(folder)
    edit(folder, place_at(places, ROOMS[2]), name="attic")
    edit(folder, place_at(places, CORRIDOR), name="hall")
    paint(folder, 0.4 + 0.3j, 13.6 + 2.8j, GREEN)
    paint(folder, 9.2 + 2.2j, 13.6 + 7.5j, 255)
    assert "no place any more: 'attic'" in scene_elm("map", flat, "-o", folder).err
    assert [place.name for place in load_places(folder).by_id.values()] == ["hall"]


def test_a_folder_with_one_map_and_comments_in_its_file(scene_elm, tmp_path):
    write_map(path := tmp_path / "house.yaml", flat_map())
    path.write_text(path.read_text().replace("0.05\n", "0.05 #5 cm\n"))
    assert "4 places" in scene_elm("map", tmp_path, "-o", tmp_path / "out").out


def test_the_map_itself_is_never_replaced(refusal, flat):
    flat.with_suffix(".pgm").rename(flat.parent / "places.png")
    flat.write_text(flat.read_text().replace("map.pgm", "places.png"))
    assert "it is an input" in refusal("map", flat, "-o", flat.parent)


def test_released_places_open_whole(scene_elm, flat, tmp_path):
    """The sample has a renamed room, a class of the user's, and a door painted in the corridor."""
    folder = shutil.copytree(STORED, tmp_path / "stored")
    for _ in range(2):
        places = load_places(folder)
        assert (len(places.by_id), len(places.passages)) == (5, 4)
        assert (place_at(places, ROOMS[0]).name, place_at(places, ROOMS[1]).kind) == (
            "Küche",
            "lift",
        )
        scene_elm("map", flat, "-o", folder, "--model", "shipped")
        assert percent_at(folder, ROOMS[1]) == 20


@pytest.mark.accuracy
def test_the_doors_of_a_real_building(scene_elm, data, tmp_path):
    scene_elm("map", data / "localised" / "fr079" / "map.yaml", "-o", tmp_path)
    found = np.array([door.position for door, _ in load_places(tmp_path).passages])
    jambs = np.genfromtxt(data / "localised" / "fr079" / "doors.csv", delimiter=",", names=True)
    true = (jambs["x1"] + jambs["x2"] + 1j * (jambs["y1"] + jambs["y2"])) / 2
    count = np.count_nonzero(np.abs(true[:, None] - found).min(axis=1) < 0.3)
    assert count >= 15
