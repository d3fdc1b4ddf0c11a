"""The editor's server, and its page in a real browser."""

import http.client
import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from floors import CORRIDOR, DOORS, ROOMS, percent_at, place_at
from scenes import Page

from lidar_scene_elm import load_places
from lidar_scene_elm.demo.process import running
from lidar_scene_elm.maps.nav2_file import read_map

pytestmark = pytest.mark.slow
NASTY = '<img src=x onerror="document.title=1">'


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "lidar_scene_elm", *arguments, "--no-browser"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.url = next(w for w in process.stdout.readline().split() if w.startswith("http"))
        yield process
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 0


@pytest.fixture
def server(folder, request):
    arguments = [request.getfixturevalue("house") if "house" in request.fixturenames else folder]
    if "home" in request.fixturenames:
        arguments += ["--namespace", request.getfixturevalue("home").get_namespace()]
    with serving("edit", *arguments) as process:
        yield process


def ask(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(server.url.split("/")[2], timeout=30)
    path = path[1:] if path.startswith("//") else f"/{server.url.split('/')[3]}{path}"
    connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_it_answers_only_its_own_page_and_serves_only_its_own_files(server, folder):
    seen = json.loads(ask(server, "GET", "/places")[1])["revision"]
    edit = json.dumps({"seen": seen, "verb": "remove", "values": ["room_2"]})
    assert server.url.startswith("http://127.0.0.1:")
    for header in ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}):
        assert ask(server, "GET", "/places", **header)[0] == 403
        assert ask(server, "POST", "/edit", edit, **header)[0] == 403
    for path in ("//", "//places", "//edit", f"//{'0' * 32}/places", "//editor.js"):  # no token
        assert ask(server, "GET", path)[0] == ask(server, "POST", path, edit)[0] == 403
    assert ask(server, "POST", "/edit", edit, **{"Content-Type": "text/plain"})[0] == 415
    assert ask(server, "POST", "/edit", " " * 40_000 + edit)[0] == 413
    for path in ("/../server.py", "/%2e%2e/server.py", "/places.yaml", "/page/index.html"):
        assert ask(server, "GET", path)[0] == 404
    for values in ([], [1], [[0, "x"], [1, 1]], [[1e999, 0], [1, 1]], None):
        bad = json.dumps({"seen": seen, "verb": "split", "values": values})
        assert ask(server, "POST", "/edit", bad)[0] == 400
    assert ask(server, "POST", "/edit", "[")[0] == 400 and len(load_places(folder).by_id) == 4
    assert ask(server, "GET", "/", Host="localhost:9000")[0] == 200  # through a tunnel
    assert [ask(server, "POST", "/edit", edit)[0] for _ in range(2)] == [200, 409]


@pytest.fixture
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    playwright, errors = pytest.importorskip("playwright.sync_api"), []

    def tab(url, **options):
        options = {"viewport": {"width": 1200, "height": 800}} | options
        page = chromium.new_context(**options).new_page()
        page.on("pageerror", errors.append)
        page.goto(url)
        return page

    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path)
        yield SimpleNamespace(tab=tab, expect=playwright.expect)
        chromium.close()
    assert not errors


@pytest.fixture
def tab(server, browser):
    class Tab:
        def __init__(self, **options):
            self.page = browser.tab(server.url, **options)
            self.saved()

        def saved(self):
            browser.expect(self.page.locator("#saved")).to_have_text("All saved", timeout=30_000)

        def shows(self, selector, text):
            browser.expect(self.page.locator(selector)).to_contain_text(text)

        def at(self, point, y=300):
            """On the screen, by what the page says lies under the pointer."""
            spots = []
            for x in (10, 380):
                self.page.mouse.move(x, y)
                words = self.page.text_content("#position").replace(",", "").split()
                spots.append(complex(float(words[1]), float(words[3])))
            offset = (point - spots[0]) * 370 / (spots[1] - spots[0]).real
            return 10 + offset.real, y - offset.imag

        def press(self, name):
            self.page.get_by_role("button", name=name, exact=True).click()
            self.saved()

        def click(self, point):
            self.page.mouse.click(*self.at(point))
            self.saved()

        def drag(self, start, end):
            start, end, mouse = self.at(start), self.at(end), self.page.mouse
            mouse.move(*start), mouse.down(), mouse.move(*end, steps=3), mouse.up()
            self.saved()

        def type(self, field, text, refusal=""):
            self.page.fill(field, text)
            self.shows("#saved", "Not saved yet")
            self.page.press(field, "Enter")
            self.shows(f"{field} + small", refusal) if refusal else self.saved()

    return Tab


