"""The map's doors, brought to the classifier's pipeline."""

from __future__ import annotations

import time

from lidar_scene_elm.nodes.common.saved_places import SavedPlaces
from lidar_scene_elm.nodes.common.tf_input import LiveLocalisation
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.rigid import Rigid


class MapDoors:
    def __init__(self, path: str, localisation: LiveLocalisation, pipeline: Pipeline) -> None:
        self.saved = SavedPlaces(path)
        self._localisation, self._register = localisation, pipeline.register
        self._register.use_map(self.saved.folder.places.doors_by_name())
        self._register.localise = self._onto_the_map

    def refresh(self) -> None:
        if self.saved.refresh():
            self._register.use_map(self.saved.folder.places.doors_by_name())

    def _onto_the_map(self, robot: Odometry) -> Rigid | None:
        frame = self.saved.folder.places.frame
        return self._localisation.onto_the_map(frame, time.monotonic(), robot)
