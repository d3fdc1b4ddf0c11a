"""Edits as operations: each verb, its life across maps, undo, and kills."""

import os
import random
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import yaml
from floors import BLUE, CORRIDOR, DOORS, GREEN, ROOMS, edit, paint, percent_at, place_at
from floors import flat as flat_map
from PIL import Image, ImageFilter

from lidar_scene_elm import InputError, load_places
from lidar_scene_elm.jobs import mapping, saving
from lidar_scene_elm.jobs.saving import Conflict, PlacesFolder
from lidar_scene_elm.maps.nav2_file import read_map, write_map
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED, Layout, OccupancyGrid
from lidar_scene_elm.places.editing import operations
from lidar_scene_elm.places.editing.edits import Edit, Verb
from lidar_scene_elm.places.storage.folder import FILES, read_folder
from lidar_scene_elm.places.storage.history import History

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def _plain_report(monkeypatch):
    """Drawing it takes most of an edit's time, and other tests look at it."""
    monkeypatch.setattr(saving, "_report_of", lambda folder: repr(folder.places.by_id).encode())


@pytest.fixture
def do(scene_elm, folder):
    def run(*words):
        scene_elm("edit", folder, *words)
        return load_places(folder)

    return run


@pytest.fixture
def remap(scene_elm, flat, folder):
    def run(grid):
        write_map(flat, grid)
        said = scene_elm("map", flat, "-o", folder).err
        return load_places(folder), said

    return run


def name_at(folder, point):
    return place_at(load_places(folder), point).name


def grown(cells=10, shift=0j):
    padded = np.pad(flat_map().cells, cells, constant_values=UNEXPLORED)
    return OccupancyGrid(padded, Layout(0.05, shift - 0.05 * cells * (1 + 1j)))


def without_the_last_room():
    cells = flat_map().cells.copy()
    cells[44:, 184:] = UNEXPLORED
    cells[44:48, 184:274] = OCCUPIED
    return flat_map()._replace(cells=cells)


def files_of(folder):
    return {name: (folder / name).read_bytes() for name in FILES if (folder / name).exists()}


def test_every_verb_shows_in_the_files_and_lasts_on_a_newer_map(do, remap, folder):
    for point, name in zip((*ROOMS, CORRIDOR), ("kitchen", "study", "attic", "hall"), strict=True):
        do("rename", name_at(folder, point), name)
    do("class", " Kitchen ", "Lab")
    do("speed", "kitchen", "15%")
    do("goal", "kitchen", 1, 7, 90)
    do("split", 5.5, 6, 8.5, 6)
    do("merge", "hall", "attic")
    do("door", "add", 4.5, 0.4, 4.5, 2.2)
    do("door", "move", "kitchen_door", 1.55, 2.38, 2.45, 2.38)
    do("rename", "study_door", "secret")
    now = do("keepout", "add", 7, 3, 8, 4)
    for places in (now, remap(grown(shift=0.05j))[0], remap(grown(20))[0]):
        kitchen = place_at(places, ROOMS[0])
        assert (kitchen.name, kitchen.kind, kitchen.speed) == ("kitchen", "lab", 15)
        assert kitchen.pose == pytest.approx((1, 7, np.pi / 2), abs=1e-3)
        assert place_at(places, 7 + 4j).name == "study" != place_at(places, 7 + 7j).name
        assert place_at(places, CORRIDOR) == place_at(places, ROOMS[2]) != place_at(places, 2 + 1j)
        doors = places.doors_by_name()
        assert len(doors) == 3 and abs(doors["secret"].position - DOORS[1]) < 0.15
        assert places.passages[0].door.position == pytest.approx(2 + 2.38j)
        assert percent_at(folder, ROOMS[0]) == 15
        forbidden = read_map(folder / "keepout_mask.yaml")
        spots = np.array([7.5 + 3.5j, 6.85 + 3.5j, 6.7 + 3.5j, 7.5 + 4.3j])  # grown by 0.22 m
        assert forbidden.layout.sample(forbidden.cells, spots).tolist() == [OCCUPIED] * 2 + [0, 0]
    do("keepout", "remove", "keepout_1")
    do("door", "remove", "secret")
    do("speed", "kitchen", "none")
    for places in (do("remove", "study"), remap(grown())[0]):
        assert not place_at(places, 7 + 4j) and not places.keepouts
        assert len(places.passages) == 2 and not places.named("kitchen").speed
    assert not operations.waiting(read_folder(folder))


