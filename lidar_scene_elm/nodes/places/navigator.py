"""Sends Nav2 to a pose, and says how that goes."""

from __future__ import annotations

import math
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from lidar_scene_elm.base.errors import Failure
from lidar_scene_elm.nodes.common.nav2_goals import OUR_ID_PREFIX, Nav2Goals
from lidar_scene_elm.nodes.common.runtime import LiveNode
from lidar_scene_elm.places.places import Pose
from lidar_scene_elm.scan.messages import quaternion_of

try:
    from nav2_msgs.action import NavigateToPose
except ImportError:
    NavigateToPose = None

_SECONDS_TO_FIND, _SECONDS_TO_ANSWER = 3.0, 10.0  # that Nav2 is given
_SECONDS_OF_SILENCE = 4.0  # after its feedback; DDS takes 20 s to notice that a process was killed
_SECONDS_TO_EXPLAIN = 0.4  # news of the goal that has replaced another may come so much later
_CODES = {  # of Nav2's controller and planner, for Jazzy's results, which have no words
    0: "",
    104: "the controller has exceeded its failure_tolerance",
    105: "the robot makes no progress",
    205: "the robot stands in an obstacle",
    206: "the goal lies in an obstacle",
    208: "there is no path",
}


@dataclass(eq=False)
class NavGoal:
    name: str
    goal: Any
    on_accepted: Callable[[], None]
    on_end: Callable[[Failure | None], None]
    sent_at: float = math.inf
    asked_at: float = field(default_factory=time.monotonic)  # finding Nav2 takes real time
    id: bytes = field(
        default_factory=lambda: OUR_ID_PREFIX + uuid.uuid4().bytes[len(OUR_ID_PREFIX) :]
    )
    servers: frozenset[bytes] | None = None  # those that there were when it was sent
    goal_handle: Any = None  # once Nav2 has answered
    cancel_requested: bool = False
    heard_at: float = math.inf  # its last feedback
    aborted: tuple[float, str] | None = None  # when, and Nav2's reason

    @property
    def is_waiting(self) -> bool:
        """To be sent."""
        return self.servers is None


