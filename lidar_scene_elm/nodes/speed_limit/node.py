"""scene_speed_limit: the label and the door distance in, a speed limit for Nav2 out."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rclpy.duration import Duration
from std_msgs.msg import Float32, String

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.nodes.common.follower import Follower
from lidar_scene_elm.nodes.common.parameters import check_given_parameters, declare
from lidar_scene_elm.nodes.common.runtime import LiveNode, every, latched
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.nodes.common.tf_input import LiveLocalisation
from lidar_scene_elm.nodes.settings import LimitSettings, RobotSettings
from lidar_scene_elm.places.navigation.speed import PERCENT, SpeedLimiter, SpeedSettings

if TYPE_CHECKING:
    from lidar_scene_elm.places.navigation.floors import Floor

try:
    from nav2_msgs.msg import SpeedLimit
except ImportError:
    SpeedLimit = None

_CHECK_SECONDS = 0.2  # so that a stopped input is noticed well within a second
_SECONDS_TO_START = 3.0  # to read the folder and hear scene_places; Nav2 keeps its limit meanwhile
_STARTING = "scene_places may yet choose the floor"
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
        robot, self._limiter = declare(self, RobotSettings), SpeedLimiter(self._settings)
        self._where = LiveLocalisation(self, robot.base_frame, robot.pose_timeout)
        self._map: MapSpeeds | None = None
        self._caution = self._doubt = ""
        self._was_localised = self._hears_tf = self._is_ending = False
        self._places = Follower(self, self._speeds_of, self._use)
        self._overrides, self._started = set(check_given_parameters(self)), time.monotonic()
        self._places.start(_SECONDS_TO_START)
        self.on_parameters(self._checked)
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

    def _speeds_of(self, floor: Floor, _: object) -> MapSpeeds:
        from lidar_scene_elm.places.navigation.mask import speed_mask  # which needs Pillow

        speeds = self._with_overrides(floor.speeds)
        return MapSpeeds(floor, speeds, speed_mask(floor.places, speeds))

    def _with_overrides(self, speeds: SpeedSettings) -> SpeedSettings:
        """A folder's speeds hold, but for those that the user has set here."""
        given = {
            name: value for name, value in vars(self._settings).items() if name in self._overrides
        }
        return SpeedSettings.pick(asdict(speeds) | given)

    def _use(self, speeds: MapSpeeds | None) -> None:
        self._map = speeds
        if speeds and not self._hears_tf:
            self._hears_tf = True
            self._where.listen()

    def _mask_percent(self) -> tuple[float | None, str]:
        """The speed mask's value, so that it and the live limit agree; or why it is not known."""
        if not self._places.path:
            return None, ""
        places, doubt = self._map and self._map.floor.places, self._places.places_node_warning
        position = self._where.position(places.frame, self.seconds()) if places else None
        if not self._places.chosen and time.monotonic() - self._started < _SECONDS_TO_START:
            doubt = _STARTING
        doubt = doubt or (
            self._where.why_not if places else self._places.problem or "there is no floor"
        )
        self._was_localised |= not doubt
        if not (self._map and places and self._was_localised) or position is None:
            return self._slowest(), doubt
        careful = round(self._map.speeds.careful_percent)
        return float(places.layout.sample(self._map.mask, position, careful)), doubt

    def _slowest(self) -> float | None:
        """After a start the robot may be in any place. Later the limit holds at the last one's."""
        if self._was_localised:
            return None
        if not (floors := self._places.floors) or floors.problem:
            return PERCENT[0]  # what cannot be read may hold any speed
        pairs = ((f.places, self._with_overrides(f.speeds)) for f in list(floors.folders.values()))
        percents = (p.percent(speeds) for places, speeds in pairs for p in places.by_id.values())
        return min(percents, default=None)

    def _on_label(self, message: String) -> None:
        self._label, self._label_at = message.data, self.seconds()
        self._publish()

    def _on_distance(self, message: Float32) -> None:
        self._distance, self._distance_at = message.data, self.seconds()
        self._publish()

    def _on_caution(self, message: String) -> None:
        self._caution = message.data
        self._publish()

    def _on_any_limit(self, limit: SpeedLimit) -> None:
        if limit not in reversed(self._sent):
            self._rival_at = time.monotonic()

    def _stopped_input(self) -> str:
        oldest = self.seconds() - self._settings.input_timeout
        if self._label_at < oldest:
            return "scene/label"
        return (
            "scene/door_distance" if self._distance_at < oldest or not self._distance >= 0 else ""
        )

    def _publish(self, *, again: bool = False) -> None:
        is_early = time.monotonic() - self._started < _SECONDS_TO_START
        if is_early and not (self._places.has_chosen.is_set() or self._is_ending):
            return
        limiter, (mask_percent, self._doubt) = self._limiter, self._mask_percent()
        limiter.settings = self._map.speeds if self._map else self._settings
        limiter.rise = self._settings.rise_per_second
        is_unsure = bool(self._stopped_input() or self._caution or self._doubt or self._is_ending)
        percent = limiter.limit(
            self.seconds(), self._label, self._distance, mask_percent, is_unsure=is_unsure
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
        if self._percent and now - self._reported_at > 2 * _CHECK_SECONDS:
            self._reported_at, heard = now, self._label_at > -math.inf
            is_early = self._doubt == _STARTING  # which is worth no line in the log
            values = {
                "percent": self._percent,
                "label": self._label,
                "door_distance": self._distance,
            }
            self._status.report(*self._state(), lambda: values, heard=heard, quiet=is_early)

    def _state(self) -> tuple[bytes, str]:
        if stopped := self._stopped_input():
            return (
                STALE,
                f"nothing usable on {self.resolve_topic_name(stopped)}, so the speed is careful",
            )
        if self._distance_at == math.inf:
            topic = self.resolve_topic_name("scene/door_distance")
            return STALE, f"nothing has come on {topic}, so the speed does not fall before doors"
        if reason := self._caution or self._doubt:
            return WARN, f"the speed is careful, since {reason}"
        if problem := self._places.problem:
            return WARN, f"the map's speeds: {problem}"
        topic = self.resolve_topic_name("speed_limit")
        if time.monotonic() - self._rival_at < _RIVAL_SECONDS:
            return WARN, f"another node publishes on {topic} too, and Nav2 obeys the last message"
        return OK, "limiting" if self._limits else "off: nav2_msgs is not installed"

    def _checked(self, changes: dict[str, Any]) -> Callable[[], None]:
        settings = LimitSettings.pick(asdict(self._settings) | changes)

        def apply() -> None:
            self._settings, self._overrides = settings, self._overrides | changes.keys()
            self._places.invalidate()

        return apply
