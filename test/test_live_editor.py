"""The editor beside a running scene_places."""

from floors import ROOMS
from test_editor import server, tab  # noqa: F401
from test_live_go import Navigator, home  # noqa: F401

from lidar_scene_elm.places.storage.folder import history_of


def test_go_reaches_the_robot_and_stop_waits_for_no_save(home, tab, folder):  # noqa: F811
    navigator, one = Navigator(home), tab()
    one.click(ROOMS[0])
    home.wait_until(one.page.locator("#go").is_visible, "the robot")
    one.press("Go")
    navigator.wait_for(1)
    one.shows("#news", "going to Kitchen")
    with history_of(folder).locked():
        home.pause(1.5)  # the page asks for changes meanwhile
        one.page.click("#stop")
        navigator.confirm_the_cancel()
    home.wait_until(lambda: "cancelled" in one.page.text_content("#news"), "the news of it")
    assert abs(navigator.goal - ROOMS[0]) < 1
