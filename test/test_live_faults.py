"""With places in use, no fault lifts a keep-out or raises the speed. All nodes are real."""

import json
import math
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import CORRIDOR, DOORS, ROOMS, bent, hotel, place_at, remade, walled
from floors import flat as flat_map
from live import kill, node
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import SpeedLimit
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from scenes import box_scan, link
from std_msgs.msg import Float32, String
from test_live_go import Navigator, answers, ask
from test_live_places import grid_message
from tf2_msgs.msg import TFMessage

from lidar_scene_elm import SceneClient, load_places
from lidar_scene_elm.maps.nav2_file import write_map
from lidar_scene_elm.maps.occupancy_grid import map_of
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.writer import Moving, serialised
from lidar_scene_elm.scan.se2 import SE2

OWNER, SPEED, ZONE, SLOW = "scene_places", "scene_speed_limit", 11.5 + 5j, 15


class House:
    """Its ground floor has one zone and a slow corridor, where the robot stands."""

    def __init__(self, robot, path):
        self.robot, self.path, self.ground = robot, path, path / "ground"
        self.position, self.stamp, self.is_frozen, self.nodes = CORRIDOR, 1.0, False, {}
        self.limits, self.masks, self.floors, robot.responses = [], [], [], []
        robot.create_subscription(SpeedLimit, "speed_limit", self.limits.append, 100)
        robot.create_subscription(
            OccupancyGrid, "scene/keepout_mask", self.masks.append, latched(9)
        )
        robot.create_subscription(String, "scene/floor", self.floors.append, latched(9))
        robot.create_subscription(String, "scene/response", robot.responses.append, 2000)
        robot.json = robot.create_publisher(String, "scene/request", 2000)
        self._maps = robot.create_publisher(OccupancyGrid, "map", latched(1))
        self._frames = robot.create_publisher(TFMessage, "tf", 100)
        self._labels = robot.create_publisher(String, "scene/label", latched(1))
        self._distances = robot.create_publisher(Float32, "scene/door_distance", 1)
        self.sense = robot.create_timer(0.05, self._sense)
        self.show(flat_map())

    def _sense(self):
        self._labels.publish(String(data="corridor"))
        self._distances.publish(Float32(data=math.inf))
        self.stamp += 0 if self.is_frozen else 0.05
        at = getattr(self.robot, "position", self.position) or CORRIDOR
        links = [link("map", "odom")] * (self.position is not None)
        for each in (*links, link("odom", "base_link", x=at.real, y=at.imag)):
            self._frames.publish(serialised(Moving(self.stamp, each)))

    def show(self, grid):
        self._maps.publish(grid_message(grid.cells, grid.layout.origin))

    def start(self, *names, **parameters):
        given = {"places_path": str(self.path), "pose_timeout": 1, "rise_per_second": 1000}
        for name in names:
            stack = ExitStack()
            self.nodes[name] = (
                stack,
                stack.enter_context(node(self.robot, name, **given | parameters)),
            )

    def restart(self, *names):
        for name in names:
            kill(self.nodes[name][1])
            self.nodes[name][0].close()
        self.start(*names)

    def is_on(self, floor):
        self.robot.wait_until(lambda: self.floors and self.floors[-1].data == floor, floor)

    def is_well(self):
        self.robot.subject = SPEED if SPEED in self.nodes else OWNER
        self.is_on("ground")
        self.robot.diagnostics(DiagnosticStatus.OK)
        self.robot.wait_until(lambda: self.masks and self.robot.json.get_subscription_count(), "it")
        self.robot.pause(0.5)

    def hears_limits(self, count=8):
        count += len(self.limits)
        self.robot.wait_until(lambda: len(self.limits) > count, "limits")

    def says(self, text):
        self.robot.wait_until(
            lambda: text in self.robot.diagnostics(DiagnosticStatus.WARN)[0], text
        )

    def has_kept_the_rule(self):
        masks = [map_of(each) for each in self.masks]
        assert masks and all(mask.layout.sample(mask.walls, ZONE) for mask in masks)
        assert all(limit.speed_limit <= SLOW for limit in self.limits)


@pytest.fixture
def house(robot, scene_elm, folder, tmp_path):
    ground = shutil.copytree(folder, tmp_path / "house" / "ground")
    scene_elm("edit", ground, "speed", place_at(load_places(ground), CORRIDOR).name, SLOW)
    scene_elm("edit", ground, "rename", place_at(load_places(ground), ROOMS[0]).name, "kitchen")
    scene_elm("edit", ground, "keepout", "add", 11, 4.5, 12, 5.5)
    house = House(robot, ground.parent)
    with ExitStack() as stack:
        stack.callback(lambda: [each.close() for each, _ in house.nodes.values()])
        yield house


