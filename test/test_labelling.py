"""Editing a bag's labels, and the labelling page in a real browser."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from floors import localised
from scenes import box_scan, rows_of, write_topics
from test_editor import browser, serving  # noqa: F401

from lidar_scene_elm import InputError, Scan, load_model, open_recording
from lidar_scene_elm.recordings.label_file import LabelFile
from lidar_scene_elm.recordings.labelling import LabelEditor
from lidar_scene_elm.recordings.writer import write_bag

TYPED = [
    b"",
    b"start,end,label\n",
    b"# Tuesday\n0,10,room # the kitchen\n10,20,corridor",
    b'\xef\xbb\xbfClass;Start;End;Note\r\nroom;0;9,5;"two\r\nlines"\r\nlift;12;0:20;ours\r\n',
    b"My drive\n0\t10\troom\tfirst\n15\t30\tunknown\tnot sure\n",
]


def labels_in(bag):
    with open_recording(bag) as recording:
        return [label for _, event, label in recording.entries if isinstance(event, Scan)]


@pytest.fixture
def still(tmp_path):
    return write_topics(tmp_path / "bag", [("/scan", 1 + n, box_scan()) for n in range(31)])


@pytest.mark.parametrize("typed", TYPED)
def test_edits_give_their_labels_keep_every_typed_line_and_can_be_undone(still, typed):
    (file := still / "labels.csv").write_bytes(typed)
    editor, rng, times = LabelEditor(still, 30), np.random.default_rng(0), np.arange(0.25, 30, 0.5)
    expected = np.array([*map(LabelFile(file, 30, may_be_empty=True).label_at, times)], object)
    for _ in range(25):
        start, end = sorted(rng.choice(61, 2, replace=False) / 2)
        name = str(rng.choice(["room", "unknown", '=a; "b", c', "küche"]))
        editor.label([(start, end, name)], name, editor.revision())
        expected[(times > start) & (times < end)] = name
        assert [*map(LabelFile(file, 30).label_at, times)] == expected.tolist()
        assert all(line in file.read_bytes() for line in typed.splitlines())
    for _ in range(25):
        editor.go(-1, editor.revision())
    assert file.read_bytes() == typed and editor.steps()[0] is None


def test_a_stretch_may_end_with_a_bag_whose_last_row_runs_past_it(still):
    (still / "labels.csv").write_text("0,31,room\n")
    editor = LabelEditor(still, 30)
    editor.label([(19.5, 30.01, "corridor")], "", editor.revision())
    assert labels_in(still) == ["room"] * 20 + ["corridor"] * 11


def test_rows_in_minutes_and_seconds_take_an_edit(still):
    (still / "labels.csv").write_text("0:50,1:08.04,room\n1:08.04,1:20,corridor\n")
    editor = LabelEditor(still, 80)
    editor.label([(50, 55, "lift")], "", editor.revision())
    label_at = LabelFile(still / "labels.csv", 80).label_at
    assert [*map(label_at, (52, 68, 69))] == ["lift", "room", "corridor"]


def test_a_stale_edit_and_a_class_that_would_not_read_back_change_nothing(still):
    editor = LabelEditor(still, 30)
    seen, file = editor.revision(), still / "labels.csv"
    file.write_text("0,5,room\n")
    with pytest.raises(InputError, match="changed elsewhere"):
        editor.label([(1, 2, "corridor")], "", seen)
    with pytest.raises(InputError, match="cannot hold"):
        editor.label([(1, 2, "a #b")], "", editor.revision())
    assert file.read_text() == "0,5,room\n"


def test_one_file_among_others_and_a_read_only_bag_get_labels_too(still, tmp_path, monkeypatch):
    file = next(still.glob("*.mcap"))
    (other := still / "other.mcap").write_bytes(file.read_bytes())
    editor = LabelEditor(file, 30)
    editor.label([(0, 31, "room")], "", editor.revision())
    assert set(labels_in(file)) == {"room"} and set(labels_in(other)) == {"unknown"}

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(os, "access", lambda *_: False)  # since root may write anywhere
    before, editor = {each: each.read_bytes() for each in still.iterdir()}, LabelEditor(file, 30)
    editor.label([(9.5, 31, "lift")], "", editor.revision())
    assert labels_in(file) == ["room"] * 10 + ["lift"] * 21
    assert before == {each: each.read_bytes() for each in still.iterdir()}


@pytest.fixture
def drive(tmp_path):
    """From a room through a door at scan 54, along a corridor, and through a door at scan 184."""
    write_bag(tmp_path / "it's a drive", localised())
    return tmp_path / "it's a drive"


@pytest.fixture
def open_page(browser, drive):  # noqa: F811
    class Page:
        def __init__(self, url, **options):
            self.page = browser.tab(url, **options)
            browser.expect(self.page.locator("#now")).to_contain_text("s:", timeout=30_000)
            browser.expect(self.page.locator("#reading")).to_be_hidden(timeout=30_000)

        def on_the_path(self, scan):
            script = "async n => { const m = await import('./labelling.js');"
            script += "return m.path.toScreen(m.state.drive.points[n]) }"
            box, (x, y) = self.page.locator("#map").bounding_box(), self.page.evaluate(script, scan)
            return box["x"] + x, box["y"] + y

        def on_the_timeline(self, scan, down=0.6):
            box = self.page.locator("#timeline").bounding_box()
            return box["width"] * scan / 237, box["y"] + down * box["height"]

        def drag(self, *points):
            mouse = self.page.mouse
            mouse.move(*points[0]), mouse.down(), [mouse.move(*p) for p in points[1:]], mouse.up()

        def shows(self, selector, text, timeout=10_000):
            browser.expect(self.page.locator(selector)).to_contain_text(text, timeout=timeout)

        def labels(self):
            self.shows("#saved", "All saved")
            return np.array(labels_in(drive))

    with ExitStack() as stack:
        yield lambda **options: Page(stack.enter_context(serving("label", drive)).url, **options)


@pytest.mark.slow
def test_by_mouse_from_no_labels_to_a_model(open_page, drive, scene_elm):
    one = open_page()
    page = one.page
    page.mouse.click(*one.on_the_path(120))
    one.shows("#now", "12.0 s: the model says corridor")
    assert not (drive / "labels.csv").exists()  # suggestions are no labels

    page.mouse.click(*one.on_the_path(54))
    page.click("#confirm")
    assert np.flatnonzero(one.labels() == "doorway")[[0, -1]] == pytest.approx([47, 61], abs=1)
    one.drag(*map(one.on_the_path, (5, 40, 70, 100)))
    page.fill("#new-class", " <b>Work  Shop ")
    page.press("#new-class", "Enter")
    assert one.labels()[[2, 10, 54, 90, 110]].tolist() == (
        ["unknown", "<b>work shop", "doorway", "<b>work shop", "unknown"]
    )
    one.drag(one.on_the_timeline(62), one.on_the_timeline(110))
    page.keyboard.press("c")
    one.drag(one.on_the_timeline(100), one.on_the_timeline(236))
    page.keyboard.press("a")
    labels = one.labels()
    assert labels[[90, 150, 184, 230]].tolist() == ["corridor", "corridor", "doorway", "room"]
    page.mouse.click(*one.on_the_path(184))
    page.click("#deny")
    assert "doorway" not in one.labels()[100:]
    page.keyboard.press("Control+z")
    assert (one.labels() == labels).all() and not page.locator("b").count()

    page.click("#train")
    one.shows("#training", "Training")
    page.click("#play")  # nothing waits for the training
    one.shows("#now", "23.7 s", timeout=30_000)
    one.shows("#summary", "Where you labelled", timeout=180_000)
    command = page.text_content("#command")
    path = subprocess.check_output(["sh", "-c", f'ros2() {{ echo "$5"; }}; {command}'], text=True)
    assert "<b>work shop" in load_model(path := path.strip()).classes
    after = page.evaluate("import('./labelling.js').then(m => m.state.drive.after)")
    assert after == [row["label"] for row in rows_of(scene_elm("classify", drive, "--model", path))]


@pytest.mark.slow
def test_a_second_press_of_doorway_adds_no_door_beyond_the_selection(open_page):
    one = open_page()
    one.drag(one.on_the_timeline(100), one.on_the_timeline(110))
    one.page.keyboard.type("dd")
    assert np.flatnonzero(one.labels() == "doorway")[[0, -1]] == pytest.approx([100, 110], abs=1)


@pytest.mark.slow
def test_by_touch_on_a_phone_with_recorded_labels(open_page, drive):
    entries = [e._replace(label="room") if isinstance(e[1], Scan) else e for e in localised()]
    shutil.rmtree(drive)
    write_bag(drive, entries)
    one = open_page(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    session = one.page.context.new_cdp_session(one.page)

    def touch(*moments):
        for kind, points in zip(("Start", "Move", "End"), (*moments, []), strict=True):
            fingers = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(points)]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )

    one.shows("#now", "0.0 s: room")
    touch([one.on_the_timeline(10, 0.1)], [one.on_the_timeline(120, 0.1)])  # the ruler scrubs
    one.shows("#now", "12.0 s")
    one.page.tap("#add-door")
    one.shows("#hint", "Saved “door at 12.0 s”")
    touch([one.on_the_path(80)], [one.on_the_path(160)])
    one.page.get_by_role("button", name="corridor").tap()
    one.shows("#hint", "Saved “corridor")
    labels = one.labels()
    assert labels[[0, 90, 120, 150, 237]].tolist() == [
        "room",
        "corridor",
        "doorway",
        "corridor",
        "room",
    ]
    assert 13 <= np.count_nonzero(labels == "doorway") <= 15  # 0.7 m
    _, y = one.on_the_timeline(0)
    touch([(170, y), (220, y)], [(145, y), (245, y)])
    one.page.touchscreen.tap(2, y)
    assert (
        5 < float(one.page.evaluate("import('./labelling.js').then(m => m.state.cursor)")) / 10 < 7
    )