def test_rename_merge_split_keep_out_undo_and_reload(tab, server, folder):
    one = tab()
    one.click(ROOMS[0])
    one.type("#name", NASTY)
    one.type("#speed", "15")
    one.press("corridor")
    one.click(DOORS[0])
    one.type("#name", "front door")
    one.press("Merge")
    one.click(CORRIDOR)
    one.click(ROOMS[2])
    one.press("Split")
    one.drag(5.5 + 6j, 8.5 + 6j)
    for corner in (6 + 3j, 1 + 3j):
        one.press("Keep out")
        one.drag(corner, corner + 1 + 1j)
    one.click(7 + 7j)
    one.press("Set goal")
    one.drag(6 + 7j, 6 + 8j)
    for keys in ("Control+z", "Control+z", "Control+Shift+z"):
        one.page.keyboard.press(keys)
    one.press("Undo")
    one.page.reload()
    one.saved()
    one.click(ROOMS[0])
    assert one.page.input_value("#name") == NASTY and not one.page.locator("img").count()

    places = load_places(folder)
    assert place_at(places, ROOMS[0])[1:3] == (NASTY, "corridor")
    assert abs(places.doors_by_name()["front door"].position - DOORS[0]) < 0.1
    assert place_at(places, CORRIDOR) == place_at(places, ROOMS[2])
    assert place_at(places, 7 + 4j) != place_at(places, 7 + 7j)
    assert percent_at(folder, ROOMS[0]) == 15
    forbidden = read_map(folder / "keepout_mask.yaml")
    assert forbidden.layout.sample(forbidden.walls, np.array([6.5, 1.5]) + 3.5j).tolist() == [1, 0]
    one.press("Redo")
    one.press("Redo")
    assert place_at(load_places(folder), 7 + 7j).pose == pytest.approx((6, 7, np.pi / 2), abs=0.03)
    server.send_signal(signal.SIGINT)
    one.shows("#saved", "Cannot save")
    server.wait(30)
    assert NASTY in Page(folder / "report.html").text


@pytest.mark.parametrize("has_polled", [True, False])
def test_two_tabs_never_overwrite_each_other_silently(tab, folder, has_polled):
    one, other = tab(), tab()
    for each in (one, other):
        each.click(ROOMS[0])
    if not has_polled:
        other.page.route("**/places?*seen=*", lambda route: route.fulfill(status=204))
    other.page.fill("#name", "second")
    one.type("#name", "first")
    other.page.wait_for_timeout(1500)
    other.page.press("#name", "Enter")
    other.shows("#name + small", "changed elsewhere to “first”; press Enter to make it “second”")
    assert place_at(load_places(folder), ROOMS[0]).name == "first"
    other.page.press("#name", "Enter")
    other.saved()
    assert place_at(load_places(folder), ROOMS[0]).name == "second"


def test_undo_says_what_it_takes_back_and_asks_about_another_tabs_edit(tab, folder):
    one, other, questions = tab(), tab(), []
    for each, point, name in ((one, ROOMS[0], "mine"), (other, ROOMS[1], "theirs")):
        each.page.wait_for_timeout(1200)
        each.click(point)
        each.type("#name", name)
    one.page.wait_for_timeout(1500)
    assert "theirs" in one.page.get_attribute("#undo", "title")
    for answer in ("dismiss", "accept"):
        one.page.once("dialog", lambda d, a=answer: (questions.append(d.message), getattr(d, a)()))
        one.press("Undo")
        assert bool(load_places(folder).named("theirs")) == (answer == "dismiss")
    russian = {"key": "я", "code": "KeyZ", "ctrlKey": True}
    one.page.evaluate("keys => dispatchEvent(new KeyboardEvent('keydown', keys))", russian)
    one.shows("#notice", "Undid: rename room_2 mine")
    assert (
        len(questions) == 2 and "theirs" in questions[0] and not load_places(folder).named("mine")
    )


def test_the_panel_acts_on_what_was_just_drawn(tab, folder):
    one = tab()
    one.click(ROOMS[0])
    one.press("Set goal")
    one.click(2 + 4j)
    one.press("Keep out")
    one.drag(1 + 3j, 3 + 5j)
    one.shows("#notice", "the goal of 'room_2' lies in keepout_1")
    one.type("#name", "rug")
    one.shows("#title", "Keep-out zone")
    assert [zone.name for zone in load_places(folder).keepouts] == ["rug"]
    one.press("Remove")
    one.click(CORRIDOR)
    one.press("Add door")
    one.drag(9 + 0.4j, 9 + 2.2j)
    one.type("#name", "fire door")
    one.press("Add spot")
    one.click(7 + 6j)
    one.type("#name", "sofa")
    one.press("Move")
    one.drag(8 + 6j, 8 + 7j)
    places = load_places(folder)
    assert len(places.by_id) == 5 and not places.keepouts and "fire door" in places.doors_by_name()
    assert dict(places.spots)["sofa"] == pytest.approx((8, 6, np.pi / 2), abs=0.05)


