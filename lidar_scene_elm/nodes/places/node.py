"""scene_places: a map and TF in; the robot's place, events and masks out; and goals for Nav2."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from nav_msgs.msg import OccupancyGrid as MapMessage
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.base.files import absolute
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid, in_words
from lidar_scene_elm.nodes.common import protocol
from lidar_scene_elm.nodes.common.live_places import LivePlaces
from lidar_scene_elm.nodes.common.parameters import check_given_parameters, declare
from lidar_scene_elm.nodes.common.runtime import (
    LatchedText,
    LiveNode,
    every,
    latched,
    log_through,
    stamped,
)
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.nodes.common.tf_input import HAS_TF, NO_TF, LiveLocalisation
from lidar_scene_elm.nodes.places.requests import Requests
from lidar_scene_elm.nodes.places.situation import ActiveFloor, Situation, emptied
from lidar_scene_elm.nodes.settings import GoalSettings, RobotSettings
from lidar_scene_elm.places.editing.edits import Edits
from lidar_scene_elm.places.editing.moving import moved_pose
from lidar_scene_elm.places.editing.pins import reconciled_pins
from lidar_scene_elm.places.navigation.events import Events
from lidar_scene_elm.places.navigation.floors import Floor
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.navigation.whereabouts import Whereabouts
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.scan.messages import StaticTransform
from lidar_scene_elm.visits import Event

try:
    from nav2_msgs.msg import CostmapFilterInfo
except ImportError:
    CostmapFilterInfo = None

_CHECK_SECONDS = 0.5  # between diagnostics, and repeats of the name
_REDRAW_SECONDS = 3.0  # RViz drops its markers at a reset, and at a change of its fixed frame
_NO_PLACES = {"floor": UNKNOWN, "frame": "map", "places": [], "doors": [], "spots": [], "zones": []}


class ScenePlaces(LiveNode):
    def __init__(self) -> None:
        super().__init__("scene_places")
        log_through(self)
        robot, goals = declare(self, RobotSettings), declare(self, GoalSettings)
        self._localisation = LiveLocalisation(self, robot.base_frame, robot.pose_timeout)
        self._situation, self._events, self._name, self._doubt = Situation(), Events(), "", ""
        self._last_places: Places | None = None
        self._drawn: tuple[ActiveFloor | None, int] = (None, 0)  # with the robot's place
        self._drawn_at = -math.inf
        self._mask: MapMessage | None = None
        self._chosen: protocol.ChosenFloor | None = None
        self._advertise()
        self._status = Status(self, "place")
        self._places = LivePlaces(
            self, partial(ActiveFloor.of, goals.robot_radius), self._use, self._segment
        )
        check_given_parameters(self)
        self._places.start()
        self._requests = Requests(self, self._situation, self._places, goals.door_wait_seconds)
        self._localisation.listen(self._on_moving)
        if not HAS_TF:
            self.get_logger().warning(f"{NO_TF}, so the place stays unknown")
        self.create_subscription(String, protocol.POSE_DOUBT, self._on_doubt, latched(1))
        self.create_subscription(String, protocol.DOOR_STATES, self._on_doors, latched(10))
        every(_CHECK_SECONDS, self, self._check)

    def finish(self) -> bool:
        return self._requests.finish()

    def _advertise(self) -> None:
        self._names = self.create_publisher(String, protocol.PLACE, latched(1))
        self._floor = LatchedText(self, protocol.FLOOR)
        self._listing = LatchedText(self, protocol.PLACES)
        self._news = self.create_publisher(String, protocol.EVENTS, 100)
        self._robot = self.create_publisher(String, protocol.ROBOT, 1)
        self._markers = self.create_publisher(MarkerArray, "scene/place_markers", latched(1))
        self._announcer = self.create_publisher(String, protocol.CHOSEN_FLOOR, latched(1))
        self._masks = self.create_publisher(MapMessage, "scene/keepout_mask", latched(1))
        if CostmapFilterInfo:
            info = CostmapFilterInfo(
                type=0, filter_mask_topic=self._masks.topic_name, multiplier=1.0
            )
            self.create_publisher(CostmapFilterInfo, "scene/keepout_info", latched(1)).publish(info)

    def _segment(self, grid: OccupancyGrid) -> Floor:
        """The places so far pass on their names."""
        from lidar_scene_elm.places.derive import derived
        from lidar_scene_elm.places.segmentation.segment import segment

        earlier = self._last_places
        edits = reconciled_pins(earlier, Edits())[1] if earlier else None
        found = segment(grid, shipped_model(), earlier.doors if earlier else ())
        self._last_places = places = derived(found, grid, edits, earlier)[0]
        return Floor(UNKNOWN, places, SpeedSettings())

    def _use(self, in_use: ActiveFloor | None) -> None:
        situation, old = self._situation, self._situation.in_use
        situation.in_use, situation.pose = in_use, None
        if not (in_use and old and old.floor.path == in_use.floor.path and situation.where):
            situation.where = in_use and Whereabouts(in_use.floor.places)
            situation.door_states = {} if old else situation.door_states
        self._floor.say(in_use.floor.name if in_use else UNKNOWN)
        self._listing.say(in_use.listing if in_use else protocol.as_json(_NO_PLACES))
        if in_use:
            self._last_places = in_use.floor.places
            if in_use.floor.path:
                self._tell(self._events.on_floor(in_use.floor.name))
        elif old:
            self._markers.publish(old.drawing.nothing())
        self._locate()
        if in_use:
            self._send_the_mask(in_use.mask)
        elif not self._places.path:  # with one, the last mask stays until there is a new one
            self._send_the_mask(emptied(self._mask))

    def _send_the_mask(self, mask: MapMessage) -> None:
        self._mask, mask.header.frame_id = mask, self._situation.frame
        self._masks.publish(mask)

    def _announce(self, *, again: bool) -> None:
        """The floor in use, for the other nodes. It is also their sign that this one is alive."""
        path, in_use = absolute(self._places.path), self._situation.in_use
        chosen = protocol.ChosenFloor(self.get_fully_qualified_name(), path, "the floor is unknown")
        if in_use and (floor := in_use.floor).path:
            doubt = "" if self._situation.pose else "the pose is unknown"
            (shift, yaw), frame = floor.move, floor.places.frame
            place = str(floor.path), frame, shift.real, shift.imag, yaw
            chosen = protocol.ChosenFloor(chosen.node, path, doubt, *place)
        if (path or self._chosen) and (again or chosen != self._chosen):
            self._chosen = chosen
            self._announcer.publish(String(data=protocol.as_json(chosen._asdict())))

    def _on_doubt(self, message: String) -> None:
        self._doubt = message.data
        self._locate()

    def _on_doors(self, message: String) -> None:
        with suppress(ValueError, TypeError):
            self._situation.door_states = dict(json.loads(message.data))
        if in_use := self._situation.in_use:
            self._tell(self._events.of_doors(in_use.floor.places, self._situation.door_states))
        self._requests.check()

    def _on_moving(self, links: list[tuple[float, StaticTransform]], rank: int) -> None:
        self._localisation.on_moving(links, rank)
        self._locate()

    def _locate(self, *, again: bool = False) -> None:
        situation = self._situation
        if (in_use := situation.in_use) and (where := situation.where):
            places, was = in_use.floor.places, situation.position
            pose = self._localisation.pose(places.frame, self.seconds())
            situation.pose = None if self._doubt else pose
            situation.frame = self._localisation.name_in_tf(places.frame)
            if situation.position != was or where.places is not places or was is None:
                where.use(places)
                where.update(situation.position)
                self._tell(self._events.at(places, where.id, situation.position))
        name = situation.where.name if situation.where else UNKNOWN
        if name != self._name or again:
            self._name = name
            self._names.publish(String(data=name))
        self._announce(again=again)

    def _tell(self, events: Iterable[Event]) -> None:
        for event in events:
            self._news.publish(stamped(self, event))

    def _draw(self) -> None:
        in_use, here = self._situation.in_use, self._situation.place_id
        is_old = time.monotonic() - self._drawn_at > _REDRAW_SECONDS
        wanted = (is_old or here != self._drawn[1]) and self._markers.get_subscription_count()
        if in_use and (in_use is not self._drawn[0] or wanted):
            self._markers.publish(in_use.drawing.markers(here, self._situation.frame))
            self._drawn, self._drawn_at = (in_use, here), time.monotonic()

    def _describe_the_robot(self) -> None:
        """For the editor, which draws it on the folder's own map."""
        situation = self._situation
        if self._robot.get_subscription_count():
            floor, robot = situation.in_use and situation.in_use.floor, situation.robot
            pose = floor and robot and moved_pose(robot, floor.to_the_folder(complex(*robot[:2])))
            folder = floor and floor.path and str(floor.path)
            facts = {
                "folder": folder,
                "pose": pose,
                "place": self._name,
                "doors": situation.door_states,
                "news": self._requests.news,
                "doubt": "" if robot else f"the robot's pose is unknown: {self._state()[1]}",
            }
            self._robot.publish(String(data=protocol.as_json(facts)))

    def _check(self) -> None:
        self._requests.beat()
        self._places.check()
        self._locate(again=True)
        self._requests.check()
        if self._mask and self._mask.header.frame_id != self._situation.frame:
            self._send_the_mask(self._mask)
        self._draw()
        self._describe_the_robot()
        (level, message), heard = self._state(), self._situation.pose is not None
        if quiet := message == self._localisation.doubt():
            self._status.warn_once(message)
        self._status.report(level, message, self._values, heard=heard, quiet=quiet)

    def _state(self) -> tuple[bytes, str]:
        if problem := self._places.problem:
            return WARN, problem
        if not self._situation.in_use:
            topic = self.resolve_topic_name("map")
            return STALE, f"no places yet: set places_path, or publish a map on {topic}"
        if self._doubt:
            return WARN, self._doubt
        if (position := self._situation.position) is None:
            return STALE, self._localisation.why_not
        if doubt := self._localisation.doubt():
            return WARN, doubt
        if self._name == UNKNOWN:
            return WARN, f"the robot is in no place, at {in_words(position)}"
        return OK, "localised"

    def _values(self) -> dict[str, object]:
        source = self._places.settings.places_path or self.resolve_topic_name("map")
        values: dict[str, object] = {"place": self._name, "source": source}
        if (where := self._situation.where) and (in_use := self._situation.in_use):
            values |= {
                "floor": in_use.floor.name,
                "class": where.kind,
                "places": len(where.places.by_id),
            }
            values |= {"doors": len(where.places.passages), "maps_read": self._places.maps_read}
        outcome = self._requests.name_here
        return values | ({"name_here": outcome} if outcome else {})
