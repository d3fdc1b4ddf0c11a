"""Requests, the client, `go` and `patrol` over DDS, with a real action server as the navigator."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from floors import CORRIDOR, DOORS, ROOMS, edit, place_at
from live import Robot, kill, node
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from scenes import link
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from lidar_scene_elm import SceneClient, load_places
from lidar_scene_elm.demo.process import running
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.recordings.writer import Moving, serialised

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


class Navigator:
    """Like Nav2's, it aborts a goal that a new one replaces. Success moves the robot there."""

    def __init__(self, robot, action="navigate_to_pose"):
        self.robot, self.goals, self.accepts, self.replaces = robot, [], True, True
        self.server = ActionServer(
            robot,
            NavigateToPose,
            action,
            self._result,
            goal_callback=lambda _: GoalResponse.ACCEPT if self.accepts else GoalResponse.REJECT,
            handle_accepted_callback=self._take,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    @property
    def goal(self):
        position = self.goals[-1].request.pose.pose.position
        return complex(position.x, position.y)

    def _take(self, goal):
        if self.goals and self.goals[-1].is_active and self.replaces:
            self.end("abort")
        self.goals.append(goal)
        if not self.replaces:
            self.end("abort")

    def wait_for(self, count):
        self.robot.wait_until(lambda: len(self.goals) == count, f"goal {count}")
        self.robot.pause(0.3)

    def end(self, how, why="", number=-1, at=None):
        if how == "succeed":
            self.robot.position = self.goal if at is None else at
        self.goals[number].ending = how, why
        self.goals[number].execute()

    def confirm_the_cancel(self):
        self.robot.wait_until(lambda: self.goals[-1].is_cancel_requested, "the cancel")
        self.end("canceled")

    def _result(self, goal):
        getattr(goal, goal.ending[0])()
        return NavigateToPose.Result(error_msg=goal.ending[1])


@pytest.fixture
def home(robot, folder):
    """A running scene_places, with a kitchen and a living room. The robot is in the corridor."""
    for point, name in zip(ROOMS, ("Kitchen", "living room"), strict=False):
        edit(folder, place_at(load_places(folder), point), name=name)
    with node(robot, "scene_places", places_path=str(folder), door_wait_seconds=2) as robot.process:
        robot.statuses = robot.listen(String, "scene/go_to_status", latched(100))
        robot.responses = robot.listen(String, "scene/response")
        robot.requests, robot.json = (
            robot.publisher(String, f"scene/{n}") for n in ("go_to", "request")
        )
        robot.position, robot.prefix, frames = CORRIDOR, "", robot.publisher(TFMessage, "tf")

        def localise():
            names, at = (robot.prefix + name for name in ("map", "base_link")), robot.position
            frames.publish(serialised(Moving(0.0, link(*names, x=at.real, y=at.imag))))

        robot.create_timer(0.05, localise)
        robot.diagnostics(DiagnosticStatus.OK)
        yield robot


def ask(robot, **request):
    robot.json.publish(String(data=json.dumps(request)))


def answers(robot, key, state):
    """The responses to that request, once one has that state."""

    def own():
        return [each for each in (json.loads(r.data) for r in robot.responses) if each["id"] == key]

    robot.wait_until(lambda: state in [each["state"] for each in own()], f"{key} to be {state}")
    return own()


@contextmanager
def going(robot, *name, verb="go"):
    command = [sys.executable, "-m", "lidar_scene_elm", verb, *name]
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
    home.prefix = f"{prefix}/"
    home.pause(0.5)
    home.diagnostics(DiagnosticStatus.OK)
    home.requests.publish(String(data="kitchen"))
    navigator.wait_for(1)
    assert navigator.goals[0].request.pose.header.frame_id == f"{prefix}/map"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_cancels_the_goal(home, number):
    navigator = Navigator(home)
    with going(home, "kitchen") as go:
        navigator.wait_for(1)
        go.send_signal(number)
        home.wait_until(lambda: navigator.goals[0].is_cancel_requested, "the cancel")
        navigator.end("canceled")
        assert ending(home, go) == (1, "scene_elm: error: failed to reach Kitchen: cancelled")


def test_success_short_of_the_place_is_no_arrival(home):
    navigator = Navigator(home)
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    navigator.end("succeed", at=2 + 1.3j)
    assert answers(home, "a", "failed")[-1]["reason"] == "stopped_short"


def test_two_clients_get_their_own_outcomes_and_a_refused_replacement_ends_nothing(home):
    navigator = Navigator(home)
    for number, key in enumerate("abc", 1):
        navigator.replaces = key != "c"
        ask(home, id=key, command="go", name="kitchen")
        navigator.wait_for(number)
    assert answers(home, "a", "failed")[-1]["reason"] == "replaced"
    assert answers(home, "c", "failed")[-1]["reason"] == "rejected"
    home.pause(1.5)
    navigator.end("succeed", number=1)
    assert [each["state"] for each in answers(home, "b", "done")] == ["running", "done"]


def test_a_bad_request_names_its_cause_and_disturbs_no_trip(home):
    navigator = Navigator(home)
    ask(home, id="trip", command="go", name="kitchen")
    navigator.wait_for(1)
    for text, cause in {
        "{": "not JSON",
        "[" * 30_000: "not JSON",
        "[]": "JSON object",
        '{"id": "x", "command": "fly"}': "command must be one of",
        '{"id": 5, "command": "cancel"}': "id must be text",
        '{"id": "x", "command": "go", "name": 5}': "name must be text",
        '{"id": "x", "command": "patrol", "names": "ab"}': "list of texts",
        '{"id": "\\ud800", "command": "go", "name": "\\ud800<b>"}': "unknown name",
        json.dumps({"command": "cancel", "id": "x" * 70_000}): "over 64 kB",
    }.items():
        count = len(home.responses)
        home.json.publish(String(data=text))
        home.wait_until(lambda count=count: len(home.responses) > count, cause)
        response = json.loads(home.responses[-1].data)
        assert response["state"] == "failed" and cause in response["message"]
    ask(home, id="m", command="mark", name="sofa")
    ask(home, id="m", command="cancel")  # as after Ctrl-C in a script
    answers(home, "m", "done")
    assert not navigator.goals[0].is_cancel_requested
    ask(home, id="stop", command="cancel")
    navigator.confirm_the_cancel()
    assert answers(home, "trip", "failed")[-1]["reason"] == "cancelled" and answers(
        home, "stop", "done"
    )


def test_a_spot_is_marked_and_gone_to_and_a_door_is_faced_from_the_robots_side(home, folder):
    navigator, home.position = Navigator(home), 6 + 6j
    home.pause(0.5)
    ask(home, id="mark", command="mark", name="sofa")
    assert answers(home, "mark", "done") and load_places(folder).spots == (("sofa", (6, 6, 0)),)
    ask(home, id="door", command="go", name="living room_door")
    navigator.wait_for(1)
    turn = navigator.goals[0].request.pose.pose.orientation
    assert abs(navigator.goal - DOORS[1] - 1.1j) < 0.15 and turn.z / turn.w == pytest.approx(
        -1, abs=0.2
    )
    navigator.end("succeed")
    assert answers(home, "door", "done")
    ask(home, id="spot", command="go", name="sofa")
    navigator.wait_for(2)
    navigator.end("succeed", at=6 + 5j)
    assert (
        navigator.goal == 6 + 6j
        and answers(home, "spot", "failed")[-1]["reason"] == "stopped_short"
    )


def test_a_patrol_visits_every_room_in_a_short_order_and_says_what_it_skipped(home):
    navigator, home.position = Navigator(home), ROOMS[2]
    with going(home, verb="patrol") as patrol:
        for number, how in enumerate(("succeed", "abort", "succeed"), 1):
            navigator.wait_for(number)
            assert abs(navigator.goal - ROOMS[-number]) < 1
            navigator.end(how, "no path")
        status, said = ending(home, patrol)
    assert status == 1 and said.endswith("Kitchen; skipped living room: aborted by Nav2: no path")
    with going(home, "kitchen", verb="patrol") as patrol:
        navigator.wait_for(4)
        navigator.end("succeed")
        assert ending(home, patrol) == (0, "reached Kitchen")


@pytest.mark.parametrize("then", ["open", "shut", "unknown", "another goal"])
def test_the_robot_waits_before_a_shut_door(home, then):
    navigator, doors = Navigator(home), home.publisher(String, "scene/door_states", latched(1))
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    doors.publish(String(data='{"Kitchen_door": "shut", "living room_door": "shut"}'))
    navigator.wait_for(2)
    assert abs(navigator.goal - DOORS[0] + 1.1j) < 0.15
    assert answers(home, "a", "running")[-1]["door"] == "Kitchen_door"
    navigator.end("succeed")
    if then == "open":
        doors.publish(String(data='{"Kitchen_door": "open"}'))
        navigator.wait_for(3)
        navigator.end("succeed")
        assert answers(home, "a", "done")
    elif then == "another goal":
        (rviz := ActionClient(home, NavigateToPose, "navigate_to_pose")).wait_for_server()
        rviz.send_goal_async(NavigateToPose.Goal())
        assert answers(home, "a", "failed")[-1]["reason"] == "replaced"
    else:
        doors.publish(String(data=json.dumps({"Kitchen_door": then})))
        last = answers(home, "a", "failed")[-1]
        assert (last["reason"], last["door"]) == ("door_shut", "Kitchen_door")


def test_a_visit_whose_second_goal_is_refused_takes_back_its_first(home):
    navigator, doors = Navigator(home), home.publisher(String, "scene/door_states", latched(1))
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    navigator.accepts = False
    doors.publish(String(data='{"Kitchen_door": "shut"}'))
    assert answers(home, "a", "failed")[-1]["reason"] == "rejected"
    navigator.confirm_the_cancel()


@pytest.mark.parametrize("how", ["closed", "a twin appears"])
def test_a_client_that_gives_up_leaves_no_request_waiting_at_a_door(home, how):
    navigator, doors = Navigator(home), home.publisher(String, "scene/door_states", latched(1))
    doors.publish(String(data='{"Kitchen_door": "shut"}'))
    with ThreadPoolExecutor(2) as threads, SceneClient(home.get_namespace()) as client:
        trip = threads.submit(client.go, "kitchen")
        navigator.wait_for(1)
        navigator.end("succeed")
        home.pause(0.3)
        if how == "closed":
            threads.submit(client.close)
        else:
            home.create_publisher(String, "scene/response", 1)
        hears(home, "cancelled")
        home.wait_until(trip.done, "the answer")
        home.pause(0.5)
    assert not trip.result().ok


@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_the_robot_stops_when_scene_places_ends(home, how):
    navigator = Navigator(home)
    with going(home, "kitchen") as go:
        navigator.wait_for(1)
        kill(home.process) if how == "killed" else home.process.send_signal(signal.SIGHUP)
        navigator.confirm_the_cancel()
        status, said = ending(home, go)
    assert status == 1 and said.endswith("scene_places has ended")
    home.process.wait(30)


def test_when_nav2_gives_up_the_robot_looks_at_the_next_door_and_outwaits_the_costmap(home):
    navigator, doors = Navigator(home), home.publisher(String, "scene/door_states", latched(1))
    doors.publish(String(data='{"Kitchen_door": "unknown"}'))
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    kitchen = navigator.goal
    navigator.end("abort", "no path")
    navigator.wait_for(2)
    assert abs(navigator.goal - DOORS[0] + 1.1j) < 0.15
    doors.publish(String(data='{"Kitchen_door": "shut"}'))
    navigator.wait_for(3)
    navigator.end("succeed")
    doors.publish(String(data='{"Kitchen_door": "open"}'))
    for count, ending in ((4, "abort"), (5, "succeed")):
        navigator.wait_for(count)
        assert navigator.goal == kitchen
        navigator.end(ending)
    assert "Kitchen_door" in [each.get("door") for each in answers(home, "a", "done")]


def test_a_door_that_is_open_when_looked_at_leaves_nav2_its_reason(home):
    navigator, doors = Navigator(home), home.publisher(String, "scene/door_states", latched(1))
    doors.publish(String(data='{"Kitchen_door": "open"}'))
    ask(home, id="a", command="go", name="kitchen")
    for count, ending in enumerate(("abort", "succeed", "abort"), 1):
        navigator.wait_for(count)
        navigator.end(ending, "no path")
    assert answers(home, "a", "failed")[-1]["message"].endswith("aborted by Nav2: no path")


def test_a_navigator_that_falls_silent_ends_the_trip_and_the_controller_is_halted(home):
    navigator, controller = Navigator(home), Navigator(home, "follow_path")
    (follow := ActionClient(home, NavigateToPose, "follow_path")).wait_for_server()
    follow.send_goal_async(NavigateToPose.Goal())
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    navigator.goals[0].publish_feedback(NavigateToPose.Feedback())
    assert answers(home, "a", "failed")[-1]["reason"] == "no_nav2"
    controller.confirm_the_cancel()


def test_a_respawned_scene_places_stops_the_trip_that_nobody_watches(home, folder):
    navigator = Navigator(home)
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    kill(home.process)
    with node(home, "scene_places", places_path=str(folder)):
        navigator.confirm_the_cancel()


def test_a_respawned_nav2_ends_the_trip(home):
    navigator = Navigator(home)
    ask(home, id="a", command="go", name="kitchen")
    navigator.wait_for(1)
    navigator.server.destroy()
    Navigator(home)
    assert "started anew" in answers(home, "a", "failed")[-1]["message"]


def test_a_remapped_action_takes_its_status_topic_along(robot, folder):
    remap = ["-r", "navigate_to_pose:=drive"]
    with node(robot, "scene_places", ros_arguments=remap, places_path=str(folder)):
        navigator, rviz = Navigator(robot, "drive"), ActionClient(robot, NavigateToPose, "drive")
        frames, here = robot.publisher(TFMessage, "tf"), link("map", "base_link", x=7, y=1.3)
        robot.create_timer(0.05, lambda: frames.publish(serialised(Moving(0.0, here))))
        with going(robot, "room_2") as go:
            navigator.wait_for(1)
            rviz.send_goal_async(NavigateToPose.Goal())
            assert ending(robot, go)[1].endswith("replaced by another goal")


def test_the_client_lists_rooms_sends_the_robot_and_hears_events(home):
    def script():
        with SceneClient(home.get_namespace()) as client:
            return (
                client.rooms(),
                client.go("kitchen"),
                list(client.events(timeout=1)),
                client.place(),
            )

    navigator = Navigator(home)
    with ThreadPoolExecutor(1) as thread:
        running_script = thread.submit(script)
        navigator.wait_for(1)
        navigator.end("succeed", at=DOORS[0] + 0.8j)
        home.wait_until(running_script.done, "the script")
    rooms, response, events, place = running_script.result()
    assert rooms[:2] == ["Kitchen", "living room"] and response.ok and place == "Kitchen"
    assert [each["event"] for each in events[-3:]] == ["left", "passed", "entered"]


def test_the_tutorials_script_patrols_and_prints_each_shut_door(home):
    navigator, doors = Navigator(home), home.publisher(String, "scene/door_states", latched(1))
    script = Path(__file__).parents[1] / "examples" / "patrol.py"
    assert (
        script.read_text().partition("\n\n")[2]
        in (script.parents[1] / "docs" / "tutorial.md").read_text()
    )
    home.position = ROOMS[1]
    with running([sys.executable, script, home.get_namespace()], **PIPES) as process:
        for number in range(1, 4):
            navigator.wait_for(number)
            if number == 2:  # behind the robot, which started at the living room
                home.position = CORRIDOR
                home.pause(0.3)
                doors.publish(String(data='{"living room_door": "shut"}'))
            navigator.end("succeed")
        home.wait_until(lambda: process.poll() is not None, "the script")
        assert process.returncode == 0 and "living room_door is shut" in process.stdout.read()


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
