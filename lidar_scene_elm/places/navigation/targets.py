"""What a typed name means on a floor: a pose to drive to, or why there is none."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from lidar_scene_elm.base.errors import Failure, InputError
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.places.editing.pins import NEAR
from lidar_scene_elm.places.names import door_names_of, meant
from lidar_scene_elm.places.navigation.floors import Floor
from lidar_scene_elm.places.navigation.goals import before_the_door, goal_of
from lidar_scene_elm.places.navigation.mask import keepout_mask
from lidar_scene_elm.places.navigation.routes import Routes
from lidar_scene_elm.places.places import Pose


class Ground(Protocol):
    """A floor as one robot may drive on it."""

    @property
    def floor(self) -> Floor: ...
    @property
    def radius(self) -> float: ...
    @property
    def routes(self) -> Routes: ...


class Target(NamedTuple):
    name: str
    pose: Pose
    place: int  # the id of the place that holds it
    is_the_place: bool
    floor: str


def target_of(typed: str, robot: complex | None, here: int, ground: Ground) -> Target:
    places, floor = ground.floor.places, ground.floor.name
    spots, by_name = dict(places.spots), places.by_name()
    try:
        name = meant(typed, dict.fromkeys([*by_name, *spots, *door_names_of(places)]), "place")
    except InputError as error:
        raise Failure("unknown_name", f"unknown name: {error}") from error
    if place := by_name.get(name):
        try:
            return Target(
                place.name, goal_of(places, place, ground.radius, robot), place.id, True, floor
            )
        except InputError as error:
            raise Failure("no_free_floor", str(error)) from error
    if pose := spots.get(name):
        holder = places.at(point := complex(*pose[:2]), NEAR)
        mask = keepout_mask(places, places.layout, places.ids.shape, ground.radius)
        if not holder or places.layout.sample(mask, point):
            raise Failure("no_free_floor", "it has no free floor outside the keep-out zones")
        return Target(name, pose, holder.id, False, floor)
    door, sides = next(p for p in places.passages if p.door == places.door_named(name))
    if not here:
        raise Failure("not_localised", "the robot is in no place, so it has no side of that door")
    side = ground.routes.nearer(here, sides)
    return Target(name, pose_before(door, side, ground), side, False, floor)


def pose_before(door: Door, side: int, ground: Ground) -> Pose:
    try:
        return before_the_door(ground.floor.places, door, side, ground.radius)
    except InputError as error:
        raise Failure("no_free_floor", str(error)) from error
