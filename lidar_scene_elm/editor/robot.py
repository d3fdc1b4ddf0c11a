"""The editor's link to a running scene_places, where ROS is at hand."""

from __future__ import annotations

import logging
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.nodes.common.protocol import Response

_log = logging.getLogger(__name__)


class Robot:
    def __init__(self, namespace: str) -> None:
        self._client, self._news, self._closing = None, "", threading.Event()
        self._askers: list[threading.Thread] = []
        if find_spec("rclpy"):
            from lidar_scene_elm.nodes.client import SceneClient

            try:
                self._client = SceneClient(namespace, timeout=0)
            except InputError as error:
                _log.warning("the editor shows no robot, since %s", error)

    def on(self, folder: Path) -> dict[str, Any] | None:
        """Its pose and the doors' states, if it uses that folder."""
        robot = self._client.robot() if self._client else None
        return robot | {"news": self._news} if robot and robot["folder"] == str(folder) else None

    def ask(self, folder: Path, name: str) -> None:
        """To go there; with no name, to stop."""
        if not (client := self._client) or (name and not self.on(folder)):
            raise InputError("no running scene_places uses this folder")

        def wait() -> None:
            if name:
                self._hear(client.go(name, on_progress=self._hear, stop=self._closing))
            elif not (response := client.cancel()).ok:  # else the trip's own end is the news
                self._hear(response)

        self._askers = [
            *filter(threading.Thread.is_alive, self._askers),
            threading.Thread(target=wait),
        ]
        self._askers[-1].start()

    def close(self) -> None:
        """A robot that the editor has sent stops with it."""
        self._closing.set()
        for asker in self._askers:
            asker.join()
        if self._client:
            self._client.close()

    def _hear(self, response: Response) -> None:
        if not (
            response.reason == "replaced" and self._askers[-1] is not threading.current_thread()
        ):
            self._news = response.message
