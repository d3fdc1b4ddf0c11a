"""The per-scan object, which the live node and the offline commands share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lidar_scene_elm.base.settings import setting
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.learn.scan_converter import ScanConverter
from lidar_scene_elm.learn.smoothing import Smoother, SmoothingSettings
from lidar_scene_elm.scan.inputs import inputs_of
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.observer import Observation, Observer, View


@dataclass(frozen=True)
class LidarSettings(MountSettings):
    converter_path: str = setting(
        "", "A converter that makes this lidar's scans look like those of the model's lidar."
    )

    def observer(self) -> Observer:
        path = self.converter_path
        return Observer(self, ScanConverter.load(path) if path else None)


class Result(NamedTuple):
    label: str
    confidence: float
    probabilities: list[float]  # in the order of the model's classes
    observation: Observation


class Pipeline:
    """Feed it odometry and static frames with `add`, and scans with `process`, as they arrive."""

    def __init__(
        self,
        model: Model | None = None,
        lidar: LidarSettings | None = None,
        smoothing: SmoothingSettings | None = None,
    ) -> None:
        self.model = model or load_model(rehearsal=False)
        self.observer = (lidar or LidarSettings()).observer()
        self.smoother = Smoother(self.model.classes, smoothing)

    def use_model(self, model: Model) -> None:
        """Swap the model, and keep the mount and the scan memory."""
        self.model, self.smoother = model, Smoother(model.classes, self.smoother.settings)

    def add(self, event: Odometry | StaticTransform) -> None:
        self.observer.add(event)

    def process(self, scan: Scan) -> Result:
        """Label one scan. A scan that cannot be used is `unknown`; nothing is raised."""
        observer, model = self.observer, self.model
        sweep = observer.resample(scan)  # 360 ranges in the robot's frame
        ring, view = observer.remember(sweep)  # with the rear from earlier scans
        observation = observer.clean(sweep, ring, view)  # with dropouts repaired
        if view is View.NONE:
            return Result(*self.smoother.skip(observation.elapsed), observation)
        head = model.head_for(observation.has_rear)  # the ELM for that view
        features = inputs_of(model.inputs, head, [observation])  # of the model's feature set
        logits = model.logits_from(head, features)[0].tolist()
        decision = self.smoother.decide(logits, observation.elapsed)  # steady over time
        return Result(*decision, observation)

    def classify(self, observations: Sequence[Observation]) -> list[Result]:
        """`process` from the features on, which is faster for a batch of consecutive scans."""
        rows = iter(
            self.model.logits([each for each in observations if each.view is not View.NONE])
        )
        return [
            Result(*self.smoother.skip(each.elapsed), each)
            if each.view is View.NONE
            else Result(*self.smoother.decide(next(rows), each.elapsed), each)
            for each in observations
        ]
