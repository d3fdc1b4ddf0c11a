"""The editor beside a running scene_places."""

import signal

from floors import ROOMS
from live import kill
from test_editor import browser, server, tab  # noqa: F401
from test_live_go import Navigator, going, home  # noqa: F401

from lidar_scene_elm.places.storage.folder import history_of


def test_go_reaches_the_robot_and_stop_waits_for_no_save(home, tab, folder):  # noqa: F811
    navigator, one = Navigator(home), tab()
    one.click(ROOMS[0])
    home.wait_until(one.page.locator("#go").is_visible, "the robot")
    home.pause(0.5)  # the pose is sent only while the test waits
    one.press("Go")
    navigator.wait_for(1)
    one.shows("#news", "going to Kitchen")
    with history_of(folder).locked():
        home.pause(1.5)  # the page asks for changes meanwhile
        one.page.click("#stop")
        navigator.confirm_the_cancel()
    home.wait_until(lambda: "cancelled" in one.page.text_content("#news"), "the news of it")
    assert abs(navigator.goal - ROOMS[0]) < 1


def test_stop_voids_a_go_that_waits_for_a_save(home, tab, folder):  # noqa: F811
    navigator, one = Navigator(home), tab()
    one.click(ROOMS[0])
    home.wait_until(one.page.locator("#go").is_visible, "the robot")
    with history_of(folder).locked():
        home.pause(1.5)
        one.page.click("#go")
        one.page.click("#stop")
    home.pause(2)
    assert not navigator.goals


def test_the_page_tells_what_the_robot_does_whoever_sent_it(home, tab, server):  # noqa: F811
    navigator, one = Navigator(home), tab()

    def shows(text):
        home.wait_until(lambda: text in one.page.text_content("#news"), text)

    with going(home, "living room"):
        navigator.wait_for(1)
        shows("going to living room")
        one.page.click("#stop")
        shows("Nav2 has not cancelled the goal")
        navigator.confirm_the_cancel()
        shows("cancelled")
    one.page.goto(f"{server.url}?floor=attic")
    home.wait_until(one.page.locator("#stop").is_visible, "Stop on another floor's page")
    for timer in home.timers:
        timer.cancel()
    shows("the robot's pose is unknown")
    kill(home.process)
    shows("scene_places has ended")


def test_a_dropped_link_stops_the_robot(home, tab, server):  # noqa: F811
    navigator, one = Navigator(home), tab()
    one.click(ROOMS[0])
    home.wait_until(one.page.locator("#go").is_visible, "the robot")
    home.pause(0.5)
    one.press("Go")
    navigator.wait_for(1)
    server.send_signal(signal.SIGHUP)
    navigator.confirm_the_cancel()
    home.wait_until(lambda: server.poll() is not None, "the editor to end")
    assert not navigator.goals[0].is_active
