"""scene_places: a map and TF in, the name of the robot's place out, and goals for Nav2."""

from __future__ import annotations

import math
import time

from nav_msgs.msg import OccupancyGrid as MapMessage
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid, in_words
from lidar_scene_elm.nodes.common.go_status import GO_TO
from lidar_scene_elm.nodes.common.parameters import declare, warn_of_unknown_parameters
from lidar_scene_elm.nodes.common.runtime import every, latched, log_through
from lidar_scene_elm.nodes.common.saved_places import SavedPlaces
from lidar_scene_elm.nodes.common.status import OK, STALE, WARN, Status
from lidar_scene_elm.nodes.common.tf_input import HAS_TF, NO_TF, LiveLocalisation
from lidar_scene_elm.nodes.places.map_worker import MapWorker
from lidar_scene_elm.nodes.places.markers import PlaceDrawing
from lidar_scene_elm.nodes.places.requests import GoTo, NameHere
from lidar_scene_elm.nodes.settings import GoalSettings, PlacesSettings
from lidar_scene_elm.places.editing.edits import Edits
from lidar_scene_elm.places.editing.pins import settled
from lidar_scene_elm.places.navigation.whereabouts import Whereabouts
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.scan.messages import StaticTransform

_CHECK_SECONDS = 0.5  # between diagnostics, and repeats of the name
_REDRAW_SECONDS = 3.0  # RViz drops its markers at a reset, and at a change of its fixed frame


class ScenePlaces(Node):
    def __init__(self) -> None:
        super().__init__("scene_places")
        log_through(self)
        settings = declare(self, PlacesSettings, live=["places_path"])
        self._radius = declare(self, GoalSettings).robot_radius
        warn_of_unknown_parameters(self)
        self._localisation = LiveLocalisation(
            settings.base_frame, self.get_namespace(), settings.pose_timeout
        )
        self._where: Whereabouts | None = None
        self._name, self._misfit = "", ""
        self._position: complex | None = None
        self._drawing: PlaceDrawing | None = None  # of the newest places; the worker sets it too
        self._drawn: tuple[PlaceDrawing | None, int] = (None, 0)  # with the robot's place
        self._drawn_at = -math.inf
        self._names = self.create_publisher(String, "scene/place", latched(1))
        self._markers = self.create_publisher(MarkerArray, "scene/place_markers", latched(1))
        self._status = Status(self, "place")
        self._worker = MapWorker(self._on_map)
        self._open(settings.places_path)
        self.add_on_set_parameters_callback(self._on_parameters)
        maps = self.create_subscription(MapMessage, "map", self._worker.offer, latched(1))
        self._map_topic = maps.topic_name
        self._localisation.listen(self, self._on_moving)
        if not HAS_TF:
            self.get_logger().warning(f"{NO_TF}, so the place stays unknown")
        self._go_to, self._name_here = GoTo(self), NameHere(self)
        self.create_subscription(String, GO_TO, self._on_go_to, 10)
        self.create_subscription(String, "scene/name_here", self._on_name_here, 10)
        every(_CHECK_SECONDS, self, self._check)

    @property
    def _newest(self) -> Places | None:
        return self._drawing.places if self._drawing else None

    def _open(self, path: str) -> None:
        """Without a path the live map is used, and the places so far pass on their names."""
        self._folder, self._saved = SavedPlaces(path) if path else None, path
        self._where, self._position, self._misfit = None, None, ""
        if self._folder:
            self._drawing = PlaceDrawing(self._folder.folder.places)
        self._worker.again()
        self._follow()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            if "places_path" in changes:
                self._open(PlacesSettings.pick(changes).places_path)
        except (InputError, OSError) as error:
            self.get_logger().warning(f"rejected: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_map(self, grid: OccupancyGrid) -> None:
        if folder := self._folder:
            self._misfit = folder.folder.places.misfit(grid)
            return
        from lidar_scene_elm.places.derive import derived  # saved places need no scipy
        from lidar_scene_elm.places.segmentation.segment import segment

        found, earlier = segment(grid, load_model(replay_buffers=False)), self._newest
        edits = settled(earlier, Edits())[1] if earlier else None
        drawing = PlaceDrawing(derived(found, grid, edits, earlier)[0])
        if not self._folder:  # one may have been set meanwhile
            self._drawing = drawing

    def _on_go_to(self, message: String) -> None:
        self._refresh()  # the name may have been given a moment ago
        self._follow()
        if places := self._newest:
            places = places._replace(frame=self._localisation.name_in_tf(places.frame))
        self._go_to.ask(message.data, places, self._position, self._radius)

    def _on_name_here(self, message: String) -> None:
        self._follow()
        self._name_here.ask(message.data, self._saved, self._where.id if self._where else 0)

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

    def _refresh(self) -> None:
        if self._folder and self._folder.refresh():
            self._drawing = PlaceDrawing(self._folder.folder.places)
            self._worker.again()

    def _draw(self) -> None:
        drawing, here = self._drawing, self._where.id if self._where else 0
        is_old = time.monotonic() - self._drawn_at > _REDRAW_SECONDS
        wanted = (is_old or here != self._drawn[1]) and self._markers.get_subscription_count()
        if drawing and (drawing is not self._drawn[0] or wanted):
            frame = self._localisation.name_in_tf(drawing.places.frame)
            self._markers.publish(drawing.markers(here, frame))
            self._drawn, self._drawn_at = (drawing, here), time.monotonic()

    def _check(self) -> None:
        for each in (self._worker, self._go_to.navigator, self._name_here):
            each.check()
        self._refresh()
        self._follow(again=True)
        self._draw()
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
            return STALE, self._localisation.why_not
        if doubt := self._localisation.doubt():
            return WARN, doubt
        if self._name == UNKNOWN:
            return WARN, f"the robot is in no place, at {in_words(self._position)}"
        return OK, "localised"

    def _values(self) -> dict[str, object]:
        values: dict[str, object] = {"place": self._name, "source": self._saved or self._map_topic}
        if where := self._where:
            values |= {"class": where.kind, "places": len(where.places.by_id)}
            values |= {"doors": len(where.places.passages), "maps_read": self._worker.maps_done}
        return values | ({"name_here": self._name_here.outcome} if self._name_here.outcome else {})
