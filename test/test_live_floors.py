"""All three nodes with a live map: floors, another frame, a wrong pose, listing and mask."""

import json
import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import ROOMS, localised, place_at, remade
from floors import flat as flat_map
from live import node
from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
from nav_msgs.msg import OccupancyGrid
from scenes import link
from std_msgs.msg import String
from test_live_places import grid_message, localised_at
from tf2_msgs.msg import TFMessage

from lidar_scene_elm import Scan, load_places
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.maps.occupancy_grid import map_of
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.writer import Moving, serialised
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building

NODES = ("scene_classifier", "scene_places", "scene_speed_limit")
UPSTAIRS = remade(map_of_building(random_building(np.random.default_rng(0), "home")), SE2())


@pytest.fixture
def house(scene_elm, folder, tmp_path):
    """The floors `ground` and `first`. At ROOMS[0] the first has a lift, with a speed of 15."""
    ground = shutil.copytree(folder, tmp_path / "house" / "ground")
    scene_elm("edit", ground, "rename", place_at(load_places(ground), ROOMS[0]).name, "kitchen")
    scene_elm("edit", ground, "class", "kitchen", "lift")
    scene_elm("edit", ground, "speed", "kitchen", 15)
    write_map(tmp_path / "up.yaml", UPSTAIRS)
    scene_elm("map", tmp_path / "up.yaml", "-o", tmp_path / "house" / "first")
    return tmp_path / "house"


class Standing:
    """The robot stands at ROOMS[0] of `flat`, and hears all three nodes."""

    def __init__(self, robot):
        self.robot, self.claimed, self._stamp = robot, ROOMS[0], 0.0
        self._scan = next(e[1] for e in localised(np.array([ROOMS[0]])) if isinstance(e[1], Scan))
        robot.connect()
        self.names, self.floors = (
            robot.listen(String, f"scene/{n}", latched(100)) for n in ("place", "floor")
        )
        self.limits = robot.listen(SpeedLimit, "speed_limit")
        self._frames = robot.publisher(TFMessage, "tf")
        self.maps = robot.publisher(OccupancyGrid, "map", latched(1))

    def step(self):
        self._stamp += 0.1
        here = link("map", "base_link", x=self.claimed.real, y=self.claimed.imag)
        self._frames.publish(serialised(Moving(self._stamp, here)))
        self.robot.ask(self._scan._replace(stamp=self._stamp))
        self.robot.pause(0.05)
        return (
            self.floors[-1].data,
            self.names[-1].data,
            self.robot.labels[-1],
            self.limits[-1].speed_limit,
        )

    def until(self, *wanted):
        self.robot.wait_until(
            lambda: all(w in (None, s) for w, s in zip(wanted, self.step(), strict=True)),
            str(wanted),
        )


@pytest.fixture
def standing(robot, house):
    with ExitStack() as stack:
        for name in NODES:
            stack.enter_context(node(robot, name, places_path=str(house), rise_per_second=1000))
        yield Standing(robot)


def test_the_floor_that_fits_the_live_map_is_in_use_in_all_nodes(standing, house):
    events = standing.robot.listen(String, "scene/events")
    standing.until("unknown", "unknown", "room", 15)  # it may be in the slowest place
    standing.maps.publish(grid_message(flat_map().cells))
    standing.until("ground", "kitchen", "lift", 15)
    standing.maps.publish(grid_message(UPSTAIRS.cells, UPSTAIRS.layout.origin))
    standing.until("first", "unknown", "room", None)  # the scans are still the ground floor's
    standing.robot.wait_until(lambda: standing.step()[-1] <= 25, "a careful speed")
    told = [(e["event"], e["name"]) for e in (json.loads(each.data) for each in events)]
    assert told[:4] == [
        ("floor", "ground"),
        ("entered", "kitchen"),
        ("left", "kitchen"),
        ("floor", "first"),
    ]


