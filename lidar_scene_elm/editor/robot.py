"""The editor's link to a running scene_places, where ROS is at hand."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.nodes.common.protocol import Response

_ENDED = "scene_places has ended, so nothing is known of the robot"
_log = logging.getLogger(__name__)


class Robot:
    def __init__(self, namespace: str) -> None:
        self._client, self._was_there = None, False
        self._trouble = ""  # with a request that scene_places did not answer
        self._news: str | None = None
        if find_spec("rclpy"):
            from lidar_scene_elm.nodes.client import SceneClient

            try:
                self._client = SceneClient(namespace, timeout=0)
            except InputError as error:
                _log.warning("the editor shows no robot, since %s", error)

    def on(self, folder: Path | None) -> dict[str, Any] | None:
        """What a page of that folder shows of the robot. None until there has been one."""
        robot = self._client.robot() if self._client else None
        self._was_there |= robot is not None
        absent: dict[str, Any] = {"isHere": False, "pose": None, "doors": {}}
        if not robot:
            return absent | {"news": _ENDED} if self._was_there else None
        if robot.get("news") != self._news:
            self._news, self._trouble = robot.get("news"), ""
        news = [self._trouble or self._news, robot.get("doubt")]
        if not (is_here := robot["folder"] == str(folder)) and robot["folder"]:
            news.append(f"the robot uses the places of {Path(robot['folder']).name}")
        shown = robot | {"isHere": True} if is_here else absent
        return shown | {"news": "; ".join(filter(None, news))}

    def go(self, folder: Path, name: str) -> None:
        if not ((client := self._client) and (self.on(folder) or {}).get("isHere")):
            raise InputError("no running scene_places uses this folder")
        self._ask(lambda: client.go(name))

    def stop(self) -> None:
        """Whoever has sent the robot."""
        if not (client := self._client):
            raise InputError("the editor runs without ROS")
        self._ask(client.cancel)
        client.cancel_all_goals()

    def _ask(self, request: Callable[[], Response]) -> None:
        def wait() -> None:
            if (response := request()).reason == "no_answer":
                self._trouble = response.message

        self._trouble = ""
        threading.Thread(target=wait).start()

    def close(self) -> None:
        """A robot that the editor has sent stops with it."""
        if self._client:
            self._client.close()
