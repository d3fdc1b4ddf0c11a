"""A node's places. A thread reads them and fits them to the live map, so no callback waits."""

from __future__ import annotations

import json
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from nav_msgs.msg import OccupancyGrid as MapMessage
from rcl_interfaces.msg import SetParametersResult
from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid, map_of
from lidar_scene_elm.nodes.common.parameters import declare
from lidar_scene_elm.nodes.common.runtime import latched, side_publisher, side_subscription
from lidar_scene_elm.nodes.settings import FloorSettings

if TYPE_CHECKING:  # these need Pillow and PyYAML, which a node without places does not
    from lidar_scene_elm.places.navigation.floors import Floor, Floors

Prepared = TypeVar("Prepared")
_CHOICE = "scene/places_choice"  # tells the other nodes of a parameter that was set
_POLL_SECONDS = 0.3  # between looks at the folder


class LivePlaces(Generic[Prepared]):
    """`prepare` runs in the thread. `use` gets its result in the node's, or None for no places."""

    def __init__(
        self,
        node: Node,
        prepare: Callable[[Floor, OccupancyGrid | None], Prepared],
        use: Callable[[Prepared | None], None],
        cut: Callable[[OccupancyGrid], Floor] | None = None,
    ) -> None:
        """`cut` finds places in the live map, while there is no folder."""
        self.settings = declare(node, FloorSettings, live=True)
        self.problem, self.maps_read, self.is_starting = "", 0, False
        self._node, self._prepare, self._use, self._cut = node, prepare, use, cut
        self._floors: Floors | None = None
        self._grid: OccupancyGrid | None = None
        self._newest: bytes | None = None
        self._opened: FloorSettings | None = None
        self._why_not = self._bad_map = ""
        self._is_outdated = False
        self._rested_at, self._chosen_at, self._follows = 0.0, 0.0, False
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._choices = side_publisher(node, String, _CHOICE, latched(1))
        side_subscription(node, String, _CHOICE, self._on_choice, latched(10))

    def start(self, patience: float | None = None) -> None:
        """Wait so many seconds for the first reading. If that fails, now or later, it is raised."""
        self._node.add_on_set_parameters_callback(self._on_parameters)
        if self.settings.places_path or self._cut:
            self.is_starting = True
            self._listen()
            with suppress(queue.Empty):
                while self.is_starting:
                    self._results.get(timeout=patience)()

    def again(self) -> None:
        """For when `prepare` would give something else."""
        self._is_outdated = True
        self._jobs.put(lambda: None)

    def later(self, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """Work in the thread, once the folder's last changes are read, and pass the result on."""
        self._jobs.put(lambda: self.in_the_node(partial(then, work())))

    def in_the_node(self, work: Callable[[], None]) -> None:
        """From any thread."""
        self._results.put(work)
        with suppress(InvalidHandle):  # a save may outlast the node
            self._wake.trigger()

    def check(self) -> None:
        while not self._results.empty():
            self._results.get()()
        if self._thread and not self._thread.is_alive():
            raise RuntimeError("the work on the places has failed; its traceback is above")

    def _listen(self) -> None:
        self._wake = self._node.create_guard_condition(self.check)
        side_subscription(self._node, MapMessage, "map", self._on_map, latched(1))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _on_map(self, data: bytes) -> None:
        self._newest = data
        self._jobs.put(lambda: None)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {
            each.name: each.value for each in parameters if each.name in FloorSettings.specs()
        }
        if not changes:
            return SetParametersResult(successful=True)
        try:
            settings = replace(self.settings, **changes)
            if settings.places_path:
                from lidar_scene_elm.places.names import meant
                from lidar_scene_elm.places.storage.folder import floors_in

                names = [path.name for path in floors_in(settings.places_path)]
                if settings.floor and "floor" in changes:
                    meant(settings.floor, names, "floor")
        except (InputError, OSError) as error:
            self._node.get_logger().warning(f"rejected: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        if not self._thread:
            self._listen()
        if not self._follows:
            self._chosen_at, path = time.time(), settings.places_path
            choice = [
                self._chosen_at,
                path and str(typed_path(path).absolute()),
                settings.floor,
            ]
            self._choices.publish(String(data=json.dumps(choice)))
        return SetParametersResult(successful=True)

    def _on_choice(self, data: bytes) -> None:
        with suppress(ValueError, TypeError):
            chosen_at, *values = json.loads(deserialize_message(data, String).data)
            if chosen_at > self._chosen_at:
                pairs = zip(FloorSettings.specs(), values, strict=True)
                parameters = [Parameter(name, value=value) for name, value in pairs]
                self._chosen_at, self._follows = chosen_at, True
                self._node.set_parameters_atomically(parameters)
                self._follows = False

    def _end_the_start(self, error: Exception | None) -> None:
        self.is_starting = False
        if error:
            raise error

    def _run(self) -> None:
        if self.is_starting:
            try:
                self._update()
                self.in_the_node(partial(self._end_the_start, None))
            except Exception as error:
                self.in_the_node(partial(self._end_the_start, error))
        while True:
            job = None
            with suppress(queue.Empty):
                job = self._jobs.get(timeout=_POLL_SECONDS)
            try:
                self._update()
            except (InputError, OSError) as error:
                self.problem = self._why_not = str(error)
                self.in_the_node(partial(self._use, None))
            if job:
                job()

    def _update(self) -> None:
        settings, before, started = self.settings, self._opened, time.monotonic()
        is_outdated, self._is_outdated = self._is_outdated, False
        is_new = self._take_the_map() or settings != before or is_outdated
        if (
            not before
            or settings.places_path != before.places_path
            or (settings.places_path and not self._floors)
        ):
            self._floors, is_new = None, True
            if settings.places_path:
                from lidar_scene_elm.places.navigation.floors import Floors

                self._floors = Floors(settings.places_path)
        self._opened = settings
        if (self._floors and self._floors.refresh()) or is_new:
            self._choose(settings)
            self._rested_at = 2 * time.monotonic() - started  # so it has at most half a core
        broken = self._floors and self._floors.problem
        self.problem = (
            (broken and f"the last good places stay in use, since {broken}")
            or self._bad_map
            or self._why_not
        )

    def _take_the_map(self) -> bool:
        if self._newest is None or time.monotonic() < self._rested_at:
            return False
        data, self._newest = self._newest, None
        try:
            grid, self._bad_map = map_of(deserialize_message(data, MapMessage)), ""
        except InputError as error:
            self._bad_map = f"the map is unusable: {error}"
            return False
        if self._grid and (grid.digest, grid.frame) == (self._grid.digest, self._grid.frame):
            return False
        self._grid, self.maps_read = grid, self.maps_read + 1
        return True

    def _choose(self, settings: FloorSettings) -> None:
        choices: Any = [""]
        try:
            if self._floors:
                choices = self._floors.choices(self._grid, settings.floor)
            elif self._cut and self._grid:
                choices = [self._cut(self._grid)]
            for choice in choices:
                self._why_not = choice if isinstance(choice, str) else ""
                prepared = None if isinstance(choice, str) else self._prepare(choice, self._grid)
                self.in_the_node(partial(self._use, prepared))
        except (InputError, MemoryError) as error:
            self._bad_map = f"the map is unusable: {str(error) or 'out of memory'}"