def test_refused_text_stays_with_its_reason_and_find_takes_a_part(tab, scene_elm, folder):
    scene_elm("edit", folder, "keepout", "add", 1, 3, 2, 4)
    one = tab()
    one.click(ROOMS[1])
    for field, text, reason in (
        ("#name", "room_2", "is taken"),
        ("#speed", "400", "1 to 100"),
        ("#speed", "x", "a number"),
    ):
        one.type(field, text, reason)
        one.page.wait_for_timeout(1200)
        assert one.page.input_value(field) == text
    for text, line, answer in (
        ("POUT", "#title", "Keep-out zone"),
        ("attic", "#notice", "No name holds"),
    ):
        one.page.fill("#find", text)
        one.page.press("#find", "Enter")
        one.shows(line, answer)


def test_on_a_phone_a_tap_presses_nothing_that_it_brought_up_and_its_room_stays_in_view(
    tab, folder
):
    one = tab(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    one.page.touchscreen.tap(*one.at(ROOMS[0]))
    box = one.page.locator("#remove").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    one.page.touchscreen.tap(5, 250)  # on nothing
    for taps in (1, 2):
        (from_x, from_y), mouse = one.at(ROOMS[1]), one.page.mouse
        mouse.move(from_x, from_y), mouse.down(), mouse.move(x, y, steps=3), mouse.up()
        for _ in range(taps):
            one.page.touchscreen.tap(x, y)
        one.page.wait_for_timeout(700)
        one.saved()
        assert len(load_places(folder).by_id) == 4 and one.page.input_value("#name") == "room_3"
        header, panel = (one.page.locator(name).bounding_box() for name in ("header", "aside"))
        assert header["height"] < one.at(ROOMS[1])[1] < panel["y"]
        one.page.touchscreen.tap(5, 250)


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1200, 800)])
def test_fit_shows_every_room_clear_of_the_panel(tab, width, height):
    one = tab(viewport={"width": width, "height": height})
    one.click(ROOMS[0])
    one.press("Fit")
    panel = one.page.locator("aside").bounding_box()
    assert all(x < panel["x"] or y < panel["y"] for x, y in map(one.at, (*ROOMS, CORRIDOR)))


@pytest.fixture
def house(folder, tmp_path):
    return [shutil.copytree(folder, tmp_path / "house" / name) for name in ("1", "2")][0].parent


def test_each_floor_is_edited_by_itself(tab, house):
    one = tab()
    with one.page.expect_navigation():
        one.page.select_option("#floor", "2")
    one.saved()
    one.click(ROOMS[0])
    one.type("#name", "attic")
    assert load_places(house / "2").named("attic") and not load_places(house / "1").named("attic")


def test_fingers_select_split_and_pinch(tab, folder):
    one = tab(has_touch=True)
    session = one.page.context.new_cdp_session(one.page)

    def touch(*moments):
        for kind, points in zip(
            ("touchStart", "touchMove", "touchEnd"), (*moments, []), strict=True
        ):
            fingers = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(points)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    one.page.touchscreen.tap(*one.at(ROOMS[0]))
    one.shows("#title", "Place of 21")
    one.press("Split")
    touch([one.at(1 + 6j)], [one.at(4 + 6j)])
    one.saved()
    assert len(load_places(folder).by_id) == 5
    before = one.at(1)[0] - one.at(0)[0]
    touch([(500, 400), (600, 400)], [(450, 400), (650, 400)])
    assert one.at(1)[0] - one.at(0)[0] == pytest.approx(2 * before, rel=0.05)


