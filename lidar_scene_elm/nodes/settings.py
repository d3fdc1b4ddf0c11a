"""The parameters of the live nodes, which may share one parameter file."""

from __future__ import annotations

from dataclasses import dataclass

from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.smoothing import SmoothingSettings
from lidar_scene_elm.pipeline import LABELS_FROM, LidarSettings
from lidar_scene_elm.places.navigation.localisation import POSE_TIMEOUT, ROBOT_RADIUS_RANGE
from lidar_scene_elm.places.navigation.speed import RISE, SpeedSettings


@dataclass(frozen=True)
class NodeSettings(Settings):
    model_path: str = setting("", "The model file. Empty: the shipped model.")
    scan_timeout: float = setting(
        2.0, "Seconds without a scan after which the label is unknown.", (0.1, 3600)
    )
    label_from: str = setting(
        LABELS_FROM[0],
        "auto: with places and a good pose, the map gives the label.",
        choices=LABELS_FROM,
    )


@dataclass(frozen=True)
class FloorSettings(Settings):
    places_path: str = setting("", "A folder from `scene_elm map`, or a folder of such floors.")
    floor: str = setting("", "One of those floors. Empty: the one that fits the live map.")
    create_places: bool = setting(
        False, "Create places_path from the live map, if it does not exist."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "floor", str(self.floor))  # YAML reads the floor 2 as a number
        super().__post_init__()


@dataclass(frozen=True)
class PoseSettings(Settings):
    pose_timeout: float = setting(
        POSE_TIMEOUT, "Seconds without TF after which the robot is not localised.", (0.1, 1e6)
    )


@dataclass(frozen=True)
class RobotSettings(PoseSettings):
    """The classifier has its `base_frame` among the lidar's settings."""

    base_frame: str = setting("", "The robot's frame. Empty: base_link or base_footprint.")


@dataclass(frozen=True)
class GoalSettings(Settings):
    robot_radius: float | None = setting(
        None,
        "Metres that goals and the keep-out mask leave for the robot. Unset: the folder's.",
        ROBOT_RADIUS_RANGE,
        kind=float,
    )
    door_wait_seconds: float = setting(30.0, "How long to wait before a shut door.", (0, 1e6))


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
    FloorSettings,
    RobotSettings,
    GoalSettings,
    LimitSettings,
)
