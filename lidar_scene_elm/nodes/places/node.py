"""scene_places: a map and TF in, the name of the robot's place out."""

from __future__ import annotations

import time

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.maps.grid_map import GridMap
from lidar_scene_elm.nodes.common.parameters import declare, warn_of_unknown_parameters
from lidar_scene_elm.nodes.common.runtime import every, latched, log_through
from lidar_scene_elm.nodes.common.saved_places import LiveLocalisation, SavedPlaces
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.nodes.common.tf_input import HAS_TF, TfInput
from lidar_scene_elm.nodes.places.map_worker import MapWorker
from lidar_scene_elm.nodes.places.markers import place_markers
from lidar_scene_elm.nodes.settings import PlacesSettings
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.whereabouts import Whereabouts
from lidar_scene_elm.scan.messages import StaticTransform

_CHECK_SECONDS = 0.5  # between diagnostics, and repeats of the name


class ScenePlaces(Node):
    def __init__(self) -> None:
        super().__init__("scene_places")
        log_through(self)
        settings = declare(self, PlacesSettings)
        warn_of_unknown_parameters(self)
        self._saved = settings.places_path
        self._localisation = LiveLocalisation(
            settings.base_frame, self.get_namespace(), settings.pose_timeout
        )
        self._where: Whereabouts | None = None
        self._newest: Places | None = None  # set by the worker's thread
        self._name, self._misfit = "", ""
        self._position: complex | None = None
        self._names = self.create_publisher(String, "scene/place", latched(1))
        self._markers = self.create_publisher(MarkerArray, "scene/place_markers", latched(1))
        self._status = Status(self, "place")
        self._folder = SavedPlaces(self._saved) if self._saved else None
        if self._folder:
            self._use(self._folder.folder.places)
        self._worker = MapWorker(self._compare if self._saved else self._segment)
        maps = self.create_subscription(OccupancyGrid, "map", self._worker.offer, latched(1))
        self._map_topic = maps.topic_name
        TfInput(
            self, [self.resolve_topic_name("scene")], self._localisation.on_static, self._on_moving
        )
        if not HAS_TF:
            self.get_logger().warning("tf2_msgs is not installed, so the place stays unknown")
        every(_CHECK_SECONDS, self, self._check)
        self._follow()

    def _compare(self, grid: GridMap) -> None:
        self._misfit = self._newest.misfit(grid) if self._newest else ""

    def _segment(self, grid: GridMap) -> None:
        from lidar_scene_elm.places.furniture import Furniture  # saved places need no scipy
        from lidar_scene_elm.places.naming import named
        from lidar_scene_elm.places.segment import segment

        found = segment(grid, load_model(rehearsal=False))
        self._use(Furniture.of(grid).within(named(found, grid.layout, grid.frame, self._newest)))

    def _use(self, places: Places) -> None:
        self._newest = places
        self._markers.publish(place_markers(places))

    def _on_moving(self, links: list[tuple[float, StaticTransform]], rank: int) -> None:
        self._localisation.on_moving(links, rank)
        self._follow()

    def _follow(self, *, again: bool = False) -> None:
        if places := self._newest:
            position = self._localisation.position(places.frame, time.monotonic())
            self._where = self._where or Whereabouts(places)
            if position != self._position or self._where.places is not places:
                self._where.use(places)
                self._where.follow(position)
                self._position = position
        name = self._where.name if self._where else UNKNOWN
        if name != self._name or again:
            self._name = name
            self._names.publish(String(data=name))

    def _check(self) -> None:
        self._worker.check()
        if self._folder and self._folder.refresh():
            self._use(self._folder.folder.places)
        self._follow(again=True)
        (level, message), heard = self._state(), self._position is not None
        if told := message == self._localisation.doubt():
            self._status.warn_once(message)
        self._status.report(level, message, self._values, heard=heard, told=told)

    def _state(self) -> tuple[bytes, str]:
        if self._folder and self._folder.problem:
            return WARN, self._folder.problem
        if self._misfit:
            return WARN, f"the saved places do not fit the live map: {self._misfit}"
        if self._worker.problem:
            return WARN, self._worker.problem
        if not self._where:
            return STALE, f"no places yet: set places_path, or publish a map on {self._map_topic}"
        if self._position is None:
            return STALE, self._localisation.problem if HAS_TF else "tf2_msgs is not installed"
        if doubt := self._localisation.doubt():
            return WARN, doubt
        if self._name == UNKNOWN:
            x, y = self._position.real, self._position.imag
            return WARN, f"the robot is in no place, at x {x:.1f}, y {y:.1f}"
        return OK, "localised"

    def _values(self) -> dict[str, object]:
        values: dict[str, object] = {"place": self._name, "source": self._saved or self._map_topic}
        if where := self._where:
            values |= {"class": where.kind, "places": len(where.places.by_id)}
            values |= {"doors": len(where.places.passages), "maps_read": self._worker.maps_done}
        return values
