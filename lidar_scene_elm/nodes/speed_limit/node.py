"""scene_speed_limit: the label and the door distance in, a speed limit for Nav2 out."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from std_msgs.msg import Float32, String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.nodes.common.live_places import LivePlaces
from lidar_scene_elm.nodes.common.parameters import check_given_parameters, declare
from lidar_scene_elm.nodes.common.runtime import LiveNode, every, latched
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.nodes.common.tf_input import LiveLocalisation
from lidar_scene_elm.nodes.settings import LimitSettings, RobotSettings
from lidar_scene_elm.places.navigation.speed import Governor, SpeedSettings

if TYPE_CHECKING:
    from lidar_scene_elm.places.navigation.floors import Floor

try:
    from nav2_msgs.msg import SpeedLimit
except ImportError:
    SpeedLimit = None

_CHECK_SECONDS = 0.2  # so that a stopped input is noticed well within a second
_SECONDS_TO_START = 1.0  # a save may hold the folder for longer, and Nav2 has no limit meanwhile
_RIVAL_SECONDS = 10.0  # for which another node's limit is reported
_REPEAT_SECONDS = 0.3  # a controller forgets the limit when it idles, or starts after it


class MapSpeeds(NamedTuple):
    floor: Floor
    speeds: SpeedSettings
    mask: np.ndarray


class SceneSpeedLimit(LiveNode):
    def __init__(self) -> None:
        super().__init__("scene_speed_limit")
        self._settings = declare(self, LimitSettings, live=True)
        robot, self._governor = declare(self, RobotSettings), Governor(self._settings)
        self._where = LiveLocalisation(robot.base_frame, self.get_namespace(), robot.pose_timeout)
        self._map: MapSpeeds | None = None
        self._caution = ""
        self._was_localised = self._hears_tf = self._is_ending = False
        self._places = LivePlaces(self, self._speeds_of, self._use)
        self._given = set(check_given_parameters(self))
        self._places.start(_SECONDS_TO_START)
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

    def finish(self) -> bool:
        """Nav2 keeps the last limit, so that is the careful one."""
        self._is_ending = True
        self._publish(again=True)
        return not self._limits or bool(self._limits.wait_for_all_acked(Duration(seconds=0.3)))

    def _speeds_of(self, floor: Floor, _: object = None) -> MapSpeeds:
        """The folder's speeds hold, but for those that the user has set here."""
        from lidar_scene_elm.places.navigation.mask import speed_mask  # which needs Pillow

        given = {
            name: value for name, value in asdict(self._settings).items() if name in self._given
        }
        speeds = SpeedSettings.pick(asdict(floor.speeds) | given)
        return MapSpeeds(floor, speeds, speed_mask(floor.places, speeds))

    def _use(self, speeds: MapSpeeds | None) -> None:
        self._map, self._was_localised = speeds, self._was_localised and bool(speeds)
        if speeds and not self._hears_tf:
            self._hears_tf = True
            self._where.listen(self)

    def _by_the_map(self) -> float | None:
        """The speed mask's value, so that the mask and the live limit agree."""
        if not self._map:
            return None
        places, careful = self._map.floor.places, round(self._map.speeds.careful_percent)
        position = self._where.position(places.frame, time.monotonic())
        return (
            None
            if position is None
            else float(places.layout.sample(self._map.mask, position, careful))
        )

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
        governor, by_the_map = self._governor, self._by_the_map()
        governor.settings = self._map.speeds if self._map else self._settings
        governor.rise = self._settings.rise_per_second
        self._was_localised |= by_the_map is not None
        lost = self._places.is_starting or (self._was_localised and by_the_map is None)
        doubtful = bool(self._stopped_input() or self._caution or lost or self._is_ending)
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
        self._places.check()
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
        if problem := self._places.problem or (self._map and self._where.why_not):
            return WARN, f"the map's speeds: {problem}"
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
        self._given |= changes.keys()
        self._places.again()
        return SetParametersResult(successful=True)
