"""The parameters of the live nodes, which may share one parameter file."""

from __future__ import annotations

from dataclasses import dataclass

from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings


@dataclass(frozen=True)
class NodeSettings(Settings):
    model_path: str = setting("", "The model file. Empty: the shipped model.")
    scan_timeout: float = setting(
        2.0, "Seconds without a scan after which the label is unknown.", (0.1, 3600)
    )


LIVE_SETTINGS = (NodeSettings, LidarSettings, SmoothingSettings)