def test_floors_that_look_alike_wait_for_the_parameter_which_reaches_every_node(
    standing, house, folder
):
    shutil.copytree(folder, house / "2")
    standing.maps.publish(grid_message(flat_map().cells))
    standing.robot.wait_until(
        lambda: "look alike" in standing.robot.diagnostics(DiagnosticStatus.WARN, standing.step)[0],
        "the cause",
    )
    standing.until("unknown", "unknown", "room", None)
    assert "no floor named" in standing.robot.set("floor", "attic").reason
    assert standing.robot.set("floor", "ground").successful  # on the classifier
    standing.until("ground", "kitchen", "lift", 15)
    standing.robot.subject = "scene_places"
    assert standing.robot.set("floor", 2).successful
    standing.until("2", None, "room", 60)


def test_a_path_that_is_set_on_a_follower_counts_after_the_owner_has_had_another(standing, house):
    robot = standing.robot
    robot.subject = "scene_places"
    assert robot.set("places_path", str(house / "ground")).successful
    standing.until("ground", "kitchen", "lift", 15)
    robot.subject = "scene_classifier"
    assert robot.set("places_path", str(house)).successful
    robot.subject = "scene_places"
    robot.wait_until(lambda: standing.step() and robot.set("floor", "first").successful, "both")


def test_a_wrong_pose_makes_the_place_unknown_and_the_speed_careful(standing):
    standing.maps.publish(grid_message(flat_map().cells))
    standing.until("ground", "kitchen", "lift", 15)
    standing.claimed = ROOMS[1] + 1.5 + 1j
    standing.until("ground", "unknown", "room", 25)
    assert (
        "do not fit the map" in standing.robot.diagnostics(DiagnosticStatus.WARN, standing.step)[0]
    )


def test_a_live_map_in_another_frame_is_aligned_and_the_listing_and_mask_follow_edits(
    robot, scene_elm, house
):
    move, ground = SE2(5 - 3j, 0.7), house / "ground"
    live = remade(flat_map(), move)
    with node(robot, "scene_places", places_path=str(ground), robot_radius=0.4):
        listings = robot.listen(String, "scene/places", latched(10))
        masks = robot.listen(OccupancyGrid, "scene/keepout_mask", latched(10))
        (info,) = robot.listen(CostmapFilterInfo, "scene/keepout_info", latched(1))
        robot.publisher(OccupancyGrid, "map", latched(1)).publish(
            grid_message(live.cells, live.layout.origin)
        )
        robot.wait_until(
            lambda: masks and masks[-1].info.width == live.cells.shape[1], "the alignment"
        )
        assert (
            localised_at(robot, robot.publisher(TFMessage, "tf"), move(ROOMS[0]))["place"]
            == "kitchen"
        )
        scene_elm("edit", ground, "spot", "add", "sofa", 2, 6)
        scene_elm("edit", ground, "keepout", "add", 6, 4, 7, 5)
        robot.wait_until(
            lambda: any(masks[-1].data) and "keepout_1" in listings[-1].data, "the zone"
        )
    mask, listing = map_of(masks[-1]), json.loads(listings[-1].data)
    assert (info.type, info.multiplier, info.filter_mask_topic) == (
        0,
        1,
        f"{robot.get_namespace()}/scene/keepout_mask",
    )
    assert mask.layout.sample(mask.walls, move(np.array([6.5, 5.68, 5.45]) + 4.5j)).tolist() == [
        1,
        1,
        0,
    ]
    kitchen = next(p for p in listing["places"] if p["name"] == "kitchen")
    (sofa,) = listing["spots"]
    outline = move.inverse()(np.array(kitchen["outline"]) @ (1, 1j))
    assert (outline.real.min(), outline.imag.max()) == pytest.approx((0.5, 7.4), abs=0.1)
    assert (listing["floor"], sofa["place"]) == ("ground", "kitchen")
    assert abs(complex(*sofa["pose"][:2]) - move(2 + 6j)) < 0.08
    assert "kitchen" in next(d for d in listing["doors"] if d["name"] == "kitchen_door")["places"]
