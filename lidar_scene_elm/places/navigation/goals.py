"""Where in a place a robot is sent: free floor that it fits on and can reach, in no keep-out."""

from __future__ import annotations

import cmath
from collections.abc import Iterable
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.morphology import clearance, widened
from lidar_scene_elm.maps.occupancy_grid import Layout, nearest
from lidar_scene_elm.places.navigation.localisation import ROBOT_RADIUS
from lidar_scene_elm.places.navigation.mask import kept_out
from lidar_scene_elm.places.places import Place, Places, Pose, Window

_NEARLY_THE_MOST = 0.9  # of the best clearance; the pose is the middle of such cells
_WAY_OUT = 0.6  # metres round a place in which its way out is looked for
_DETOUR = 10.0  # metres round the robot and the place in which a way between them is looked for
_BEFORE_A_DOOR, _ROUND_A_DOOR = 0.8, 1.5  # metres: clear of a leaf that swings; that are searched
_NEAR_THE_ROBOT = 0.5  # metres, since it may stand closer to a wall than it would plan to


def goal_of(
    places: Places, place: Place, radius: float = ROBOT_RADIUS, robot: complex | None = None
) -> Pose:
    """The place's pose, or a better one. Where the map shows no way there, Nav2 may know one."""
    marked = places.ids == place.id
    if robot is not None:
        marked[places.layout.window(marked.shape, robot, _NEAR_THE_ROBOT)[0]] = True
    boxes = _ndimage().find_objects(marked.view(np.uint8))
    goal = _usable(places, _free_space(places), place, boxes[0], radius, robot) if boxes else None
    if goal is None:
        raise InputError(
            f"it has no free floor outside the keep-out zones for a robot of radius {radius:g} m"
        )
    return goal


def before_the_door(places: Places, door: Door, side: int, radius: float) -> Pose:
    """In the place with the id `side`, facing the door."""
    sides = {passage.door.id: passage.places for passage in places.passages}.get(door.id, ())
    way = door.through * (1 if side in sides[:1] else -1)
    wanted = door.position - way * (door.depth / 2 + _BEFORE_A_DOOR + radius)
    window, points = places.layout.window(places.ids.shape, wanted, _ROUND_A_DOOR)
    clearance = clearance_of(_free_space(places)[window]) * places.layout.resolution
    usable = (places.ids[window] == side) & (clearance > radius + places.layout.resolution / 2)
    if not usable.any():
        raise InputError(f"it has no free floor before it for a robot of radius {radius:g} m")
    x, y, _ = _pose_near(points[usable], wanted, 0.0)
    return x, y, round(cmath.phase(door.position - complex(x, y)), 3)


def with_usable_goals(places: Places, numbers: Iterable[int]) -> Places:
    """For those places, unless the user has set the pose."""
    chosen = [place for n in numbers if (place := places.by_id.get(n)) and not place.own_pose]
    if not chosen:
        return places
    floor, by_id = _free_space(places), dict(places.by_id)
    boxes = _ndimage().find_objects(places.ids)
    for place in chosen:
        box = boxes[place.id - 1] if place.id <= len(boxes) else None
        if box and (pose := _usable(places, floor, place, box, ROBOT_RADIUS)):
            by_id[place.id] = place._replace(pose=pose)
    return places._replace(by_id=by_id)


def clearance_of(floor: np.ndarray) -> np.ndarray:
    """In cells."""
    return _ndimage().distance_transform_edt(np.pad(floor, 1))[1:-1, 1:-1]


def clearest_pose(clearance: np.ndarray, layout: Layout) -> Pose:
    clear = layout.some_points(clearance >= _NEARLY_THE_MOST * clearance.max())
    return _pose_near(clear, clear.mean(), 0.0)


def _free_space(places: Places) -> np.ndarray:
    """A cell short of each zone, so that no goal lies on the rim of the grown mask."""
    zones = widened(kept_out(places), 3)
    return np.asarray((places.ids > 0 if places.free is None else places.free) & ~zones)


def _usable(
    places: Places,
    floor: np.ndarray,
    place: Place,
    box: Window,
    radius: float,
    robot: complex | None = None,
) -> Pose | None:
    resolution = places.layout.resolution
    margin = round((max(_WAY_OUT, 2 * radius) if robot is None else _DETOUR) / resolution)
    rows, columns = window = tuple(slice(max(s.start - margin, 0), s.stop + margin) for s in box)
    layout, ids = places.layout.of_window((rows, columns)), places.ids[window]
    needed = radius / resolution + 0.5  # cells, to a wall's face
    near = clearance(~np.pad(floor[window], 1), int(needed) + 1)[1:-1, 1:-1]
    parts, _ = _ndimage().label(near > needed)
    fits = (parts > 0) & (ids == place.id)
    starts = [parts[(ids > 0) & (ids != place.id)], parts[fits]]  # the best kind first
    if robot is not None:
        starts.insert(0, parts[layout.window(parts.shape, robot, _NEAR_THE_ROBOT)[0]])
    for start in starts:
        if (usable := fits & np.isin(parts, start)).any():
            x, y, yaw = place.pose
            if layout.sample(usable, complex(x, y)):
                return place.pose
            if place.own_pose:
                return _pose_near(layout.some_points(usable), complex(x, y), yaw)
            return clearest_pose(clearance_of(floor[window] & (ids == place.id)) * usable, layout)
    return None


def _pose_near(points: np.ndarray, wanted: complex, yaw: float) -> Pose:
    point = nearest(points, wanted)
    return round(point.real, 2), round(point.imag, 2), yaw


def _ndimage() -> Any:
    """scipy takes longer to load than most edits take to run."""
    from scipy import ndimage

    return ndimage