def test_a_door_that_is_moved_far_takes_the_border_along(do, folder):
    before = do("door", "add", 4.5, 0.4, 4.5, 2.2)
    name, door = list(before.doors_by_name().items())[-1]
    after = do("door", "move", name, 3.5, 0.4, 3.5, 2.2)
    assert after.by_id.keys() == before.by_id.keys() and after.doors_by_name()[name].id == door.id
    assert place_at(after, 4 + 1j).id == place_at(after, CORRIDOR).id != place_at(after, 2 + 1j).id


@pytest.mark.parametrize(
    "words, cause",
    [
        (("rename", "rom_2", "x"), "did you mean 'room_2'"),
        (("rename", "room_2", "ROOM_3"), "is taken"),
        (("rename", "room_2", "unknown"), "cannot be named"),
        (("rename", "room_2_door", "shut"), "scene/doors uses"),
        (("rename", "room_2", "a\nb"), "printable"),
        (("class", "room_2", "doorway"), "cannot be a doorway"),
        (("speed", "room_2", "0"), "1 to 100"),
        (("speed", "room_2", "nan"), "expected a number"),
        (("goal", "room_2", 0, 0), "free floor"),
        (("merge", "room_2", "room_4"), "do not touch"),
        (("merge", "room_2", "room_2"), "two different"),
        (("split", 20, 20, 21, 21), "crosses no place"),
        (("split", 1.5, 2.3, 2.5, 2.3), "already"),
        (("split", 1e9, 0, 0, 0), "far off the map"),
        (("door", "add", 2, 5, 3, 5), "wall to wall"),
        (("keepout", "add", 1, 1, 1, 5), "one line"),
        (("keepout", "add", 1, 1, 2, 2, 3), "an x and a y"),
        (("forget", 1), "no number 1"),
        (("undo",), "nothing to undo"),
        (("redo",), "nothing to redo"),
    ],
)
def test_a_bad_edit_says_why_and_changes_nothing(refusal, folder, words, cause):
    before = files_of(folder)
    assert cause in refusal("edit", folder, *words) and files_of(folder) == before


def test_doors_keep_their_ids_and_names_and_no_id_comes_back(do, remap, folder):
    do("rename", name_at(folder, ROOMS[0]), "kitchen")
    first = do("rename", f"{name_at(folder, ROOMS[2])}_door", "back door").doors_by_name()
    assert abs(first["kitchen_door"].position - DOORS[0]) < 0.1
    fewer, said = remap(without_the_last_room())
    assert {n: d.id for n, d in fewer.doors_by_name().items()}.items() < {
        n: d.id for n, d in first.items()
    }.items()
    assert "door name 'back door'" in said and "no longer found: 'back door'" in said
    again = remap(grown())[0].doors_by_name()
    assert (again["kitchen_door"].id, again["back door"].id) == (first["kitchen_door"].id, 4)


@pytest.mark.parametrize("name", ["bedroom_4", "room_9"])
def test_edits_whose_room_is_missing_wait_and_come_back(scene_elm, remap, folder, name):
    edit(folder, place_at(load_places(folder), ROOMS[2]), name=name, speed=20)
    paint(folder, 9.2 + 6j, 13.6 + 7.5j, BLUE)
    said = remap(without_the_last_room())[1]
    assert f"no place any more: '{name}'" in said and "applies again: paint" in said
    assert scene_elm("edit", folder, "list").out.count("waiting") == 4  # both parts are slow
    places, said = remap(grown())
    room = place_at(places, ROOMS[2])
    assert (room.name, room.speed, place_at(places, 11 + 7j).kind) == (name, 20, "corridor")
    assert "applies again" not in said


