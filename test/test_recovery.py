"""A folder that is damaged, or has old copies of its files, loses no edit without a word."""

import errno
import os
import shutil

import pytest
from floors import ROOMS, edit, place_at
from scenes import Page

from lidar_scene_elm import load_places
from lidar_scene_elm.jobs.saving import PlacesFolder
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.places.editing.operations import add_keepout, rename
from lidar_scene_elm.places.navigation.floors import Floors
from lidar_scene_elm.places.storage.history import History


def is_kept_out(folder, point):
    mask = read_map(folder / "keepout_mask.yaml")
    return bool(mask.layout.sample(mask.walls, point))


def name_at(folder, point):
    return place_at(load_places(folder), point).name


@pytest.mark.parametrize("damage", ["missing", "edits.json", "record.npz"])
def test_a_zone_survives_a_missing_or_an_old_file(scene_elm, folder, tmp_path, damage):
    old = shutil.copytree(folder, tmp_path / "old")
    scene_elm("edit", folder, "keepout", "add", 1, 3, 2, 4)
    (folder / "edits.json").unlink() if damage == "missing" else shutil.copy(old / damage, folder)
    assert "the history's is used" in scene_elm("edit", folder, "rename", "room_2", "kitchen").err
    assert is_kept_out(folder, 1.5 + 3.5j) and not scene_elm("edit", folder, "list").err


@pytest.mark.parametrize("names", [["edits.json"], ["record.npz"], ["edits.json", "record.npz"]])
@pytest.mark.parametrize("is_missing", [False, True])
@pytest.mark.parametrize("then", ["undo", "redo", "list"])
def test_the_history_never_takes_a_loss_for_an_edit(
    scene_elm, refusal, folder, tmp_path, names, is_missing, then
):
    old = shutil.copytree(folder, tmp_path / "old")
    PlacesFolder(folder).change(lambda was: add_keepout(was, [1 + 3j, 2 + 4j]), "zone")
    for name in names:
        (folder / name).unlink() if is_missing else shutil.copy(old / name, folder)
    if then == "undo":
        PlacesFolder(folder).change(lambda was: rename(was, "room_2", "a"), "rename")
        PlacesFolder(folder).go(-1)
    elif then == "redo":
        assert "nothing to redo" in refusal("edit", folder, "redo")
    else:
        scene_elm("edit", folder, "list")
    assert len(load_places(folder).keepouts) == 1


@pytest.mark.parametrize("more", [[], ["record.npz"]])
def test_without_a_history_it_refuses_and_names_the_file(scene_elm, refusal, folder, more):
    scene_elm("edit", folder, "keepout", "add", 1, 3, 2, 4)
    for name in ("edits.json", "history.db", *more):
        (folder / name).unlink()
    assert "edits.json is missing" in refusal("edit", folder, "rename", "room_2", "kitchen")
    assert is_kept_out(folder, 1.5 + 3.5j)


def test_an_old_copy_of_the_listing_applies_only_what_its_writer_changed(
    scene_elm, folder, tmp_path
):
    old, rooms = shutil.copytree(folder, tmp_path / "old"), [name_at(folder, p) for p in ROOMS]
    scene_elm("edit", folder, "rename", rooms[0], "kitchen")
    scene_elm("edit", folder, "speed", rooms[1], 15)
    scene_elm("edit", folder, "split", 9.3, 5.5, 13.5, 5.5)
    edit(old, place_at(load_places(old), ROOMS[1]), name="study")
    shutil.copy(old / "places.yaml", folder)
    assert "its own changes apply" in scene_elm("edit", folder, "class", "kitchen", "lift").err
    places = load_places(folder)
    assert [name_at(folder, point) for point in ROOMS[:2]] == ["kitchen", "study"]
    assert places.named("study").speed == 15 and len(places.by_id) == 5


def test_a_corrupt_history_costs_only_the_undo(scene_elm, refusal, folder):
    scene_elm("edit", folder, "rename", "room_2", "kitchen")
    (folder / "history.db").write_bytes(b"not a database" * 100)
    assert "kitchen" in scene_elm("edit", folder, "list").out
    assert "history.db" in refusal("edit", folder, "undo")
    assert "cannot be undone" in scene_elm("edit", folder, "rename", "kitchen", "galley").err
    scene_elm("edit", folder, "undo")
    assert load_places(folder).named("kitchen")


def disk_fails(monkeypatch, number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fail)


def test_an_unfinished_step_is_read_where_it_cannot_be_finished(scene_elm, folder, monkeypatch):
    before = (folder / "places.yaml").read_bytes()
    with monkeypatch.context() as killed:
        killed.setattr(History, "_finish", lambda _: None)
        scene_elm("edit", folder, "split", 9.3, 5.5, 13.5, 5.5)
    (folder / "places.yaml").write_bytes(before)  # the kill came before this file's turn
    disk_fails(monkeypatch, errno.EROFS)
    assert len(load_places(folder).by_id) == 5 and (folder / "places.yaml").read_bytes() == before


def test_an_undo_that_fails_does_not_happen_later(scene_elm, refusal, folder, monkeypatch):
    scene_elm("edit", folder, "rename", "room_2", "kitchen")
    with monkeypatch.context() as full:
        disk_fails(full, errno.ENOSPC)
        assert "No space" in refusal("edit", folder, "undo")
    assert load_places(folder).named("kitchen")
    assert "Undid: rename room_2 kitchen" in scene_elm("edit", folder, "undo").out


def test_the_drafts_of_a_killed_run_go_at_the_next_reading(folder):
    (draft := folder / f".{'a' * 32}.part").mkdir()
    os.utime(draft, (0, 0))
    load_places(folder)
    assert not draft.exists()


def test_the_report_is_never_out_of_date_and_holds_names_as_text(scene_elm, folder):
    PlacesFolder(folder).change(lambda old: rename(old, "room_2", "台所"), "rename")
    assert "room_2" not in Page(folder / "report.html").text
    scene_elm("edit", folder, "list")
    assert '">台所</span>' in (folder / "report.html").read_text(encoding="utf-8")


def test_a_broken_floor_stays_reported_and_hides_no_edit_of_another(scene_elm, folder, tmp_path):
    first, second = (shutil.copytree(folder, tmp_path / "house" / name) for name in "ab")
    floors = Floors(str(first.parent))
    (first / "places.yaml").write_text("{")
    scene_elm("edit", second, "keepout", "add", 1, 3, 2, 4)
    assert floors.refresh() and next(floors.choices(None, "b")).places.keepouts
    scene_elm("edit", second, "rename", "room_2", "kitchen")
    assert floors.refresh() and str(first) in floors.problem


@pytest.mark.parametrize("words", [("edit", "~nobody_here", "list"), ("classify", "~nobody_here")])
def test_a_forgotten_slash_after_the_tilde_is_a_path_like_any_other(refusal, words):
    assert "~nobody_here" in refusal(*words)
