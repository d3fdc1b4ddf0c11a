"""The parameters of the live nodes, which may share one parameter file."""

from __future__ import annotations

from dataclasses import dataclass

from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.places.navigation.localisation import POSE_TIMEOUT, ROBOT_RADIUS
from lidar_scene_elm.places.navigation.speed import RISE, SpeedSettings


@dataclass(frozen=True)
class NodeSettings(Settings):
    model_path: str = setting("", "The model file. Empty: the shipped model.")
    scan_timeout: float = setting(
        2.0, "Seconds without a scan after which the label is unknown.", (0.1, 3600)
    )


@dataclass(frozen=True)
class PlacesSettings(Settings):
    places_path: str = setting("", "A folder from `scene_elm map`. Empty: use the live map.")
    base_frame: str = setting("", "The robot's frame. Empty: base_link or base_footprint.")
    pose_timeout: float = setting(
        POSE_TIMEOUT, "Seconds without TF after which the place is unknown.", (0.1, 1e6)
    )


@dataclass(frozen=True)
class GoalSettings(Settings):
    robot_radius: float = setting(
        ROBOT_RADIUS, "Metres that a goal keeps from walls and keep-out zones.", (0.01, 5)
    )


@dataclass(frozen=True)
class MapSettings(Settings):
    """What the other nodes read of those. They use no live map."""

    places_path: str = setting("", "A folder from `scene_elm map`. Empty: no places are used.")
    pose_timeout: float = setting(
        POSE_TIMEOUT, "Seconds without TF after which the robot is not localised.", (0.1, 1e6)
    )


@dataclass(frozen=True)
class LimitSettings(SpeedSettings):
    input_timeout: float = setting(
        0.7,
        "Seconds without a label or a door distance after which the speed is careful.",
        (0.05, 60),
    )
    rise_per_second: float = setting(
        RISE, "Percentage points by which the limit may rise.", (1, 1e6)
    )


LIVE_SETTINGS = (
    NodeSettings,
    LidarSettings,
    SmoothingSettings,
    PlacesSettings,
    GoalSettings,
    LimitSettings,
)
