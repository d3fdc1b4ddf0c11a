"""scene_places over DDS."""

import itertools
import subprocess
import sys
from array import array
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import ROOMS, edit, localised, place_at
from floors import flat as flat_map
from geometry_msgs.msg import PoseStamped
from live import Robot, node
from nav_msgs.msg import OccupancyGrid
from scenes import link, rows_of
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm import load_places
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.bag import open_bag, ros2_types
from lidar_scene_elm.recordings.writer import Moving, serialised, write_bag
from lidar_scene_elm.replay.process import running


@pytest.fixture
def robot(ros):
    yield (robot := Robot())
    robot.destroy_node()


def grid_message(cells, origin=0j):
    message = OccupancyGrid(data=array("b", cells.tobytes()))
    message.header.frame_id, message.info.resolution = "map", 0.05
    message.info.height, message.info.width = cells.shape
    message.info.origin.position.x, message.info.origin.position.y = origin.real, origin.imag
    return message


def stand(frames, point):
    frames.publish(serialised(Moving(0.0, link("map", "base_link", x=point.real, y=point.imag))))


def live_and_offline(robot, scene_elm, bag, folder):
    offline, live = (
        [row["place"] for row in rows_of(scene_elm("classify", bag, "--places", folder))],
        [],
    )
    with node(robot, "scene_places", places_path=str(folder)), open_bag(bag) as messages:
        names, frames = (
            robot.listen(String, "scene/place", latched(100)),
            robot.publisher(TFMessage, "tf"),
        )
        for topic, _, message in messages.messages(["/scan", "/tf"]):
            if topic == "/tf":
                frames.publish(bytes(ros2_types().serialize_cdr(message, message.__msgtype__)))
                continue
            changes = not live or offline[len(live)] != live[-1]
            robot.pause(0.1 if changes else 0.004)
            live.append(names[-1].data)
    return np.array(live), offline


def test_the_names_are_those_of_classify(robot, scene_elm, folder, tmp_path):
    write_bag(tmp_path / "bag", localised())
    live, offline = live_and_offline(robot, scene_elm, tmp_path / "bag", folder)
    assert np.mean(live == offline) >= 0.99 and len(list(itertools.groupby(live))) == 3


def test_the_names_of_a_real_drive(robot, scene_elm, data, tmp_path):
    scene_elm("map", data / "localised" / "fr079", "-o", tmp_path)
    live, offline = live_and_offline(
        robot, scene_elm, data / "localised" / "fr079" / "drive", tmp_path
    )
    assert np.mean(live == offline) >= 0.995


def test_markers_and_what_diagnostics_say(robot, folder):
    edit(folder, place_at(load_places(folder), ROOMS[0]), name="Küche <2>")
    with node(robot, "scene_places", places_path=str(folder), pose_timeout=1):
        arrays = robot.listen(MarkerArray, "scene/place_markers", latched(1))
        names, frames = (
            robot.listen(String, "scene/place", latched(100)),
            robot.publisher(TFMessage, "tf"),
        )
        assert "not localised" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        assert names[-1].data == "unknown"
        _, values = robot.diagnostics(DiagnosticStatus.OK, lambda: stand(frames, ROOMS[0]))
        assert names[-1].data == values["place"] == "Küche <2>"
        assert "has stopped" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        assert names[-1].data == "unknown"
        maps = robot.publisher(OccupancyGrid, "map", latched(1))
        maps.publish(grid_message(flat_map().cells, 1 + 1j))
        assert "do not fit" in robot.diagnostics(DiagnosticStatus.WARN)[0]
    markers = arrays[0].markers
    areas = [marker for marker in markers if marker.ns == "areas"]
    assert len(areas) == 4 and all(len(area.points) % 3 == 0 for area in areas)
    assert "Küche <2>" in [marker.text for marker in markers] and "do not fit" in robot.log
    assert [len(marker.points) for marker in markers if marker.ns == "doors"] == [3]


def test_names_last_as_a_live_map_grows_and_its_origin_moves(robot):
    with node(robot, "scene_places", pose_timeout=600):
        arrays = robot.listen(MarkerArray, "scene/place_markers", latched(10))
        names, frames = (
            robot.listen(String, "scene/place", latched(100)),
            robot.publisher(TFMessage, "tf"),
        )
        maps = robot.publisher(OccupancyGrid, "map", latched(1))
        assert "no places yet" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        maps.publish(grid_message(np.zeros((0, 0), np.int8)))
        assert "unusable" in robot.diagnostics(DiagnosticStatus.WARN)[0]
        stand(frames, ROOMS[2])
        for count, left in enumerate((182, 94, 0), 1):
            maps.publish(grid_message(flat_map().cells[:, left:], complex(0.05 * left)))
            robot.wait_until(lambda count=count: len(arrays) == count, "the new places")
        assert robot.diagnostics(DiagnosticStatus.OK)[1]["places"] == "4"
    assert len({name.data for name in names} - {"unknown"}) == 1


def test_the_example_sends_a_named_goal(robot, folder):
    room, goals = place_at(load_places(folder), ROOMS[1]), []
    command = [sys.executable, Path(__file__).parents[1] / "examples" / "go_to_place.py", folder]
    robot.create_subscription(PoseStamped, "goal_pose", goals.append, 1)
    with running([*command, room.name, "--ros-args", "-r", f"__ns:={robot.get_namespace()}"]):
        robot.wait_until(lambda: goals, "a goal")
    assert (goals[0].header.frame_id, goals[0].pose.position.x) == ("map", room.pose[0])
    assert room.name in subprocess.run([*command, "attic"], capture_output=True, text=True).stderr


def test_two_localisers_are_named_and_the_place_holds(robot, folder):
    with node(robot, "scene_places", places_path=str(folder)):
        names = robot.listen(String, "scene/place", latched(100))
        frames, steps = robot.publisher(TFMessage, "tf"), itertools.count()

        def publish():
            real = ROOMS[0] + 1e-5 * next(steps)
            for each in (
                link("odom", "base_link"),
                link("map", "odom", x=real.real, y=real.imag),
                link("map", "odom"),
            ):
                frames.publish(serialised(Moving(0.0, each)))

        assert "two localisers" in robot.diagnostics(DiagnosticStatus.WARN, publish)[0]
    room = place_at(load_places(folder), ROOMS[0]).name
    assert [name for name, _ in itertools.groupby(n.data for n in names)] == ["unknown", room]
    assert robot.log.count("two localisers") == 1
