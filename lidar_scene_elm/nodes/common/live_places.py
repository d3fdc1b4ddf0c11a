"""A node's places. A thread reads them and chooses the floor, so no callback waits."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from nav_msgs.msg import OccupancyGrid as MapMessage
from rclpy.exceptions import InvalidHandle
from rclpy.serialization import deserialize_message

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid, map_of
from lidar_scene_elm.nodes.common.parameters import declare
from lidar_scene_elm.nodes.common.runtime import LiveNode, latched, side_subscription
from lidar_scene_elm.nodes.settings import FloorSettings

if TYPE_CHECKING:  # these need Pillow and PyYAML, which a node without places does not
    from lidar_scene_elm.places.navigation.floors import Floor, Floors

Prepared = TypeVar("Prepared")
_POLL_SECONDS = 0.3  # between looks at the folder


def _is_to_be_created(settings: FloorSettings) -> bool:
    """A mistyped path must not pass for a building without keep-out zones."""
    path = typed_path(settings.places_path)
    return not any(path.glob("[!.]*")) if path.is_dir() else settings.create_places


class LivePlaces(Generic[Prepared]):
    """`prepare` runs in the thread. `use` gets its result in the node's, or None for no floor."""

    def __init__(
        self,
        node: LiveNode,
        prepare: Callable[[Floor, OccupancyGrid | None], Prepared],
        use: Callable[[Prepared | None], None],
        segment: Callable[[OccupancyGrid], Floor] | None = None,
    ) -> None:
        """`segment` is the owner's. It finds places in the live map, while there is no folder."""
        self.settings = declare(node, FloorSettings, live=True)
        self.problem, self.maps_read, self.has_chosen = "", 0, threading.Event()
        self.floors: Floors | None = None
        self._node, self._prepare, self._use, self._segment = node, prepare, use, segment
        self._grid: OccupancyGrid | None = None
        self._newest: bytes | None = None
        self._why_not = self._bad_map = self._warning = self._not_followed = ""
        self._is_outdated, self._throttled_until = True, 0.0
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    @property
    def path(self) -> str:
        return self.settings.places_path

    def start(self, patience: float | None = None) -> None:
        """Wait so many seconds for the first reading."""
        self._node.on_parameters(self._checked)
        if self.path or self._segment:
            self.invalidate()
            self.has_chosen.wait(patience)
            self.check()

    def invalidate(self) -> None:
        """For when the choice, or what `prepare` makes of it, would be another."""
        self._is_outdated = True
        self._jobs.put(lambda: None)
        if not self._thread and (self.path or self._segment):
            self._wake = self._node.create_guard_condition(self.check)
            side_subscription(self._node, MapMessage, "map", self._on_map, latched(1))
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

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

    def _on_map(self, data: bytes) -> None:
        self._newest = data
        self._jobs.put(lambda: None)

    def _checked(self, changes: dict[str, Any]) -> Callable[[], None]:
        changes = {name: value for name, value in changes.items() if name in FloorSettings.specs()}
        settings = replace(self.settings, **changes)
        if changes and settings.places_path and not _is_to_be_created(settings):
            from lidar_scene_elm.places.names import meant
            from lidar_scene_elm.places.storage.folder import floors_in

            names = [path.name for path in floors_in(settings.places_path)]
            if settings.floor and "floor" in changes:
                meant(settings.floor, names, "floor")
        return partial(self._set, settings) if changes else lambda: None

    def _set(self, settings: FloorSettings) -> None:
        self.settings = settings
        self.invalidate()

    def _run(self) -> None:
        while True:
            job = None
            with suppress(queue.Empty):
                job = self._jobs.get(timeout=_POLL_SECONDS)
            try:
                self._update()
            finally:
                self.has_chosen.set()
            if job:
                job()

    def _update(self) -> None:
        is_outdated, self._is_outdated, started = self._is_outdated, False, time.monotonic()
        if not (path := self.path):
            self.floors = None
        elif not self.floors or self.floors.path != path:
            from lidar_scene_elm.places.navigation.floors import Floors

            self.floors = Floors(path)
        if (is_outdated := self._take_the_map() | is_outdated) and self._segment:
            self._follow_the_map()
        if bool(self.floors and self.floors.refresh()) or is_outdated:
            try:
                for choice in self._choices():
                    self._pass_on(choice)
            except (InputError, MemoryError) as error:
                self._pass_on(f"the map is unusable: {str(error) or 'out of memory'}")
            self._throttled_until = 2 * time.monotonic() - started  # so it has at most half a core
        broken = self.floors.problem if self.floors else ""
        kept = broken and f"the last good places stay in use, since {broken}"
        self.problem = self._bad_map or self._why_not or kept or self._not_followed or self._warning

    def _follow_the_map(self) -> None:
        """A folder that has been read is never created anew, or its zones would be lost."""
        folder, self._not_followed = typed_path(self.path).resolve(), ""
        if not (self.floors and self._grid):
            return
        self.floors.refresh()
        old = self.floors.folders.get(folder)
        if (old and not self.floors.problem) or (
            not self.floors.folders and _is_to_be_created(self.settings)
        ):
            from lidar_scene_elm.jobs.mapping import follow_the_live_map

            try:
                follow_the_live_map(self._grid, folder, old)
            except (InputError, OSError, MemoryError) as error:
                self._not_followed = f"{folder} does not follow the live map: {error}"

    def _choices(self) -> Iterator[Floor | str]:
        """A text says why there is no floor."""
        if self.floors:
            yield from self.floors.choices(self._grid, self.settings.floor)
        else:
            yield self._segment(self._grid) if self._segment and self._grid else ""

    def _pass_on(self, choice: Floor | str) -> None:
        self._why_not, self._warning = (
            (choice, "") if isinstance(choice, str) else ("", choice.warning)
        )
        prepared = None if isinstance(choice, str) else self._prepare(choice, self._grid)
        self.in_the_node(partial(self._use, prepared))

    def _take_the_map(self) -> bool:
        if self._newest is None or time.monotonic() < self._throttled_until:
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
