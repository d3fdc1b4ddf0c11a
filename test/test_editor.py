"""The editor's server, and its page in a real browser."""

import http.client
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from floors import CORRIDOR, DOORS, ROOMS, percent_at, place_at
from scenes import Page

from lidar_scene_elm import load_places
from lidar_scene_elm.demo.process import running
from lidar_scene_elm.maps.nav2_file import read_map

pytestmark = pytest.mark.slow
NASTY = '<img src=x onerror="document.title=1">'


@pytest.fixture
def server(folder):
    command = [sys.executable, "-m", "lidar_scene_elm", "edit", folder, "--no-browser"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.url = next(w for w in process.stdout.readline().split() if w.startswith("http"))
        yield process
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 0


def ask(server, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(server.url.split("/")[2], timeout=30)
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
def tab(server):
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    playwright, errors = pytest.importorskip("playwright.sync_api"), []

    class Tab:
        def __init__(self, **options):
            self.page = browser.new_context(
                viewport={"width": 1200, "height": 800}, **options
            ).new_page()
            self.page.on("pageerror", errors.append)
            self.page.goto(server.url)
            self.saved()

        def saved(self):
            playwright.expect(self.page.locator("#saved")).to_have_text("All saved", timeout=30_000)

        def shows(self, selector, text):
            playwright.expect(self.page.locator(selector)).to_contain_text(text)

        def at(self, point):
            """On the screen, by what the page says lies under the pointer."""
            spots = []
            for x in (300, 800):
                self.page.mouse.move(x, 400)
                words = self.page.inner_text("#position").replace(",", "").split()
                spots.append(complex(float(words[1]), float(words[3])))
            offset = (point - spots[0]) * 500 / (spots[1] - spots[0]).real
            return 300 + offset.real, 400 - offset.imag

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

        def type(self, field, text):
            self.page.fill(field, text)
            self.shows("#saved", "Not saved yet")
            self.page.press(field, "Enter")
            self.saved()

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path)
        yield Tab
        browser.close()
    assert not errors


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


def test_two_tabs_never_overwrite_each_other_silently(tab, folder):
    one, other = tab(), tab()
    for each in (one, other):
        each.click(ROOMS[0])
    other.page.route(
        "**/places?*", lambda route: route.fulfill(status=204)
    )  # it has not polled yet
    one.type("#name", "first")
    other.type("#name", "second")
    other.shows("#error", "changed elsewhere")
    assert place_at(load_places(folder), ROOMS[0]).name == "first"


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
