"""The choices that shape a training."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lidar_scene_elm.base.errors import MAX_NEURONS
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.hidden import ACTIVATIONS
from lidar_scene_elm.motion.poses import ODOMETRY
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.scan.blind import NONE
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scan.inputs import GEOMETRIC
from lidar_scene_elm.training.holdout import HELD_OUT_SHARE

SIMULATED_LIDAR = LidarSettings(blind_bearings=NONE, motion=ODOMETRY)
"""A tour's lidar sees no robot and its odometry is good, so neither needs checking."""


class Recipe(NamedTuple):
    inputs: str
    neurons: int
    activation: str
    regularisation: float
    class_balance: float
    simulated_weight: float
    seed: int = 0


RECIPES = {
    "default": Recipe(GEOMETRIC, 2000, "relu", 50.0, 1.0, 1.0),
    **{f"classic_{name}": Recipe(name, 20, "sigmoid", 0.0, 1.0, 0.0) for name in PREPARATIONS},
}


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """What is left unset comes from the recipe."""

    recipe: str = setting(
        "default", "The default recipe, or the classic one.", choices=tuple(RECIPES)
    )
    neurons: int | None = setting(None, "Hidden neurons.", (1, MAX_NEURONS), kind=int)
    activation: str | None = setting(
        None, "The hidden neurons' function.", kind=str, choices=tuple(ACTIVATIONS)
    )
    regularisation: float | None = setting(
        None, "Ridge penalty; 0 uses the pseudo-inverse.", (0, 1e9), kind=float
    )
    class_balance: float | None = setting(
        None, "1 weighs every class alike, 0 every scan.", (0, 1), kind=float
    )
    simulated_weight: float | None = setting(
        None, "Weight of a simulated scan beside a recorded one; 0 uses none.", (0, 100), kind=float
    )
    seed: int = setting(0, "Seed of the random hidden layer.", (0, 2**32 - 1))
    held_out_share: float = setting(
        HELD_OUT_SHARE, "Share of each class that is scored before it joins the training.", (0, 0.9)
    )

    def resolved(self) -> Recipe:
        given = {name: getattr(self, name, None) for name in Recipe._fields}
        return RECIPES[self.recipe]._replace(**{k: v for k, v in given.items() if v is not None})
