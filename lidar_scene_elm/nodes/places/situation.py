"""What scene_places knows: the floor in use, and where on it the robot is."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import numpy as np
from nav_msgs.msg import OccupancyGrid as MapMessage

from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, Layout, OccupancyGrid
from lidar_scene_elm.nodes.common.protocol import as_json
from lidar_scene_elm.nodes.places.markers import PlaceDrawing
from lidar_scene_elm.places.listing import listing_of
from lidar_scene_elm.places.navigation.floors import Floor
from lidar_scene_elm.places.navigation.mask import keepout_mask
from lidar_scene_elm.places.navigation.routes import Routes
from lidar_scene_elm.places.navigation.whereabouts import Whereabouts
from lidar_scene_elm.places.places import Pose


class ActiveFloor(NamedTuple):
    """A floor, with all that takes time to make of it."""

    floor: Floor
    radius: float
    drawing: PlaceDrawing
    routes: Routes
    listing: str
    mask: MapMessage

    @classmethod
    def of(cls, radius: float | None, floor: Floor, live: OccupancyGrid | None) -> ActiveFloor:
        places, radius = floor.places, radius or floor.places.robot_radius
        layout, shape = (
            (live.layout, live.cells.shape) if live else (places.layout, places.ids.shape)
        )
        mask = mask_message(keepout_mask(places, layout, shape, radius), layout)
        listing = as_json({"floor": floor.name, **listing_of(places)})
        return cls(floor, radius, PlaceDrawing(places), Routes(places), listing, mask)


def mask_message(forbidden: np.ndarray, layout: Layout) -> MapMessage:
    mask = MapMessage()
    mask.info.resolution, (mask.info.height, mask.info.width) = layout.resolution, forbidden.shape
    mask.info.origin.position.x = layout.origin.real
    mask.info.origin.position.y = layout.origin.imag
    mask.data.frombytes((forbidden * np.int8(OCCUPIED)).tobytes())
    return mask


def emptied(mask: MapMessage | None) -> MapMessage:
    """Of the same size, since Nav2 redraws only what a new mask covers."""
    if not mask:
        return mask_message(np.zeros((1, 1), bool), Layout(1.0))
    empty = MapMessage(info=mask.info)
    empty.data.frombytes(bytes(len(mask.data)))
    return empty


class Situation:
    def __init__(self) -> None:
        self.in_use: ActiveFloor | None = None
        self.where: Whereabouts | None = None
        self.pose: tuple[complex, complex] | None = None  # position and heading, while believed
        self.frame = "map"  # as TF calls it
        self.door_states: dict[str, str] = {}  # by the classifier

    @property
    def position(self) -> complex | None:
        return self.pose[0] if self.pose else None

    @property
    def robot(self) -> Pose | None:
        return self.pose and (self.pose[0].real, self.pose[0].imag, cmath.phase(self.pose[1]))

    @property
    def place_id(self) -> int:
        return self.where.id if self.where else 0

    def doors_that_are(self, wanted: str) -> set[int]:
        names = (name for name, state in self.door_states.items() if state == wanted)
        doors = map(self.in_use.floor.places.door_named, names) if self.in_use else ()
        return {door.id for door in doors if door}
