"""The speed mask's value where the robot is, so that the mask and the live limit agree."""

from __future__ import annotations

import time
from dataclasses import asdict

from rclpy.node import Node

from lidar_scene_elm.nodes.common.saved_places import SavedPlaces
from lidar_scene_elm.nodes.common.tf_input import LiveLocalisation
from lidar_scene_elm.nodes.settings import PlacesSettings
from lidar_scene_elm.places.navigation.mask import speed_mask
from lidar_scene_elm.places.navigation.speed import SpeedSettings


class MapSpeed:
    def __init__(self, node: Node, settings: PlacesSettings, speeds: SpeedSettings) -> None:
        self._saved = SavedPlaces(settings.places_path)
        self._where = LiveLocalisation(
            settings.base_frame, node.get_namespace(), settings.pose_timeout
        )
        self._where.listen(node)
        self.use(speeds)

    def use(self, parameters: SpeedSettings) -> None:
        """The folder's speeds hold, but for the parameters that are not at their defaults."""
        self._parameters, folder = parameters, self._saved.folder
        given = {
            k: v
            for k, spec in SpeedSettings.specs().items()
            if (v := getattr(parameters, k)) != spec.default
        }
        self.speeds = SpeedSettings.pick(asdict(folder.speeds) | given)
        self._mask = speed_mask(folder.places, self.speeds)

    def refresh(self) -> None:
        if self._saved.refresh():
            self.use(self._parameters)

    def percent(self) -> float | None:
        """None while the robot is not localised."""
        places = self._saved.folder.places
        if (position := self._where.position(places.frame, time.monotonic())) is None:
            return None
        return float(places.layout.sample(self._mask, position, round(self.speeds.careful_percent)))

    @property
    def problem(self) -> str:
        return self._saved.problem or self._where.why_not
