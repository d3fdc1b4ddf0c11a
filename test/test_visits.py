"""Places and events without a map."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from floors import localised, way, with_leaf
from scenes import Page

from lidar_scene_elm import Pipeline
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.tracks import Tracks
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.writer import Moving, write_bag
from lidar_scene_elm.visits import Visits

THERE_AND_BACK = way(2 + 5j, 2 + 1.3j, 6.5 + 1.3j, 6.5 + 5j, 6.5 + 1.3j, 2 + 1.3j, 2 + 4j)
NAMES = ["room_1", "corridor_2", "room_3", "corridor_2", "room_1"]


def results_of(entries):
    return [r for _, r in played((e for e in entries if not isinstance(e[1], Moving)), Pipeline())]


@pytest.fixture
def drive(tmp_path):
    write_bag(tmp_path / "drive", localised(THERE_AND_BACK))
    return tmp_path / "drive"


def test_a_room_is_known_again_and_so_is_its_door(scene_elm, drive):
    events = [json.loads(line) for line in scene_elm("events", drive).out.splitlines()]
    assert [each["event"] for each in events] == ["entered", *["left", "passed", "entered"] * 4]
    assert [each["name"] for each in events[::3]] == NAMES
    assert [f"{each['class']}_{each['id']}" for each in events[1::3]] == NAMES[:-1]
    doors = [each["name"] for each in events[2::3]]
    assert doors == doors[::-1] and doors[0] != doors[1]
    assert (events[2]["from"], events[2]["to"]) == tuple(NAMES[:2]) and 5.5 < events[2]["time"] < 7


def test_a_robot_that_turns_back_in_a_doorway_has_left_nothing():
    results = results_of(localised(way(2 + 5j, 2 + 2.3j, 2 + 5j)))
    assert "doorway" in {result.label for result in results}
    assert {result.place for result in results} == {"room_1"}
    assert sum(len(result.events) for result in results) == 1


@pytest.mark.parametrize("has_poses", [True, False])
def test_a_short_doorway_and_another_class_each_end_a_place(has_poses):
    (tracks := Tracks()).doors = [Door(1, (3.1 - 0.4j, 3.1 + 0.4j))]
    visits, labels = Visits(tracks), ["room"] * 27 + ["doorway"] * 3 + ["room"] * 30 + ["corridor"]
    events = (
        visits.update(label, 0.11 * n + 0j if has_poses else None) for n, label in enumerate(labels)
    )
    names = [each["name"] for some in events for each in some if each["event"] == "entered"]
    assert names == ["room_1", "room_2", "corridor_3"]


def test_a_door_shuts_and_opens():
    positions = way(2 + 5j, 2 + 3.5j)[[*range(30), *[29] * 60]]
    results = results_of(with_leaf(localised(positions), positions, 2 + 2.3j, 1, range(45, 65)))
    told = [(event["event"], event["name"]) for result in results for event in result.events]
    assert told[1:] == [("shut", "door_1"), ("opened", "door_1")]


def test_the_report_lists_the_visits(scene_elm, drive, tmp_path):
    scene_elm("classify", drive, "--report", tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert [text.count(name) for name in NAMES[:3]] == [2, 2, 1]


@pytest.mark.slow
def test_the_tutorials_script_tells_the_time_in_each_room(drive):
    script = Path(__file__).parents[1] / "examples" / "time_in_rooms.py"
    code = script.read_text().partition('"""\n\n')[2]
    assert code in (script.parents[1] / "docs" / "tutorial.md").read_text()
    lines = subprocess.check_output([sys.executable, script, drive], text=True).splitlines()
    seconds = {name: float(total[:-2]) for name, total in (line.split(": ") for line in lines)}
    assert seconds == pytest.approx({"room_1": 9, "corridor_2": 26, "room_3": 11}, abs=1.5)


def test_live_events_are_those_of_the_bag_until_scene_places_runs(ros, scene_elm, drive):
    from live import classifier, node
    from std_msgs.msg import String

    from lidar_scene_elm import SceneClient

    def without_time(events):
        return [event | {"time": None} for event in events]

    offline = [json.loads(line) for line in scene_elm("events", drive).out.splitlines()]
    with classifier() as robot, SceneClient(robot.get_namespace(), only_events=True) as client:
        robot.pause(0.5)
        robot.replay(localised(THERE_AND_BACK))
        assert without_time(client.events(timeout=0.5)) == without_time(offline)
        with node(robot, "scene_places"):
            robot.listen(String, "scene/place")
            robot.pause(1)
            robot.replay(localised())
            assert not list(client.events(timeout=0.5))
