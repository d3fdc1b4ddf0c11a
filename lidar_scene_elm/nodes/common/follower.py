"""The places of a node that follows scene_places, which alone chooses and aligns the floor."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.client import Client
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from lidar_scene_elm.base.files import absolute
from lidar_scene_elm.nodes.common.live_places import LivePlaces, Prepared
from lidar_scene_elm.nodes.common.protocol import CHOSEN_FLOOR, ChosenFloor
from lidar_scene_elm.nodes.common.runtime import latched, side_subscription
from lidar_scene_elm.nodes.settings import FloorSettings
from lidar_scene_elm.scan.se2 import SE2

if TYPE_CHECKING:
    from lidar_scene_elm.places.navigation.floors import Floor

_SILENT_SECONDS = 2.5  # of an owner that speaks twice a second


class Follower(LivePlaces[Prepared]):
    """Until it hears an owner, it uses its own `places_path` where that needs no aligning."""

    chosen: ChosenFloor | None = None
    _heard_at = -math.inf
    _client: Client
    _request: SetParametersAtomically.Request | None = None  # that waits for the owner's service

    @property
    def places_node_warning(self) -> str:
        """Empty if the owner knows the floor and the pose, or if there has never been one."""
        if self.chosen and time.monotonic() - self._heard_at > _SILENT_SECONDS:
            return "scene_places has fallen silent"
        return self.chosen.doubt if self.chosen else ""

    def start(self, patience: float | None = None) -> None:
        side_subscription(self._node, String, CHOSEN_FLOOR, self._on_chosen, latched(1))
        super().start(patience)

    def check(self) -> None:
        super().check()
        if self._request and self._client.service_is_ready():
            request, self._request, client = self._request, None, self._client
            client.call_async(request).add_done_callback(
                lambda _: self._node.destroy_client(client)
            )

    def _on_chosen(self, data: bytes) -> None:
        with suppress(ValueError, TypeError):
            was = self.chosen
            self.chosen = ChosenFloor(**json.loads(deserialize_message(data, String).data))
            self._heard_at = time.monotonic()
            self.settings = replace(self.settings, places_path=self.chosen.places_path)
            if not was or was._replace(doubt="") != self.chosen._replace(doubt=""):
                if not was or was.folder != self.chosen.folder:
                    self._use(None)  # the old floor does not count while the new one is read
                self.invalidate()

    def _set(self, settings: FloorSettings) -> None:
        """The choice is the owner's, so the parameters that were changed are set there too."""
        values = vars(settings) | {"places_path": absolute(settings.places_path)}
        is_a_path = settings.places_path != self.settings.places_path or not self.chosen
        parameters = [Parameter(n, value=v) for n, v in values.items() if is_a_path or n == "floor"]
        owner = self.chosen.node if self.chosen else "scene_places"
        if self._request:
            self._node.destroy_client(self._client)
        service = f"{owner}/set_parameters_atomically"
        self._client = self._node.create_client(SetParametersAtomically, service)
        messages = [each.to_parameter_msg() for each in parameters]
        self._request = SetParametersAtomically.Request(parameters=messages)
        super()._set(settings)

    def _choices(self) -> Iterator[Floor | str]:
        chosen, floors = self.chosen, self.floors
        if not (floors and chosen):
            yield floors.as_saved(self._grid, self.settings.floor) if floors else ""
        elif Path(chosen.folder) in floors.folders:
            move = SE2(complex(chosen.x, chosen.y), chosen.yaw)
            yield floors.floor(Path(chosen.folder), move, chosen.frame)
        else:
            yield floors.problem or "scene_places has no floor"
