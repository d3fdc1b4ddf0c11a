"""Work on the live map in a thread, so that the place's name never waits for it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from nav_msgs.msg import OccupancyGrid as MapMessage

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid, map_of

_REST = 1.0  # times as long as the work took, so that it never has more than half a core


class MapWorker:
    """It keeps only the newest map, and skips one that has not changed."""

    def __init__(self, work: Callable[[OccupancyGrid], None]) -> None:
        self.problem, self.maps_done = "", 0
        self._work, self._round, self._done = work, 0, ("", 0)
        self._newest: MapMessage | None = None
        self._called = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def offer(self, message: MapMessage) -> None:
        self._newest = message
        self._called.set()

    def again(self) -> None:
        """For when the work has changed, and the map has not."""
        self._round += 1
        self._called.set()

    def check(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the work on the map has failed; its traceback is above")

    def _run(self) -> None:
        while self._called.wait():
            self._called.clear()
            started = time.monotonic()
            if self._newest:
                self._take(self._newest)
            time.sleep(_REST * (time.monotonic() - started))

    def _take(self, message: MapMessage) -> None:
        try:
            grid = map_of(message)
            if (task := (grid.digest, self._round)) != self._done:
                self._work(grid)
                self._done, self.maps_done = task, self.maps_done + 1
            self.problem = ""
        except (InputError, MemoryError) as error:
            self.problem = f"the map is unusable: {str(error) or 'out of memory'}"
