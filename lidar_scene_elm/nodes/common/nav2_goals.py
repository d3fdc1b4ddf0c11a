"""The goals that Nav2 is working on, and cancelling those of ours that nobody watches."""

from __future__ import annotations

from collections.abc import Callable, Collection

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node

from lidar_scene_elm.nodes.common.runtime import latched

OUR_ID_PREFIX = b"scene"
"""Our goals' ids start with this, so a node that has been respawned still knows them."""

_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)


class Nav2Goals:
    def __init__(self, node: Node) -> None:
        self.action = node.resolve_topic_name("navigate_to_pose")  # its topics follow a remap
        self._node, self._running = node, dict[bytes, GoalInfo]()
        self._statuses = node.create_subscription(
            GoalStatusArray, f"{self.action}/_action/status", self._on_statuses, latched(1)
        )
        self._cancel = node.create_client(CancelGoal, f"{self.action}/_action/cancel_goal")
        controller = node.resolve_topic_name("follow_path")
        self._halt = node.create_client(CancelGoal, f"{controller}/_action/cancel_goal")
        self._cancelled: set[bytes] = set()

    def halt_the_controller(self) -> None:
        """It follows its last path to the end, even if the navigator has died."""
        if self._halt.service_is_ready():
            self._halt.call_async(CancelGoal.Request())  # no id means every goal

    def running(self) -> set[bytes]:
        return set(self._running)

    def servers(self) -> frozenset[bytes]:
        """A server that is respawned gets another of these ids."""
        publishers = self._node.get_publishers_info_by_topic(self._statuses.topic_name)
        return frozenset(bytes(each.endpoint_gid) for each in publishers)

    def cancel_ours(self, but: Collection[bytes] = ()) -> None:
        """Each once."""
        self._cancelled &= self._running.keys()
        spared = self._cancelled.union(but)
        self._cancelled |= self.cancel(
            lambda key: key.startswith(OUR_ID_PREFIX) and key not in spared
        )

    def cancel(self, is_unwanted: Callable[[bytes], bool]) -> set[bytes]:
        """Returns the ids that Nav2 was asked to cancel."""
        goals = {key: goal for key, goal in self._running.items() if is_unwanted(key)}
        if not (goals and self._cancel.service_is_ready()):
            return set()
        for goal in goals.values():
            self._cancel.call_async(CancelGoal.Request(goal_info=GoalInfo(goal_id=goal.goal_id)))
        return set(goals)

    def _on_statuses(self, goals: GoalStatusArray) -> None:
        running = (goal.goal_info for goal in goals.status_list if goal.status in _RUNNING)
        self._running = {bytes(info.goal_id.uuid): info for info in running}