def move_the_file(house):
    names = ["places.yaml", "away.yaml"][:: 1 if (house.ground / "places.yaml").exists() else -1]
    (house.ground / names[0]).rename(house.ground / names[1])


def copy_the_floor(house):
    shutil.copytree(house.ground, house.path / "ground_backup", dirs_exist_ok=True)


def mistype_another_floor(house):
    (house.path / "first").mkdir(exist_ok=True)
    (house.path / "first" / "places.yaml").write_text("places: [")


def lose_the_localiser(house):
    house.position = None
    house.robot.pause(1.5)


FAULTS = {
    "the file is moved": move_the_file,
    "the floor is copied": copy_the_floor,
    "a map fits no floor": lambda house: house.show(hotel(1.5)),
    "a typo": mistype_another_floor,
    "the map is turned": lambda house: house.show(remade(flat_map(), SE2(0j, 0.009))),
    "the map is back": lambda house: house.show(flat_map()),
    "the localiser is lost": lose_the_localiser,
    "the localiser is back": lambda house: setattr(house, "position", CORRIDOR),
    "the speed node restarts": lambda house: house.restart(SPEED),
    "the owner restarts": lambda house: house.restart(OWNER),
}


@pytest.mark.parametrize(
    "faults",
    [
        ["the file is moved", "the file is moved", "the floor is copied", "a map fits no floor"],
        ["the localiser is lost", "the speed node restarts"],
        *(random.Random(seed).choices(list(FAULTS), k=8) for seed in range(2)),
    ],
    ids=lambda faults: ", ".join(faults[:2]),
)
def test_no_sequence_of_faults_and_restarts_frees_the_robot(house, faults):
    house.start(OWNER, SPEED)
    house.is_well()
    for fault in faults:
        FAULTS[fault](house)
        house.hears_limits(4)
    house.hears_limits()
    house.has_kept_the_rule()


def test_a_typo_in_another_floor_ends_no_node(house):
    mistype_another_floor(house)
    house.start(OWNER, SPEED)
    house.is_on("ground")
    house.says("first")
    house.hears_limits()
    house.has_kept_the_rule()


def test_the_speed_rises_only_while_the_owner_knows_the_floor(house):
    house.position = ROOMS[0]
    house.start(OWNER, SPEED)
    house.is_well()
    house.robot.pause(2)  # so that the speed node has heard the owner
    for change, percent in (
        (lambda: None, 60),
        (lambda: house.show(hotel(1.5)), 25),
        (lambda: house.show(flat_map()), 60),
        (lambda: kill(house.nodes[OWNER][1]), 25),
    ):
        change()
        house.robot.wait_until(
            lambda p=percent: house.limits and house.limits[-1].speed_limit == p, f"{percent}%"
        )


