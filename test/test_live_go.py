"""scene/go_to and `scene_elm go` over DDS, with a real action server as the navigator."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import ROOMS, edit, place_at
from live import Robot, node
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from scenes import link
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from lidar_scene_elm import load_places
from lidar_scene_elm.demo.process import running
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.writer import Moving, serialised

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


class Navigator:
    """Like Nav2's, it aborts a goal that a new one replaces."""

    def __init__(self, robot):
        self.robot, self.goals, self.accepts = robot, [], True
        self.server = ActionServer(
            robot,
            NavigateToPose,
            "navigate_to_pose",
            self._result,
            goal_callback=lambda _: GoalResponse.ACCEPT if self.accepts else GoalResponse.REJECT,
            handle_accepted_callback=self._take,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _take(self, goal):
        if self.goals and self.goals[-1].is_active:
            self.end("abort")
        self.goals.append(goal)

    def wait_for(self, count):
        self.robot.wait_until(lambda: len(self.goals) == count, f"goal {count}")
        self.robot.pause(0.3)

    def end(self, how, why=""):
        self.goals[-1].ending = how, why
        self.goals[-1].execute()

    def _result(self, goal):
        getattr(goal, goal.ending[0])()
        return NavigateToPose.Result(error_msg=goal.ending[1])


@pytest.fixture
def home(robot, folder):
    """A running scene_places, which has a kitchen and a living room."""
    for point, name in zip(ROOMS, ("Kitchen", "living room"), strict=False):
        edit(folder, place_at(load_places(folder), point), name=name)
    with node(robot, "scene_places", places_path=str(folder)) as robot.process:
        robot.statuses = robot.listen(String, "scene/go_to_status", latched(100))
        robot.requests = robot.publisher(String, "scene/go_to")
        yield robot


@contextmanager
def going(robot, *name):
    command = [sys.executable, "-m", "lidar_scene_elm", "go", *name]
    with running([*command, "--namespace", robot.get_namespace()], **PIPES) as process:
        yield process


def ending(robot, process):
    robot.wait_until(lambda: process.poll() is not None, "the command to end")
    return process.returncode, process.stdout.read().splitlines()[-1]


def hears(robot, status):
    robot.wait_until(lambda: robot.statuses and status in robot.statuses[-1].data, status)


def test_it_arrives_although_the_place_is_renamed_on_the_way(home, folder, scene_elm):
    navigator, elsewhere = Navigator(home), Navigator(Robot())
    with going(home, " kitchen ") as go:
        navigator.wait_for(1)
        scene_elm("edit", folder, "rename", "Kitchen", "galley")
        home.pause(1.5)
        navigator.end("succeed")
        assert ending(home, go) == (0, "arrived at Kitchen")
    assert [each.data for each in home.statuses] == ["going to Kitchen", "arrived at Kitchen"]
    goal = navigator.goals[0].request.pose
    position = goal.pose.position.x, goal.pose.position.y
    assert (goal.header.frame_id, position) == ("map", load_places(folder).named("galley").pose[:2])
    elsewhere.robot.pause(0.2)
    assert not elsewhere.goals
    elsewhere.robot.destroy_node()


def test_each_failure_has_its_reason(home, folder, scene_elm):
    def reason(*name):
        with going(home, *name) as go:
            status, said = ending(home, go)
        assert status == 1
        return said

    assert "no Nav2: nothing serves" in reason("living", "room")
    navigator = Navigator(home)
    assert reason("kichen").endswith("no place named 'kichen'; did you mean 'Kitchen'?")
    navigator.accepts = False
    assert "Kitchen: rejected" in reason("kitchen")
    navigator.accepts = True
    with going(home, "kitchen") as go:
        navigator.wait_for(1)
        navigator.end("abort", "no path")
        assert ending(home, go)[1].endswith("aborted by Nav2: no path")
    scene_elm("edit", folder, "keepout", "add", 0, 2, 4.8, 8)
    assert "no free floor outside the keep-out zones" in reason("kitchen")
    home.requests.publish(String(data="living room"))
    navigator.wait_for(2)
    navigator.server.destroy()
    hears(home, "any more")


def test_a_goal_is_replaced_by_ours_or_by_anothers(home):
    navigator = Navigator(home)
    with going(home, "kitchen") as first:
        navigator.wait_for(1)
        with going(home, "KITCHEN") as second:
            status, said = ending(home, first)
            assert status == 1 and "Kitchen: replaced by" in said
            home.requests.publish(String(data="attic"))
            hears(home, "unknown name")
            assert second.poll() is None
            rviz = ActionClient(home, NavigateToPose, "navigate_to_pose")
            home.wait_until(rviz.server_is_ready, "the navigator")
            rviz.send_goal_async(NavigateToPose.Goal())
            assert ending(home, second)[1].endswith("replaced by another goal")


def test_the_goal_is_in_the_map_of_a_robot_whose_frames_have_a_prefix(home):
    navigator, prefix = Navigator(home), home.get_namespace().strip("/")
    here = link(f"{prefix}/map", f"{prefix}/base_link", x=7, y=1)
    frames = home.publisher(TFMessage, "tf")
    home.diagnostics(DiagnosticStatus.OK, lambda: frames.publish(serialised(Moving(0.0, here))))
    home.requests.publish(String(data="kitchen"))
    navigator.wait_for(1)
    assert navigator.goals[0].request.pose.header.frame_id == f"{prefix}/map"


def test_ctrl_c_cancels_the_goal(home):
    navigator = Navigator(home)
    with going(home, "kitchen") as go:
        navigator.wait_for(1)
        go.send_signal(signal.SIGINT)
        home.wait_until(lambda: navigator.goals[0].is_cancel_requested, "the cancel")
        navigator.end("canceled")
        assert ending(home, go) == (1, "scene_elm: error: failed to reach Kitchen: cancelled")


def test_without_scene_places_it_says_how_to_start_that(robot):
    with going(robot, "kitchen") as go:
        status, said = ending(robot, go)
    assert status == 1 and "no scene_places listens" in said


@pytest.mark.parametrize(("how", "status"), [("succeed", 0), ("abort", 1), ("", 1)])
def test_the_example_exits_0_only_on_arrival(robot, folder, how, status):
    navigator, room = Navigator(robot), place_at(load_places(folder), ROOMS[1])
    navigator.accepts = bool(how)
    command = [sys.executable, Path(__file__).parents[1] / "examples" / "go_to_place.py", folder]
    command += [room.name, "--ros-args", "-r", f"__ns:={robot.get_namespace()}"]
    with running(command, **PIPES) as example:
        if how:
            navigator.wait_for(1)
            assert navigator.goals[0].request.pose.pose.position.x == room.pose[0]
            navigator.end(how)
        robot.wait_until(lambda: example.poll() is not None, "the example to end")
        assert example.returncode == status and (how or "rejected" in example.stdout.read())
