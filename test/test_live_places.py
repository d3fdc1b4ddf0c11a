"""scene_places over DDS."""

import itertools
from array import array

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import ROOMS, bent, edit, hotel, localised, place_at
from floors import flat as flat_map
from live import node
from nav_msgs.msg import OccupancyGrid
from scenes import link, rows_of
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm import load_places
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.bag import open_bag
from lidar_scene_elm.recordings.writer import Moving, serialised, write_bag


def grid_message(cells, origin=0j):
    message = OccupancyGrid(data=array("b", cells.tobytes()))
    message.header.frame_id, message.info.resolution = "map", 0.05
    message.info.height, message.info.width = cells.shape
    message.info.origin.position.x, message.info.origin.position.y = origin.real, origin.imag
    return message


def localised_at(robot, frames, point):
    """The diagnostics' values. TF is best effort, so the pose is sent until it has arrived."""
    pose = serialised(Moving(0.0, link("map", "base_link", x=point.real, y=point.imag)))
    return robot.diagnostics(DiagnosticStatus.OK, lambda: frames.publish(pose))[1]


def live_and_offline(robot, scene_elm, bag, folder, scans=1200):
    offline = [row["place"] for row in rows_of(scene_elm("classify", bag, "--places", folder))]
    live, offline = [], offline[:scans]
    with node(robot, "scene_places", places_path=str(folder)), open_bag(bag) as messages:
        names = robot.listen(String, "scene/place", latched(100))
        frames = robot.publisher(TFMessage, "tf")
        for topic, _, message in messages.messages(["/scan", "/tf"]):
            if topic == "/tf":
                for link in message:
                    frames.publish(serialised(Moving(*link)))
                continue
            changes = not live or offline[len(live)] != live[-1]
            robot.pause(0.1 if changes else 0.004)
            live.append(names[-1].data)
            if len(live) == scans:
                break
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
        names = robot.listen(String, "scene/place", latched(100))
        frames = robot.publisher(TFMessage, "tf")
        assert "not localised" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        assert names[-1].data == "unknown"
        values = localised_at(robot, frames, ROOMS[0])
        assert names[-1].data == values["place"] == "Küche <2>"
        assert "has stopped" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        assert names[-1].data == "unknown"
        maps = robot.publisher(OccupancyGrid, "map", latched(1))
        maps.publish(grid_message(hotel(1.5).cells))
        assert "do not fit" in robot.diagnostics(DiagnosticStatus.WARN)[0]
    markers = arrays[0].markers
    areas = [marker for marker in markers if marker.ns == "areas"]
    assert len(areas) == 4 and all(len(area.points) % 3 == 0 for area in areas)
    assert "Kuche <2>" in [marker.text for marker in markers] and "do not fit" in robot.log
    assert [len(marker.points) for marker in markers if marker.ns == "doors"] == [3]


def test_names_last_as_a_live_map_grows_and_its_origin_moves(robot):
    def maps_read():
        return int(localised_at(robot, frames, ROOMS[2])["maps_read"])

    with node(robot, "scene_places", pose_timeout=600):
        names = robot.listen(String, "scene/place", latched(100))
        frames = robot.publisher(TFMessage, "tf")
        maps = robot.publisher(OccupancyGrid, "map", latched(1))
        assert "no places yet" in robot.diagnostics(DiagnosticStatus.STALE)[0]
        maps.publish(grid_message(np.zeros((0, 0), np.int8)))
        assert "unusable" in robot.diagnostics(DiagnosticStatus.WARN)[0]
        for count, left in enumerate((182, 94, 0), 1):
            maps.publish(grid_message(flat_map().cells[:, left:], complex(0.05 * left)))
            robot.wait_until(lambda count=count: maps_read() == count, "the new places")
        assert robot.diagnostics(DiagnosticStatus.OK)[1]["places"] == "4"
    assert len({name.data for name in names} - {"unknown"}) == 1


def test_markers_come_again_and_mark_the_robots_place(robot, folder):
    with node(robot, "scene_places", places_path=str(folder), pose_timeout=600):
        arrays = robot.listen(MarkerArray, "scene/place_markers", 10)
        localised_at(robot, robot.publisher(TFMessage, "tf"), ROOMS[1])

        def outlines():
            return [m for array in arrays for m in array.markers if m.ns == "here"]

        robot.wait_until(lambda: len(outlines()) >= 2, "the same markers twice")
    xs = [point.x for point in outlines()[-1].points]
    assert (min(xs), max(xs)) == pytest.approx((4.9, 9.1), abs=0.06)
    colours = {m.id: str(m.color) for m in arrays[-1].markers if m.ns == "areas"}
    for number, others in load_places(folder).neighbours().items():
        assert colours[number] not in {colours[other] for other in others}


