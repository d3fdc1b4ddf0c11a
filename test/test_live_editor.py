"""The editor beside a running scene_places."""

from floors import ROOMS
from test_editor import server, tab  # noqa: F401
from test_live_go import Navigator, home  # noqa: F401


def test_go_and_stop_reach_the_robot(home, tab):  # noqa: F811
    navigator, one = Navigator(home), tab()
    one.click(ROOMS[0])
    home.wait_until(one.page.locator("#go").is_visible, "the robot")
    one.press("Go")
    navigator.wait_for(1)
    one.shows("#news", "going to Kitchen")
    one.press("Stop")
    navigator.confirm_the_cancel()
    home.wait_until(lambda: "cancelled" in one.page.text_content("#news"), "the news of it")
    assert abs(navigator.goal - ROOMS[0]) < 1