@pytest.mark.parametrize("finger", [True, False])
def test_a_doubled_press_acts_only_on_what_it_was_aimed_at(tab, scene_elm, folder, finger):
    scene_elm("edit", folder, "class", "room_2", "living room")
    scene_elm("edit", folder, "spot", "add", "sofa", 7, 6, 90)
    one = tab(viewport={"width": 390, "height": 844}, has_touch=finger, is_mobile=finger)
    before = load_places(folder)
    press = one.page.touchscreen.tap if finger else one.page.mouse.click

    def twice(control):
        box = control.bounding_box()
        for _ in range(2):
            press(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            one.page.wait_for_timeout(150)
        one.page.wait_for_timeout(600)
        one.page.keyboard.press("Escape")
        one.saved()

    for point, names in ((ROOMS[0], ("room", "Set goal")), (7 + 6j, ("Move",))):
        one.press("Fit")
        press(*one.at(point))
        one.page.wait_for_timeout(600)
        for name in names:
            twice(one.page.get_by_role("button", name=name, exact=True))
    one.press("Add spot")
    twice(one.page.locator("#hint"))
    after = load_places(folder)
    assert after.by_id[2] == before.by_id[2]._replace(kind="room", own_kind=after.by_id[2].own_kind)
    assert after.spots == before.spots and len(after.by_id) == 4
    one.press("Select")
    press(*one.at(7 + 6j))
    one.page.wait_for_timeout(600)
    one.press("Move")
    one.click(7 + 7j)
    assert dict(load_places(folder).spots)["sofa"] == pytest.approx((7, 7, np.pi / 2), abs=0.1)


def test_a_removal_is_named_and_can_be_undone_and_a_room_under_a_zone_is_in_reach(
    tab, scene_elm, folder
):
    scene_elm("edit", folder, "keepout", "add", 0, 2.3, 4.8, 8)
    one = tab()
    for title in ("Keep-out zone", "Place of"):
        one.click(ROOMS[0])
        one.shows("#title", title)
    one.press("Remove")
    one.shows("#notice", "Removed “room_2”")
    one.page.wait_for_timeout(600)  # or it would be a doubled press
    one.press("Undo the removal")
    assert len(load_places(folder).by_id) == 4


def test_no_id_stands_for_two_things(tab, scene_elm, folder):
    one, questions = tab(), []
    one.page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    one.press("Split")
    one.drag(5.5 + 6j, 8.5 + 6j)
    one.press("Undo")
    scene_elm("edit", folder, "split", 1, 6, 4, 6)
    scene_elm("edit", folder, "keepout", "add", 10, 3, 12, 5)
    scene_elm("edit", folder, "undo")
    one.page.wait_for_timeout(1500)
    one.press("Undo")
    assert len(questions) == 1 and len(load_places(folder).by_id) == 5

    scene_elm("edit", folder, "redo")
    one.page.wait_for_timeout(1500)
    one.click(11 + 4j)
    one.page.fill("#name", "half typed")
    scene_elm("edit", folder, "keepout", "remove", "keepout_1")
    scene_elm("edit", folder, "keepout", "add", 10, 6, 12, 7)
    one.shows("#name + small", "removed or moved elsewhere")
    assert one.page.locator("#remove").is_disabled()
    assert one.page.input_value("#name") == "half typed"
    assert [zone.name for zone in load_places(folder).keepouts] == ["keepout_1"]


def test_a_wrong_address_says_what_to_do(tab, server, folder):
    one = tab()
    one.page.goto(server.url.rstrip("/") + "?floor=attic")
    one.shows("#saved", "no such floor")
    with one.page.expect_navigation():
        one.page.select_option("#floor", folder.name)
    one.saved()
    server.send_signal(signal.SIGINT)
    server.wait(30)
    with serving("edit", folder, "--port", server.url.split("/")[2].partition(":")[2]):
        one.shows("#saved", "has started anew; open the new address")


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (844, 390)])
def test_no_bar_covers_the_map_or_the_state_of_saving(tab, house, width, height):
    one = tab(viewport={"width": width, "height": height})
    bottom = one.page.locator("header").bounding_box()["height"]
    one.page.evaluate("new Promise(requestAnimationFrame)")
    assert one.at(7.4j, bottom + 5)[1] > bottom
    one.page.mouse.click(*one.at(ROOMS[0], bottom + 5))
    assert one.page.locator("aside").bounding_box()["y"] >= bottom


def test_a_double_click_removes_one_of_two_spots_at_the_same_pose(tab, scene_elm, folder):
    for name in ("charger", "home"):
        scene_elm("edit", folder, "spot", "add", name, 2, 6)
    one = tab()
    one.click(2 + 6j)
    one.page.evaluate("for (const _ of 'ab') document.getElementById('remove').click()")
    one.shows("#error", "Not done")
    assert len(load_places(folder).spots) == 1


def test_an_edit_is_refused_if_another_arrives_between_its_press_and_its_turn(
    tab, scene_elm, folder
):
    one, polls = tab(), []
    one.click(ROOMS[0])
    one.page.route("**/places?*", lambda route: polls.append(route))
    while not polls:
        one.page.wait_for_timeout(100)
    scene_elm(
        "edit",
        folder,
        "merge",
        *(place_at(load_places(folder), at).name for at in (ROOMS[0], CORRIDOR)),
    )
    one.page.click("#remove")
    one.page.unroute("**/places?*")
    one.shows("#error", "changed elsewhere")
    assert len(load_places(folder).by_id) == 3