def test_two_named_rooms_that_become_one_lose_no_name(do, remap, folder):
    do("rename", name_at(folder, ROOMS[0]), "one")
    do("rename", name_at(folder, ROOMS[1]), "two")
    cells = flat_map().cells.copy()
    cells[48:148, 90:100] = 0
    assert "name 'two' at" in remap(flat_map()._replace(cells=cells))[1]
    assert {"one", "two"} < {place.name for place in remap(grown())[0].by_id.values()}
    remap(flat_map()._replace(cells=cells))
    do("forget", 1)
    assert not remap(grown())[0].named("two")


def test_a_removal_spares_a_room_that_has_joined_the_place(do, remap, folder):
    do("rename", name_at(folder, ROOMS[0]), "living")
    do("remove", name_at(folder, ROOMS[1]))
    cells = flat_map().cells.copy()
    cells[48:148, 90:100] = 0
    places, said = remap(flat_map()._replace(cells=cells))
    assert places.named("living") and "may hold another room" in said
    assert not place_at(remap(grown())[0], ROOMS[1])


def test_paint_on_a_place_of_a_corrected_class_lasts_on_a_newer_map(do, remap, folder):
    do("class", name_at(folder, ROOMS[0]), "corridor")
    paint(folder, 0.4 + 6.2j, 4.8 + 7.5j, GREEN)
    for places in (do("speed", name_at(folder, CORRIDOR), 90), remap(grown())[0]):
        assert [place_at(places, at).kind for at in (ROOMS[0], 2 + 7j)] == ["corridor", "room"]


@pytest.mark.parametrize("colour, count", [((255, 255, 255), 3), (BLUE, 4)])
def test_a_place_painted_whole_leaves_no_sliver_on_a_shifted_map(do, remap, folder, colour, count):
    do("split", 9.3, 6.6, 13.5, 6.6)
    do("remove", name_at(folder, ROOMS[2]))
    paint(folder, 9.2 + 6.5j, 13.6 + 7.5j, colour)
    do("speed", name_at(folder, CORRIDOR), 90)
    assert len(remap(grown(shift=0.1 + 0.1j))[0].by_id) == count


def test_a_name_that_another_place_had_lasts_on_a_newer_map(do, remap, folder):
    first, second = (name_at(folder, room) for room in ROOMS[:2])
    for old, new in ((first, "a"), (second, first), ("a", "b")):
        do("rename", old, new)
    places, said = remap(grown())
    assert [place_at(places, room).name for room in ROOMS[:2]] == ["b", first]
    assert "applies again" not in said


def test_a_merge_keeps_the_only_speed_and_a_zone_takes_no_name(scene_elm, do, folder):
    do("rename", name_at(folder, CORRIDOR), "Keepout_1")
    do("speed", name_at(folder, ROOMS[0]), 10)
    do("merge", "Keepout_1", name_at(folder, ROOMS[0]))
    assert do("goal", "Keepout_1", 2, 6).named("Keepout_1").speed == 10
    assert "lies in keepout_2" in scene_elm("edit", folder, "keepout", "add", 1, 5, 3, 7).err


def test_a_map_of_any_name_shares_the_folder_of_its_places(scene_elm, tmp_path):
    write_map(tmp_path / "home.yaml", flat_map())
    (tmp_path / "home.yaml").rename(tmp_path / os.fsdecode(b"k\xfcche.yaml"))
    shutil.copy(tmp_path / "home.pgm", tmp_path / os.fsdecode(b"k\xfcche.pgm"))
    scene_elm("map", tmp_path / os.fsdecode(b"k\xfcche.yaml"), "-o", tmp_path)
    scene_elm("map", tmp_path, "-o", tmp_path)
    assert len(load_places(tmp_path).by_id) == 4