def test_name_here_is_an_edit_like_any_other(robot, scene_elm, folder):
    with node(robot, "scene_places", places_path=str(folder), pose_timeout=600):
        names = robot.listen(String, "scene/place", latched(100))
        requests = robot.publisher(String, "scene/name_here")
        frames = robot.publisher(TFMessage, "tf")

        def outcome(name, level, part):
            requests.publish(String(data=name))
            robot.wait_until(lambda: part in robot.diagnostics(level)[1].get("name_here", ""), part)

        outcome("kitchen", DiagnosticStatus.STALE, "not localised")
        old = localised_at(robot, frames, ROOMS[0])["place"]
        outcome(place_at(load_places(folder), ROOMS[1]).name, DiagnosticStatus.OK, "is taken")
        outcome(" Küche ", DiagnosticStatus.OK, "now named")
        robot.wait_until(lambda: names[-1].data == "Küche", "the new name")
        assert place_at(load_places(folder), ROOMS[0]).name == "Küche"
        scene_elm("edit", folder, "undo")
        robot.wait_until(lambda: names[-1].data == old, "the old name")


def test_places_path_can_be_set_and_a_broken_folder_leaves_the_last_places(robot, folder):
    robot.subject, room = "scene_places", place_at(load_places(folder), ROOMS[0])
    edit(folder, room, name="kitchen")
    with node(robot, robot.subject, pose_timeout=600):
        frames = robot.publisher(TFMessage, "tf")
        assert "no places.yaml" in robot.set("places_path", str(folder / "none")).reason
        assert not robot.set("pose_timeout", 5).successful
        assert robot.set("places_path", str(folder)).successful
        assert localised_at(robot, frames, ROOMS[0])["place"] == "kitchen"
        assert robot.set("places_path", f"{folder}/").successful  # while the robot stands
        robot.pause(0.6)
        assert robot.diagnostics(DiagnosticStatus.OK)[1]["place"] == "kitchen"
        (folder / "places.yaml").write_text("places: [")
        said, values = robot.diagnostics(DiagnosticStatus.WARN)
        assert "last good places" in said and values["place"] == "kitchen"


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


@pytest.mark.parametrize("how", ["an empty folder", "create_places"])
def test_a_growing_map_is_named_and_kept_through_a_loop_closure_and_a_restart(robot, tmp_path, how):
    path, whole = tmp_path / "places", flat_map()
    parameters = {"places_path": str(path), "create_places": how == "create_places"}
    if how == "an empty folder":
        path.mkdir()
    maps = robot.create_publisher(OccupancyGrid, "map", latched(1))
    maps.publish(grid_message(whole.cells[:, :96].copy()))
    closed, _ = bent(whole, 7 + 1.3j, 2)

    def wait_for(count):
        robot.wait_until(
            lambda: (path / "places.yaml").exists() and len(load_places(path).by_id) == count,
            f"{count} places",
        )

    with node(robot, "scene_places", **parameters):
        wait_for(2)
        frames, names = (
            robot.publisher(*e) for e in ((TFMessage, "tf"), (String, "scene/name_here"))
        )
        localised_at(robot, frames, ROOMS[0])
        names.publish(String(data="kitchen"))
        robot.wait_until(lambda: load_places(path).named("kitchen"), "the name")
        maps.publish(grid_message(closed.cells))
        wait_for(4)
    maps.publish(grid_message(whole.cells[:, :96].copy()))  # SLAM starts anew
    with node(robot, "scene_places", **parameters):
        assert localised_at(robot, robot.publisher(TFMessage, "tf"), ROOMS[0])["place"] == "kitchen"
    assert len(load_places(path).by_id) == 4


def test_a_mistyped_path_is_not_created(robot, tmp_path):
    robot.create_publisher(OccupancyGrid, "map", latched(1)).publish(grid_message(flat_map().cells))
    with node(robot, "scene_places", places_path=str(tmp_path / "plaecs")):
        assert "has no places.yaml" in robot.diagnostics(DiagnosticStatus.WARN)[0]
        robot.pause(2)
    assert not (tmp_path / "plaecs").exists()