def test_a_map_that_turns_a_little_disturbs_no_trip(house):
    house.start(OWNER)
    house.is_well()
    navigator, count = Navigator(house.robot), len(house.masks)
    ask(house.robot, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    house.show(remade(flat_map(), SE2(0j, math.radians(1.5))))
    house.robot.wait_until(lambda: len(house.masks) > count, "the new mask")
    navigator.end("succeed")
    assert answers(house.robot, "a", "done") and house.floors[-1].data == "ground"
    house.has_kept_the_rule()


def test_a_zone_follows_a_bent_map_and_that_is_said(house):
    house.start(OWNER)
    house.is_well()
    grid, bend = bent(flat_map(), 9.2 - 3j, 5)
    house.show(grid)
    house.says("'keepout_1' by")
    mask = map_of(house.masks[-1])
    assert abs(mask.layout.some_points(mask.walls).mean() - bend(ZONE)) < 0.2


def test_a_near_twin_in_the_other_ones_frame_is_told_apart(house, scene_elm, tmp_path):
    write_map(tmp_path / "up.yaml", remade(walled(flat_map()), SE2(20 + 5j, 1.0)))
    scene_elm("map", tmp_path / "up.yaml", "-o", house.path / "upper")
    house.start(OWNER)
    house.is_well()
    house.show(walled(flat_map()))
    house.is_on("upper")


def test_clearing_the_path_sends_an_empty_mask_of_the_maps_size(house):
    house.start(OWNER)
    house.is_well()
    assert house.robot.set("places_path", "").successful
    house.robot.wait_until(lambda: not any(house.masks[-1].data), "an empty mask")
    assert {mask.info.width for mask in house.masks} == {flat_map().cells.shape[1]}


@pytest.mark.parametrize("how", ["silent", "frozen"])
def test_no_trip_starts_while_the_localiser_is_lost(house, how):
    house.start(OWNER)
    house.is_well()
    navigator = Navigator(house.robot)
    house.position, house.is_frozen = (None, False) if how == "silent" else (CORRIDOR, True)
    assert "has stopped for map" in house.robot.diagnostics(DiagnosticStatus.STALE)[0]
    ask(house.robot, id="a", command="go", name="kitchen")
    assert answers(house.robot, "a", "failed")[-1]["reason"] == "not_localised"
    assert not navigator.goals


def test_a_request_that_has_ended_does_not_run_when_a_stalled_node_resumes(house):
    house.start(OWNER)
    house.is_well()
    navigator, process = Navigator(house.robot), house.nodes[OWNER][1]
    with SceneClient(house.robot.get_namespace()) as client, ThreadPoolExecutor(1) as thread:
        process.send_signal(signal.SIGSTOP)
        going = thread.submit(client.go, "kitchen")
        house.robot.wait_until(going.done, "the client to give up")
        process.send_signal(signal.SIGCONT)
        house.robot.pause(3)
    assert going.result().reason == "ended" and not navigator.goals


def test_the_last_request_wins_and_each_of_a_burst_is_answered(house, scene_elm):
    scene_elm("edit", house.ground, "spot", "add", "tight", 10.9, 5)
    house.start(OWNER)
    house.is_well()
    robot, navigator = house.robot, Navigator(house.robot)
    robot.pause(1)
    ask(robot, id="patrol", command="patrol")
    ask(robot, id="go", command="go", name="kitchen")
    assert answers(robot, "patrol", "failed")[-1]["reason"] == "replaced"
    assert abs(navigator.goal - ROOMS[0]) < 1
    ask(robot, id="patrol", command="cancel")
    assert "another request runs" in answers(robot, "patrol", "done")[-1]["message"]
    for number in range(400):
        ask(robot, id=str(number), command="go", name=("tight", "attic", "kitchen")[number % 3])

    def ended():
        responses = (json.loads(each.data) for each in robot.responses)
        return {r["id"]: r["reason"] for r in responses if r["id"].isdigit() and "reason" in r}

    robot.wait_until(lambda: len(ended()) == 399, "all answers but the last trip's")
    assert "398" not in ended() and ended()["0"] == "no_free_floor"


def test_on_event_gets_no_event_from_before_its_request(house):
    house.start(OWNER)
    house.is_well()
    navigator, heard = Navigator(house.robot), []
    with SceneClient(house.robot.get_namespace()) as client, ThreadPoolExecutor(1) as thread:
        house.position = DOORS[1] + 0.8j
        house.robot.pause(1)
        going = thread.submit(client.go, "kitchen", on_event=heard.append)
        navigator.wait_for(1)
        navigator.end("succeed")
        house.robot.wait_until(going.done, "the arrival")
        earlier = [event["event"] for event in client.events(timeout=0.1)]
    assert [event["event"] for event in heard] == ["left", "entered"] and "passed" in earlier


def test_a_paused_simulation_ends_no_trip_and_changes_no_limit(house):
    robot, house.position, now = house.robot, ROOMS[1], Clock()
    clock = robot.create_publisher(Clock, "clock", 10)

    def tick():
        now.clock.sec, now.clock.nanosec = divmod(round(house.stamp * 1e9), 10**9)
        clock.publish(now)

    ticking = robot.create_timer(0.05, tick)
    house.start(OWNER, SPEED, use_sim_time=True, ros_arguments=["-r", "/clock:=clock"])
    house.is_well()
    navigator = Navigator(robot)
    ask(robot, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    navigator.goals[0].publish_feedback(NavigateToPose.Feedback())
    house.hears_limits(0)
    robot.wait_until(lambda: house.limits[-1].speed_limit == 60, "the room's speed")
    for timer in (ticking, house.sense):
        timer.cancel()
    count = len(house.limits)
    robot.pause(5.5)
    assert {limit.speed_limit for limit in house.limits[count:]} == {60}
    assert [each["state"] for each in answers(robot, "a", "running")] == ["running"]


def test_a_change_of_parameters_that_is_rejected_changes_nothing(robot):
    changes = Parameter("min_confidence", value=1.0), Parameter("places_path", value="/missing")
    request = SetParametersAtomically.Request(parameters=[p.to_parameter_msg() for p in changes])
    with node(robot, "scene_classifier"):
        robot.connect()
        answer = robot.call(SetParametersAtomically, "set_parameters_atomically", request)
        asked = GetParameters.Request(names=["min_confidence"])
        (value,) = robot.call(GetParameters, "get_parameters", asked).values
        assert not answer.result.successful and value.double_value == 0.35
        assert robot.ask(box_scan())[0] == "room"