def test_undo_brings_back_the_whole_folder_after_a_remade_map(do, remap, folder):
    states = [files_of(folder)]
    do("rename", name_at(folder, ROOMS[0]), "kitchen")
    states.append(files_of(folder))
    assert "by 0.0° and shifted" in remap(flat_map(0.1, Layout(0.1, 40j)))[1]
    states.append(files_of(folder))
    (folder / "places.yaml").write_text("broken: [")
    for verb, number in (("undo", 2), ("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2)):
        do(verb)
        assert files_of(folder) == states[number]


def test_a_change_for_an_older_revision_is_refused(do, folder):
    tab = PlacesFolder(folder)
    seen = tab.revision()
    do("rename", "room_2", "mine")
    with pytest.raises(Conflict):
        tab.change(lambda old: operations.remove(old, "room_3"), "", seen)
    assert len(load_places(folder).by_id) == 4


@pytest.mark.parametrize("moment", [(mapping, "segment"), (saving, "_rendered"), (History, "save")])
def test_a_file_that_is_saved_while_map_runs_is_not_lost(remap, folder, monkeypatch, moment):
    room, real, done = place_at(load_places(folder), ROOMS[0]), getattr(*moment), []

    def meanwhile(*given):
        if not done:
            done.append(edit(folder, room, name="typed meanwhile"))
        return real(*given)

    monkeypatch.setattr(*moment, meanwhile)
    if not remap(grown())[0].named("typed meanwhile"):  # in the last moment, it goes into history
        assert moment[0] is History and PlacesFolder(folder).go(-1)
        assert load_places(folder).named("typed meanwhile")


def test_an_older_image_takes_back_no_later_edit(scene_elm, do, flat, folder):
    older = (folder / "labels.png").read_bytes()
    edit(folder, place_at(load_places(folder), ROOMS[0]), **{"class": "corridor"})
    do("door", "add", 4.5, 0.4, 4.5, 2.2)
    (folder / "labels.png").write_bytes(older)
    paint(folder, 9.2 + 2.7j, 13.6 + 7.5j, BLUE)
    assert "Reload it" in scene_elm("map", flat, "-o", folder).err
    places = load_places(folder)
    assert [place_at(places, room).kind for room in ROOMS] == ["corridor", "room", "corridor"]
    assert len(places.passages) == 4


@pytest.mark.parametrize(
    "colour, point, kind", [(BLUE, 2.6 + 6.5j, "corridor"), (GREEN, 9 + 1.3j, "room")]
)
def test_a_soft_brush_erases_no_floor(folder, colour, point, kind):
    before, image = load_places(folder).ids > 0, Image.open(folder / "labels.png")
    x, y, brush = point.real / 0.05, image.height - point.imag / 0.05, Image.new("L", image.size)
    brush.paste(255, (round(x - 25), round(y - 18), round(x + 25), round(y + 18)))
    image.paste(tuple(colour.tolist()), mask=brush.filter(ImageFilter.GaussianBlur(4)))
    image.save(folder / "labels.png")
    places = load_places(folder)
    assert place_at(places, point).kind == kind and ((places.ids > 0) == before).all()


@pytest.mark.parametrize(
    "name, spoil, cause",
    [
        ("labels.png", lambda path: Image.open(path).convert("L").save(path), "no colour at all"),
        (
            "places.png",
            lambda p: Image.fromarray((np.array(Image.open(p)) >> 8).astype(np.uint8)).save(p),
            "16 bits",
        ),
        ("places.yaml", lambda path: path.write_text('frame: "\\UFFFFFFFF"'), "escape"),
        ("places.yaml", lambda path: path.write_text('frame: "\\U00110000"'), "escape"),
    ],
)
def test_a_spoiled_file_is_named_and_undo_mends_it(refusal, do, flat, folder, name, spoil, cause):
    spoil(folder / name)
    error = refusal("map", flat, "-o", folder)
    assert name in error and cause in error and len(do("undo").by_id) == 4


@pytest.mark.parametrize(
    "name", ["会議\u3000室", "اتاق\u200cخواب", "👩\u200d🍳", "Lab # B", 'a "b" \\ c']
)
def test_names_and_classes_in_any_script(do, folder, name):
    do("rename", "room_2", name)
    place = do("class", name, name).named(name)
    assert place.kind == " ".join(name.lower().split())
    assert name in [
        each["name"] for each in yaml.safe_load((folder / "places.yaml").read_bytes())["places"]
    ]


def test_a_comment_after_a_plain_name_is_said(scene_elm, flat, folder):
    text = (folder / "places.yaml").read_text()
    (folder / "places.yaml").write_text(text.replace('"room_3"', "Lab # east wing"))
    assert "read as 'Lab'" in scene_elm("map", flat, "-o", folder).err


def test_a_place_of_the_users_class_can_be_painted_away(do, folder):
    do("class", name_at(folder, ROOMS[2]), "lift")
    paint(folder, 9.2 + 2.3j, 13.6 + 7.5j, 255)
    assert len(load_places(folder).by_id) == 3


def test_doors_typed_into_the_file_last(remap, folder):
    content = yaml.safe_load((folder / "places.yaml").read_text())
    del content["doors"][2]
    content["doors"][0] |= {"name": "front", "jambs": [[1.6, 2.3], [2.3, 2.3]]}
    (folder / "places.yaml").write_text(yaml.safe_dump(content))
    doors = remap(grown())[0].doors_by_name()
    assert len(doors) == 2 and doors["front"].width == pytest.approx(0.7)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_folder_is_edited_and_undone_whole(scene_elm, flat, tmp_path, version):
    folder = shutil.copytree(STORED / f"places_v{version}", tmp_path / "stored")
    before = files_of(folder)
    scene_elm("edit", folder, "speed", "küche", 10)
    write_map(flat, grown())
    scene_elm("map", flat, "-o", folder)
    places = load_places(folder)
    assert (len(places.by_id), len(places.passages), places.named("Küche").speed) == (5, 4, 10)
    assert place_at(places, ROOMS[1]).kind == "lift" and len(places.keepouts) == (version > 1)
    assert [spot.name for spot in places.spots] == ["charger"] * (version > 2)
    for _ in range(2):
        scene_elm("edit", folder, "undo")
    assert before.items() <= files_of(folder).items()  # it has gained a report


def killed_at(count, work):
    """Do the work in a child that is killed before it replaces its file of that number."""
    if not (child := os.fork()):
        replace, left = Path.replace, iter(range(count, -1, -1))

        def replace_or_die(path, target):
            if not next(left, 0):
                os.kill(os.getpid(), signal.SIGKILL)
            return replace(path, target)

        Path.replace = replace_or_die
        with suppress(BaseException):
            work()
        os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", range(3))
def test_no_edit_is_lost_in_any_order_of_edits_maps_undos_and_kills(folder, flat, seed):
    rng, halves = random.Random(seed), [complex(room.real, y) for room in ROOMS for y in (3.5, 7)]
    steps = [{}]  # after each step: what the user has set, by its subject

    def one_edit(expected, number):
        room = rng.randrange(3)
        name, point, verb = name_at(folder, halves[2 * room]), halves[2 * room], rng.randrange(5)
        if verb == 0:
            return lambda f: operations.rename(f, name, f"n{number}"), {
                (room, "name"): f"n{number}"
            }
        if verb == 1:
            return lambda f: operations.set_speed(f, name, number), {(room, "speed"): number}
        if verb == 2:
            zones = expected.get("zones", 0) + 1
            return lambda f: operations.add_keepout(f, [point, point + 1 + 1j]), {"zones": zones}
        if expected.get((room, "cut")):
            other = name_at(folder, halves[2 * room + 1])
            return lambda f: operations.merge(f, name, other), {(room, "cut"): False}
        line = point - 1 + 2.7j, point + 1 + 2.7j
        return lambda f: operations.split(f, *line), {(room, "cut"): True}

    for number in range(1, 16):
        action = rng.choice(["edit", "edit", "kill", "map", "undo"])
        if action == "undo" and len(steps) > 1:
            killed_at(rng.randrange(6), lambda: PlacesFolder(folder).go(-1))
            steps.pop()
        elif action == "map":
            write_map(flat, grown(number, complex(rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1))))
            mapping.map_places(flat, folder)
            steps.append(steps[-1])
        else:
            how, sets = one_edit(steps[-1], number)
            before = PlacesFolder(folder).revision()
            killed_at(
                rng.randrange(6) if action == "kill" else 99,
                lambda how=how: PlacesFolder(folder).change(how, ""),
            )
            assert PlacesFolder(folder).revision() != before
            steps.append(steps[-1] | sets)
        now = read_folder(folder)
        found = {"zones": len(now.places.keepouts)}
        for room in range(3):
            lower, upper = (place_at(now.places, halves[2 * room + n]) for n in (0, 1))
            found |= {
                (room, "name"): lower.name,
                (room, "speed"): lower.speed,
                (room, "cut"): lower != upper,
            }
        assert steps[-1].items() <= found.items() and not operations.waiting(now), (number, action)


def test_a_missing_folder_is_one_line(tmp_path):
    with pytest.raises(InputError, match="has no places.yaml"):
        PlacesFolder(tmp_path / "none")


def test_a_merge_keeps_what_was_set_on_the_first_and_the_seconds_name(do, remap, folder):
    first, second = name_at(folder, ROOMS[0]), name_at(folder, ROOMS[1])
    do("speed", first, 10)
    do("goal", first, 1, 6)
    do("class", second, "lounge")
    do("rename", second, "kitchen")
    for places in (do("merge", first, "kitchen"), remap(grown())[0]):
        place = place_at(places, ROOMS[0])
        assert (place.name, place.kind, place.speed) == ("kitchen", "lounge", 10)
        assert place.pose[:2] == (1, 6)


def retyped(folder, change):
    content = yaml.safe_load((folder / "places.yaml").read_text())
    change(content)
    (folder / "places.yaml").write_text(yaml.safe_dump(content))


def test_a_door_that_is_moved_in_the_file_outlasts_other_edits(do, folder):
    def move(content):
        door = min(content["doors"], key=lambda each: each["jambs"][0][0])
        door |= {"name": "front", "jambs": [[3.5, 0.4], [3.5, 2.2]]}

    retyped(folder, move)
    places = do("remove", name_at(folder, ROOMS[2]))
    assert abs(places.doors_by_name()["front"].position - (3.5 + 1.3j)) < 0.01


def test_a_mistyped_pose_is_no_goal_of_another_room(remap, folder):
    name = name_at(folder, ROOMS[0])

    def mistype(content):
        next(each for each in content["places"] if each["name"] == name)["pose"] = [6, 6, 0]

    retyped(folder, mistype)
    assert not any(place.own_pose for place in remap(grown())[0].by_id.values())


def test_a_door_is_not_moved_onto_another(refusal, folder):
    (name, _), (_, other), _ = load_places(folder).doors_by_name().items()
    jambs = [each for jamb in other.jambs for each in (jamb.real, jamb.imag)]
    assert "another door" in refusal("edit", folder, "door", "move", name, *jambs)


def test_a_class_that_looks_misspelt_draws_a_warning(scene_elm, folder):
    assert "or is it 'corridor'?" in scene_elm("edit", folder, "class", "room_2", "coridor").err


def test_an_edit_takes_nothing_else_with_it(scene_elm, refusal, folder):
    scene_elm("edit", folder, "spot", "add", "sofa", 7, 6, 90)
    scene_elm("edit", folder, "spot", "add", "sofa", 7, 7)
    assert dict(load_places(folder).spots)["sofa"] == (7, 7, 1.571)
    assert "first move or remove those: 'sofa'" in refusal("edit", folder, "remove", "room_3")
    scene_elm("edit", folder, "door", "add", 4, 0.4, 4, 2.2)
    before, rng = load_places(folder), np.random.default_rng(0)
    for name in [*before.doors_by_name()] * 4:
        x = rng.choice([1, 3, 5, 9, 12]) + rng.uniform(0, 0.5)
        with suppress(InputError):
            after = operations.move_door(read_folder(folder), name, x + 0.4j, x + 2.2j).places
            assert after.by_id.keys() >= before.by_id.keys() and len(after.doors) == 4
            assert [place_at(after, room).id for room in ROOMS] == [2, 3, 4]


def test_an_automatic_name_follows_the_class_and_the_former_one_finds_it(scene_elm, folder):
    scene_elm("edit", folder, "class", "room_2", "corridor")
    assert load_places(folder).named("room_2").name == "corridor_2"
    scene_elm("edit", folder, "speed", "room_2", 20)
    scene_elm("edit", folder, "rename", "room_2", "gallery")
    places = load_places(folder)
    assert places.named("gallery").speed == 20 and not places.named("corridor_2")


def test_an_automatic_name_never_becomes_one_that_is_taken(do, remap, folder):
    corridor, room = name_at(folder, CORRIDOR), name_at(folder, ROOMS[0])
    do("rename", room, taken := corridor.replace("corridor", "room"))
    for places in (do("class", corridor, "room"), remap(grown())[0]):
        assert [place_at(places, at).name for at in (CORRIDOR, ROOMS[0])] == [corridor, taken]


def test_a_spot_wins_over_a_name_that_a_place_might_have_had(do, folder):
    name = name_at(folder, ROOMS[0]).replace("room", "corridor")
    do("spot", "add", name, 6.5, 5)
    assert do("rename", name, "charger").marks == ["charger"]


def test_a_slow_place_stays_slow_in_its_walls_and_in_a_part_that_paint_cuts_off(do, folder):
    do("speed", name_at(folder, ROOMS[0]), 10)
    assert percent_at(folder, 0.3 + 5j) == 10
    paint(folder, 0.4 + 6j, 4.8 + 6.3j, (255, 0, 0))
    parts = [place_at(load_places(folder), at) for at in (2 + 4j, 2 + 7j)]
    assert parts[0].id != parts[1].id and [each.speed for each in parts] == [10, 10]


def test_removing_a_slow_place_says_that_its_floor_gets_faster(do, scene_elm, folder):
    do("speed", name := name_at(folder, ROOMS[0]), 5)
    assert "from 5% to 25%" in scene_elm("edit", folder, "remove", name).err


def test_no_speed_means_none_though_another_waits_there(do, folder):
    places, name = do("speed", name_at(folder, ROOMS[0]), 20), name_at(folder, ROOMS[0])
    old = read_folder(folder)
    rival = Edit(Verb.SPEED, (ROOMS[0],), 80.0, "20.0 is set there")
    old = old._replace(edits=old.edits._replace(items=(*old.edits.items, rival)))
    assert places.named(name).speed == 20
    assert operations.set_speed(old, name, None).places.named(name).speed is None


def test_an_old_copy_of_the_file_takes_no_newer_door_by_its_id(do, folder):
    typed = (folder / "places.yaml").read_text()
    newest = do("door", "add", 9, 0.4, 9, 2.2).last_door_id
    door = f"doors:\n- {{id: {newest}, name: mine, places: [1, 2], jambs: [[4, 0.4], [4, 2.2]]}}\n"
    (folder / "places.yaml").write_text(typed.replace("doors:\n", door))
    with pytest.raises(InputError, match=f"give yours {newest + 1}"):
        load_places(folder)
