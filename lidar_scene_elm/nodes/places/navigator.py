"""Sends Nav2 to one goal at a time, and says how that goes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from lidar_scene_elm.nodes.common.go_status import CANCELLED, REPLACED, arrived, failed, going
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.places.places import Pose
from lidar_scene_elm.scan.messages import quaternion_of

try:
    from nav2_msgs.action import NavigateToPose
except ImportError:
    NavigateToPose = None

_ACTION = "navigate_to_pose"
_SECONDS_TO_FIND, _SECONDS_TO_ANSWER = 3.0, 10.0  # that Nav2 is given
_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)


@dataclass(eq=False)
class _Trip:
    name: str
    goal: Any
    asked_at: float
    sent: bool = False
    accepted: Any = None  # the goal's handle, once Nav2 has answered
    unwanted: bool = False


class Navigator:
    def __init__(self, node: Node, tell: Callable[[str], None]) -> None:
        self._node, self._tell = node, tell
        self._client = NavigateToPose and ActionClient(node, NavigateToPose, _ACTION)
        self._trips: list[_Trip] = []  # that have not ended, the oldest first
        self._active_goals: set[bytes] = set()  # ours and others'
        self._served_at = -math.inf
        self._aborted: list[tuple[_Trip, str]] = []
        topic = f"{_ACTION}/_action/status"
        node.create_subscription(GoalStatusArray, topic, self._on_statuses, latched(1))

    def go(self, name: str, frame: str, pose: Pose) -> None:
        if not self._client:
            self._tell(failed(name, "no Nav2: nav2_msgs is not installed"))
            return
        goal = NavigateToPose.Goal()  # its stamp stays zero, which suits any clock
        where, turn = goal.pose.pose.position, goal.pose.pose.orientation
        goal.pose.header.frame_id, where.x, where.y = frame, float(pose[0]), float(pose[1])
        *_, turn.z, turn.w = quaternion_of(pose[2])
        for trip in [trip for trip in self._trips if not trip.sent]:
            self._fail(trip, f"{REPLACED} by {name}")
        self._trips.append(_Trip(name, goal, time.monotonic()))
        self.check()

    def cancel(self) -> None:
        for trip in list(self._trips):
            trip.unwanted = True
            if trip.accepted:
                trip.accepted.cancel_goal_async()
            elif not trip.sent:
                self._fail(trip, CANCELLED)

    def check(self) -> None:
        """Call it now and then."""
        self._explain_aborts()
        for trip in list(self._trips):
            now, ready = time.monotonic(), self._client.server_is_ready()
            self._served_at = now if ready else self._served_at
            if ready and not trip.sent:
                trip.sent = True
                answer = self._client.send_goal_async(trip.goal)
                answer.add_done_callback(partial(self._on_answer, trip))
            elif now - max(self._served_at, trip.asked_at) > _SECONDS_TO_FIND:
                if trip.accepted:  # in case only the network has failed
                    trip.accepted.cancel_goal_async()
                action = self._node.resolve_topic_name(_ACTION)
                self._fail(trip, f"no Nav2: nothing serves {action}" + " any more" * trip.sent)
            elif not trip.accepted and now - trip.asked_at > _SECONDS_TO_ANSWER:
                self._fail(trip, "no Nav2: it does not answer")

    def _on_answer(self, trip: _Trip, answer: Future) -> None:
        handle = answer.result()
        if not handle.accepted:
            self._fail(trip, "rejected by Nav2, which may not be active yet")
            return
        if trip.unwanted or trip not in self._trips:  # the robot must not leave unannounced
            handle.cancel_goal_async()
        if trip in self._trips:
            for earlier in self._trips[: self._trips.index(trip)]:
                self._fail(earlier, f"{REPLACED} by {trip.name}")
            trip.accepted = handle
            self._tell(going(trip.name))
            handle.get_result_async().add_done_callback(partial(self._on_result, trip))

    def _on_result(self, trip: _Trip, outcome: Future) -> None:
        status, result = outcome.result().status, outcome.result().result
        if status == GoalStatus.STATUS_SUCCEEDED:
            self._end(trip, arrived(trip.name))
        elif status == GoalStatus.STATUS_CANCELED:
            self._fail(trip, CANCELLED)
        else:  # Humble's result has neither field
            code = getattr(result, "error_code", 0)
            detail = getattr(result, "error_msg", "") or (f"error code {code}" if code else "")
            self._aborted.append((trip, f": {detail}" if detail else ""))

    def _explain_aborts(self) -> None:
        """Nav2 also aborts a goal that it replaces. News of the new one may come a little later."""
        while self._aborted:
            trip, detail = self._aborted.pop()
            if self._active_goals - {bytes(trip.accepted.goal_id.uuid)}:
                self._fail(trip, f"{REPLACED} by another goal")
            else:
                self._fail(trip, f"aborted by Nav2{detail}")

    def _on_statuses(self, goals: GoalStatusArray) -> None:
        active = (goal for goal in goals.status_list if goal.status in _ACTIVE)
        self._active_goals = {bytes(goal.goal_info.goal_id.uuid) for goal in active}

    def _fail(self, trip: _Trip, reason: str) -> None:
        self._end(trip, failed(trip.name, reason))

    def _end(self, trip: _Trip, status: str) -> None:
        if trip in self._trips:
            self._trips.remove(trip)
            self._tell(status)
