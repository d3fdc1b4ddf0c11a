"""What users ask of scene_places: to go to a place, and to name the one that the robot is in."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from std_msgs.msg import String

from lidar_scene_elm.base.errors import MAX_CLASS_NAME_LENGTH, InputError
from lidar_scene_elm.nodes.common.go_status import GO_TO_STATUS, failed
from lidar_scene_elm.nodes.common.runtime import latched
from lidar_scene_elm.nodes.places.navigator import Navigator
from lidar_scene_elm.places.names import place_meant, tidied
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.storage.folder import Folder


class GoTo:
    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._statuses = node.create_publisher(String, GO_TO_STATUS, latched(10))
        self.navigator = Navigator(node, self._tell)

    def ask(self, text: str, places: Places | None, robot: complex | None, radius: float) -> None:
        """An empty name cancels. A request that fails leaves the robot on its way."""
        if not (name := tidied(text)):
            self.navigator.cancel()
            return
        try:
            if not places:
                raise InputError("there are no places yet")
            place = place_meant(places, name)
        except InputError as error:
            self._tell(failed(name[:MAX_CLASS_NAME_LENGTH], f"unknown name: {error}"))
            return
        from lidar_scene_elm.places.navigation.goals import goal_of  # which needs scipy

        try:
            self.navigator.go(place.name, places.frame, goal_of(places, place, radius, robot))
        except InputError as error:
            self._tell(failed(place.name, str(error)))

    def _tell(self, status: str) -> None:
        self._log.info(status)
        self._statuses.publish(String(data=status))


class NameHere:
    """Saving takes seconds on a small computer, so a thread does it."""

    def __init__(self, node: Node) -> None:
        self.outcome = ""  # of the last request
        self._log = node.get_logger()
        self._thread = ThreadPoolExecutor(1)
        self._saves: list[Future[None]] = []

    def ask(self, name: str, path: str, place_id: int) -> None:
        if not path:
            self._refuse(name, "there is no folder to save it in; set places_path")
        elif not place_id:
            self._refuse(name, "the robot is not localised, or in no place")
        else:
            self._saves.append(self._thread.submit(self._save, name, path, place_id))

    def check(self) -> None:
        """A bug in the thread ends the node, with its traceback."""
        while self._saves and self._saves[0].done():
            self._saves.pop(0).result()

    def _save(self, name: str, path: str, place_id: int) -> None:
        from lidar_scene_elm.jobs.saving import PlacesFolder  # these need scipy
        from lidar_scene_elm.places.editing.operations import rename

        def renamed(folder: Folder) -> Folder:
            if place_id not in folder.places.by_id:
                raise InputError("the place has just been removed")
            return rename(folder, folder.places.by_id[place_id].name, name)

        try:
            folder = PlacesFolder(path)
            folder.change(renamed, f"name here {tidied(name)}", report=False)
        except (InputError, OSError) as error:
            self._refuse(name, str(error))
            return
        self.outcome = f"this place is now named {tidied(name)!r}"
        self._log.info(self.outcome)
        try:
            folder.refresh_report()
        except (InputError, OSError) as error:
            self._log.warning(f"the folder's report still has the old name: {error}")

    def _refuse(self, name: str, reason: str) -> None:
        self.outcome = f"cannot name this place {name[:MAX_CLASS_NAME_LENGTH]!r}: {reason}"
        self._log.warning(self.outcome)
