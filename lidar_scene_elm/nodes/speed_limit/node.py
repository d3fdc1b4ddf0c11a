"""scene_speed_limit: the label and the door distance in, a speed limit for Nav2 out."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import asdict

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Float32, String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.nodes.common.parameters import declare, warn_of_unknown_parameters
from lidar_scene_elm.nodes.common.runtime import every, latched
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.nodes.settings import LimitSettings, PlacesSettings
from lidar_scene_elm.places.navigation.speed import Governor

try:
    from nav2_msgs.msg import SpeedLimit
except ImportError:
    SpeedLimit = None

_CHECK_SECONDS = 0.2  # so that a stopped input is noticed well within a second
_RIVAL_SECONDS = 10.0  # for which another node's limit is reported
_REPEAT_SECONDS = 0.3  # a controller forgets the limit when it idles, or starts after it


class SceneSpeedLimit(Node):
    def __init__(self) -> None:
        super().__init__("scene_speed_limit")
        self._settings = declare(self, LimitSettings, live=True)
        self._governor, self._map = Governor(self._settings), None
        if (places := declare(self, PlacesSettings)).places_path:
            from lidar_scene_elm.nodes.speed_limit.map_speed import MapSpeed  # it needs Pillow

            self._map = MapSpeed(self, places, self._settings)
        self._caution, self._was_localised = "", False
        warn_of_unknown_parameters(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._label, self._label_at = UNKNOWN, -math.inf
        self._distance, self._distance_at = math.inf, math.inf  # it cannot stop before it starts
        self._percent, self._sent_at, self._reported_at = 0.0, -math.inf, -math.inf
        self._status = Status(self, "speed limit")
        self._limits = SpeedLimit and self.create_publisher(SpeedLimit, "speed_limit", 10)
        self._sent: deque[SpeedLimit] = deque(maxlen=100)
        self._rival_at = -math.inf
        if self._limits:  # by messages, since Nav2's route server holds an idle publisher
            self.create_subscription(SpeedLimit, "speed_limit", self._on_any_limit, 10)
        else:
            self.get_logger().warning("nav2_msgs is not installed, so speed_limit is off")
        self.create_subscription(Float32, "scene/door_distance", self._on_distance, 1)
        self.create_subscription(String, "scene/label", self._on_label, latched(1))
        self.create_subscription(String, "scene/caution", self._on_caution, latched(1))
        every(_CHECK_SECONDS, self, self._check)

    def _on_label(self, message: String) -> None:
        self._label, self._label_at = message.data, time.monotonic()
        self._publish()

    def _on_distance(self, message: Float32) -> None:
        self._distance, self._distance_at = message.data, time.monotonic()
        self._publish()

    def _on_caution(self, message: String) -> None:
        self._caution = message.data
        self._publish()

    def _on_any_limit(self, limit: SpeedLimit) -> None:
        if limit not in reversed(self._sent):
            self._rival_at = time.monotonic()

    def _stopped_input(self) -> str:
        oldest = time.monotonic() - self._settings.input_timeout
        if self._label_at < oldest:
            return "scene/label"
        return (
            "scene/door_distance" if self._distance_at < oldest or not self._distance >= 0 else ""
        )

    def _publish(self, *, again: bool = False) -> None:
        governor, by_the_map = self._governor, self._map.percent() if self._map else None
        governor.settings = self._map.speeds if self._map else self._settings
        governor.rise = self._settings.rise_per_second
        self._was_localised |= by_the_map is not None
        lost = self._was_localised and by_the_map is None
        doubtful = bool(self._stopped_input() or self._caution or lost)
        percent = governor.limit(
            time.monotonic(), self._label, self._distance, by_the_map, doubtful=doubtful
        )
        if percent != self._percent or again:
            self._percent, self._sent_at = percent, time.monotonic()
            if self._limits:
                limit = SpeedLimit(percentage=True, speed_limit=percent)
                limit.header.stamp = self.get_clock().now().to_msg()
                self._sent.append(limit)
                self._limits.publish(limit)

    def _check(self) -> None:
        now = time.monotonic()
        if self._map:
            self._map.refresh()
        self._publish(again=now - self._sent_at > _REPEAT_SECONDS)
        if now - self._reported_at > 2 * _CHECK_SECONDS:
            self._reported_at, heard = now, self._label_at > -math.inf
            values = {
                "percent": self._percent,
                "label": self._label,
                "door_distance": self._distance,
            }
            self._status.report(*self._state(), lambda: values, heard=heard)

    def _state(self) -> tuple[bytes, str]:
        if stopped := self._stopped_input():
            return (
                STALE,
                f"nothing usable on {self.resolve_topic_name(stopped)}, so the speed is careful",
            )
        if self._distance_at == math.inf:
            topic = self.resolve_topic_name("scene/door_distance")
            return STALE, f"nothing has come on {topic}, so the speed does not fall before doors"
        if self._caution:
            return WARN, f"the speed is careful, since {self._caution}"
        if self._map and self._map.problem:
            return WARN, f"the map's speeds: {self._map.problem}"
        topic = self.resolve_topic_name("speed_limit")
        if time.monotonic() - self._rival_at < _RIVAL_SECONDS:
            return WARN, f"another node publishes on {topic} too, and Nav2 obeys the last message"
        return OK, "limiting" if self._limits else "off: nav2_msgs is not installed"

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            self._settings = LimitSettings.pick(asdict(self._settings) | changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._map:
            self._map.use(self._settings)
        return SetParametersResult(successful=True)