class Navigator:
    def __init__(self, node: LiveNode) -> None:
        self.seconds = node.seconds
        self._goals = Nav2Goals(node)
        self._client = NavigateToPose and ActionClient(node, NavigateToPose, self._goals.action)
        self._trips: list[NavGoal] = []  # that have not ended, the oldest first
        self._served_at = -math.inf

    @property
    def is_idle(self) -> bool:
        return not self._trips

    @property
    def is_installed(self) -> bool:
        return bool(self._client)

    def goals_of_others(self) -> set[bytes]:
        return {key for key in self._goals.running() if not key.startswith(OUR_ID_PREFIX)}

    def go(
        self,
        name: str,
        frame: str,
        pose: Pose,
        on_accepted: Callable[[], None],
        on_end: Callable[[Failure | None], None],
    ) -> NavGoal:
        """`on_end` gets None when Nav2 says that it has succeeded."""
        goal = NavigateToPose.Goal()  # its stamp stays zero, which suits any clock
        where, turn = goal.pose.pose.position, goal.pose.pose.orientation
        goal.pose.header.frame_id, where.x, where.y = frame, float(pose[0]), float(pose[1])
        *_, turn.z, turn.w = quaternion_of(pose[2])
        for trip in [trip for trip in self._trips if trip.is_waiting]:
            self._end(trip, Failure("replaced", f"replaced by {name}"))
        self._trips.append(trip := NavGoal(name, goal, on_accepted, on_end))
        self._send(trip)
        return trip

    def cancel(self, trip: NavGoal) -> None:
        if trip not in self._trips:
            return
        trip.cancel_requested = True
        if trip.goal_handle:
            trip.goal_handle.cancel_goal_async()
        elif trip.is_waiting:
            self._end(trip, Failure("cancelled", "cancelled"))

    def check(self) -> None:
        """Call it now and then."""
        self._goals.cancel_ours(but={trip.id for trip in self._trips})
        for trip in list(self._trips):
            self._send(trip)
            if trip in self._trips and (failure := self._failure_of(trip)):
                if failure.reason == "no_nav2" and trip.goal_handle:
                    self._goals.halt_the_controller()
                self._end(trip, failure)

    def _send(self, trip: NavGoal) -> None:
        def on_feedback(_: object) -> None:
            trip.heard_at = self.seconds()

        if self._client.server_is_ready():
            self._served_at = time.monotonic()
            # One at a time, since a burst would overflow the action's queues.
            is_busy = any(not each.is_waiting and not each.goal_handle for each in self._trips)
            if trip.is_waiting and not is_busy:
                trip.servers, trip.sent_at = self._goals.servers(), self.seconds()
                answer = self._client.send_goal_async(
                    trip.goal, on_feedback, goal_uuid=UUID(uuid=list(trip.id))
                )
                answer.add_done_callback(partial(self._on_answer, trip))

    def _failure_of(self, trip: NavGoal) -> Failure | None:
        now, action = self.seconds(), self._goals.action
        if trip.aborted:
            return self._why_aborted(trip) if now - trip.aborted[0] > _SECONDS_TO_EXPLAIN else None
        if time.monotonic() - max(self._served_at, trip.asked_at) > _SECONDS_TO_FIND:
            since = "" if trip.is_waiting else " any more"
            return Failure("no_nav2", f"no Nav2: nothing serves {action}{since}")
        if trip.servers and self._goals.servers() - trip.servers:
            return Failure("no_nav2", "no Nav2: it has started anew, and forgotten the goal")
        if now - trip.heard_at > _SECONDS_OF_SILENCE:
            return Failure("no_nav2", "no Nav2: it has fallen silent")
        if not trip.goal_handle and now - trip.sent_at > _SECONDS_TO_ANSWER:
            return Failure("no_nav2", "no Nav2: it does not answer")
        return None

    def _why_aborted(self, trip: NavGoal) -> Failure:
        """Nav2 also aborts a goal that it replaces, and a replacement that it refuses."""
        running, index = self._goals.running() - {trip.id}, self._trips.index(trip)
        if newer := [
            each for each in self._trips[index + 1 :] if each.goal_handle and not each.aborted
        ]:
            return Failure("replaced", f"replaced by {newer[0].name}")
        if older := [each for each in self._trips[:index] if each.id in running]:
            return Failure("rejected", f"rejected by Nav2, which goes on to {older[0].name}")
        if running:
            return Failure("replaced", "replaced by another goal")
        return Failure("aborted", f"aborted by Nav2{trip.aborted and trip.aborted[1]}")

    def _on_answer(self, trip: NavGoal, answer: Future) -> None:
        handle = answer.result()
        if not handle.accepted:
            self._end(trip, Failure("rejected", "rejected by Nav2, which may not be active yet"))
        elif trip in self._trips:
            trip.goal_handle = handle
            handle.get_result_async().add_done_callback(partial(self._on_result, trip))
            if trip.cancel_requested:
                handle.cancel_goal_async()
            else:
                trip.on_accepted()

    def _on_result(self, trip: NavGoal, outcome: Future) -> None:
        status, result = outcome.result().status, outcome.result().result
        if status == GoalStatus.STATUS_SUCCEEDED:
            self._end(trip, None)
        elif status == GoalStatus.STATUS_CANCELED:
            self._end(trip, Failure("cancelled", "cancelled"))
        else:  # Humble's result has neither field
            code = getattr(result, "error_code", 0)
            detail = getattr(result, "error_msg", "") or _CODES.get(code, f"error code {code}")
            trip.aborted = self.seconds(), f": {detail}" if detail else ""

    def _end(self, trip: NavGoal, failure: Failure | None) -> None:
        if trip in self._trips:
            self._trips.remove(trip)
            trip.on_end(failure)
