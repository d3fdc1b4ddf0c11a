"""Asks scene_places to send the robot to a place, and waits for the end."""

from __future__ import annotations

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator

import rclpy
from rclpy.node import Node
from std_msgs.msg import String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.nodes.common import go_status
from lidar_scene_elm.nodes.common.go_status import GO_TO, GO_TO_STATUS
from lidar_scene_elm.nodes.common.runtime import MATCHING_SECONDS

_SECONDS_TO_FIND, _SECONDS_TO_ANSWER, _SECONDS_TO_CANCEL = 8.0, 20.0, 5.0  # for scene_places
_POLL_SECONDS = 0.1  # Ctrl-C seems instant


class Go(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__(f"scene_go_{os.getpid()}", namespace=namespace)
        self._requests = self.create_publisher(String, GO_TO, 1)
        self._heard: deque[str] = deque()
        self._statuses = self.create_subscription(String, GO_TO_STATUS, self._on_status, 10)

    def to(self, name: str, stop: threading.Event) -> None:
        """It returns on arrival, and raises InputError otherwise."""
        self._connect(stop)
        self._requests.publish(String(data=name))
        going, arrived, failed = (
            words(name).casefold()
            for words in (go_status.going, go_status.arrived, go_status.failed)
        )
        deadline, under_way, cancelled = time.monotonic() + _SECONDS_TO_ANSWER, False, False
        silence = "scene_places does not answer"
        while time.monotonic() < deadline:
            for status in self._news():
                said = status.casefold()
                if said == going or (said == arrived and under_way):
                    print(status, flush=True)
                    if said == arrived:
                        return
                    deadline, under_way = deadline if cancelled else math.inf, True
                elif said.startswith(failed + go_status.REPLACED) and not under_way:
                    silence = status  # of an earlier trip, unless nothing follows
                elif said.startswith(failed):
                    raise InputError(status)
            if stop.is_set() and not cancelled:
                self._requests.publish(String())
                deadline, cancelled = time.monotonic() + _SECONDS_TO_CANCEL, True
            if not self._is_connected():
                raise InputError("scene_places has ended; the robot may still be on its way")
        if cancelled:
            raise InputError("Nav2 has not confirmed the cancel; the robot may still be on its way")
        raise InputError(silence)

    def _connect(self, stop: threading.Event) -> None:
        deadline = time.monotonic() + _SECONDS_TO_FIND
        while not self._is_connected() and not stop.wait(_POLL_SECONDS):
            if time.monotonic() > deadline:
                raise InputError(
                    f"no scene_places listens on {self._requests.topic_name}; launch it with "
                    "places_path:=DIR, or give its --namespace"
                )
        if stop.wait(MATCHING_SECONDS):
            raise InputError(f"{go_status.CANCELLED} before the goal was sent")

    def _is_connected(self) -> bool:
        topic = self._statuses.topic_name
        return bool(self._requests.get_subscription_count() and self.count_publishers(topic))

    def _news(self) -> Iterator[str]:
        rclpy.spin_once(self, timeout_sec=_POLL_SECONDS)
        while self._heard:
            yield self._heard.popleft()

    def _on_status(self, status: String) -> None:
        self._heard.append(status.data)
