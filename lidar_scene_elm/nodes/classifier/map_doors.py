"""The map's doors, brought to the classifier's pipeline."""

from __future__ import annotations

from collections.abc import Callable

from lidar_scene_elm.nodes.common.saved_places import SavedPlaces
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.rigid import Rigid


class MapDoors:
    def __init__(
        self, path: str, onto_the_map: Callable[[Odometry], Rigid | None], pipeline: Pipeline
    ) -> None:
        self._saved, self._register = SavedPlaces(path), pipeline.register
        self._register.localise = onto_the_map
        self._use_its_doors()

    def refresh(self) -> None:
        if self._saved.refresh():
            self._use_its_doors()

    def _use_its_doors(self) -> None:
        self._register.use_map(self._saved.folder.places.doors_by_name())

    @property
    def frame(self) -> str:
        return self._saved.folder.places.frame
