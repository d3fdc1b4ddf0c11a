"""Every way to correct a folder's places. The editor, the command and the node all call these.

Each takes a `Folder` and returns another, or raises InputError and changes nothing.
"""

from __future__ import annotations

import cmath
import itertools
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.places.editing.edits import Edit, Verb
from lidar_scene_elm.places.editing.pins import PINS, door_at, point_in, settled
from lidar_scene_elm.places.editing.shapes import reshaped_on
from lidar_scene_elm.places.names import checked_class, checked_name, meant, place_meant
from lidar_scene_elm.places.navigation.goals import with_usable_goals
from lidar_scene_elm.places.navigation.mask import kept_out
from lidar_scene_elm.places.navigation.speed import PERCENT
from lidar_scene_elm.places.places import NARROWEST_DOOR, DoorName, Places
from lidar_scene_elm.places.storage.folder import Folder

_DOOR_WIDTHS, _SHORTEST_LINE = (NARROWEST_DOOR, 5.0), 0.2  # metres
_OFF_THE_MAP = 50.0  # metres; a point further away is a slip of the keyboard
_MOST_CORNERS, _SMALLEST_ZONE = 200, 0.005  # and m²
_log = logging.getLogger(__name__)


def rename(folder: Folder, old: str, new: str) -> Folder:
    """A place, a door or a keep-out zone."""
    places, doors = folder.places, folder.places.doors_by_name()
    old = meant(old, names := _all_names(places), "place, door or zone")
    new = checked_name(new, of_a_door=not places.named(old) and old in doors)
    taken = (name for name in names if name != old)
    if clash := next((name for name in taken if name.casefold() == new.casefold()), None):
        raise InputError(f"the name {clash!r} is taken")
    if places.named(old):
        return _set(folder, old, Verb.NAME, name=new)
    if old in doors:
        renamed = {**places.door_names, doors[old].id: DoorName(new)}
        return _settled(folder, places._replace(door_names=renamed), Verb.DOOR_NAME)
    items = (
        e._replace(value=new) if (e.verb, e.value) == (Verb.KEEPOUT, old) else e
        for e in folder.edits.items
    )
    return _with_items(folder, tuple(items))


def set_class(folder: Folder, name: str, kind: str) -> Folder:
    return _set(folder, name, Verb.CLASS, kind=checked_class(kind), own_kind=True)


def set_speed(folder: Folder, name: str, percent: float | None) -> Folder:
    """None gives the place its class's speed again."""
    if percent is not None and not PERCENT[0] <= percent <= PERCENT[1]:
        raise InputError(f"a speed is 1 to 100 percent, not {percent:g}; to Nav2, 0 means no limit")
    return _set(folder, name, Verb.SPEED, speed=percent and float(percent))


def set_goal(folder: Folder, name: str, point: complex, yaw: float = 0.0) -> Folder:
    place, point = place_meant(folder.places, name), *_checked(folder, point)
    if folder.places.without_furniture().at(point) != place or not cmath.isfinite(yaw):
        raise InputError(f"a goal must lie on the free floor of {place.name!r}, and face some way")
    if folder.places.layout.sample(kept_out(folder.places), point):
        raise InputError("a goal cannot lie in a keep-out zone")
    pose = (point.real, point.imag, round(float(yaw), 4))
    return _set(folder, name, Verb.GOAL, pose=pose, own_pose=True)


def merge(folder: Folder, kept: str, gone: str) -> Folder:
    """It keeps the first one's name, unless only the second was named."""
    pair = place_meant(folder.places, kept), place_meant(folder.places, gone)
    if pair[0] == pair[1]:
        raise InputError("merging needs two different places")
    return _reshape(folder, Verb.MERGE, *(point_in(folder.places, place) for place in pair))


def split(folder: Folder, start: complex, end: complex) -> Folder:
    start, end = _checked(folder, start, end)
    if abs(end - start) < _SHORTEST_LINE:
        raise InputError(f"the line must be at least {_SHORTEST_LINE} m long")
    changed = _reshape(folder, Verb.SPLIT, start, end)
    if len(changed.places.by_id) == len(folder.places.by_id):
        raise InputError("two places meet along that line already")
    return changed


def remove(folder: Folder, name: str) -> Folder:
    place = place_meant(folder.places, name)
    return _reshape(folder, Verb.REMOVE, point_in(folder.places, place), value={"area": place.area})


def add_door(folder: Folder, one: complex, other: complex) -> Folder:
    """Between two jambs. It splits a place that it lies in."""
    return _reshape(folder, Verb.ADD_DOOR, *_jambs(folder, one, other))


def move_door(folder: Folder, name: str, one: complex, other: complex) -> Folder:
    door, jambs = _door(folder, name), _jambs(folder, one, other)
    if door_at(folder.places, sum(jambs) / 2) not in (None, door):
        raise InputError("another door is there already")
    return _reshape(folder, Verb.MOVE_DOOR, door.position, *jambs)


def remove_door(folder: Folder, name: str) -> Folder:
    return _reshape(folder, Verb.REMOVE_DOOR, _door(folder, name).position)


def add_keepout(folder: Folder, corners: Sequence[complex]) -> Folder:
    """Two corners make a rectangle, and more a polygon."""
    if not 2 <= len(corners) <= _MOST_CORNERS:
        raise InputError(f"a zone has 2 to {_MOST_CORNERS} corners")
    corners = _checked(folder, *corners)
    if len(corners) == 2:
        first, last = corners
        corners = (first, complex(last.real, first.imag), last, complex(first.real, last.imag))
    sides = (corner - corners[0] for corner in corners)
    if (
        sum(abs((a.conjugate() * b).imag) for a, b in itertools.pairwise(sides))
        < 2 * _SMALLEST_ZONE
    ):
        raise InputError("the zone covers no floor; its corners lie on one line")
    taken = {name.casefold() for name in _all_names(folder.places)}
    name = next(each for n in itertools.count(1) if (each := f"keepout_{n}") not in taken)
    folder = _with_items(folder, (*folder.edits.items, Edit(Verb.KEEPOUT, corners, name)))
    zone = folder.places._replace(keepouts=folder.places.keepouts[-1:])
    touched = np.unique(zone.ids[inside := kept_out(zone)]).tolist()
    for place in zone.by_id.values():
        if place.own_pose and zone.layout.sample(inside, complex(*place.pose[:2])):
            _log.warning("the goal of %r lies in %s; `go` stops beside it", place.name, name)
    return folder._replace(places=with_usable_goals(folder.places, touched))


def remove_keepout(folder: Folder, name: str) -> Folder:
    zone = Verb.KEEPOUT, meant(name, (zone.name for zone in folder.places.keepouts), "zone")
    return _with_items(folder, tuple(e for e in folder.edits.items if (e.verb, e.value) != zone))


def forget(folder: Folder, number: int) -> Folder:
    """Drop one of the `waiting` edits, counted from 1."""
    if not 1 <= number <= len(edits := waiting(folder)):
        raise InputError(f"{len(edits)} edits wait, so there is no number {number}")
    return _with_items(folder, tuple(e for e in folder.edits.items if e is not edits[number - 1]))


def waiting(folder: Folder) -> list[Edit]:
    """The edits that do not apply to the present map."""
    return [edit for edit in folder.edits.items if edit.waiting]


def _all_names(places: Places) -> list[str]:
    names = [place.name for place in places.by_id.values()]
    return [*names, *places.doors_by_name(), *(zone.name for zone in places.keepouts)]


def _door(folder: Folder, name: str) -> Door:
    doors = folder.places.doors_by_name()
    return doors[meant(name, doors, "door")]


def _checked(folder: Folder, *points: complex) -> tuple[complex, ...]:
    layout, (rows, columns) = folder.places.layout, folder.places.ids.shape
    middle = complex(columns, rows) / 2
    for point in points:
        if not abs(point - layout.to_map(middle)) < abs(middle) * layout.resolution + _OFF_THE_MAP:
            raise InputError(f"x {point.real:g}, y {point.imag:g} lies far off the map")
    return tuple(complex(round(point.real, 3), round(point.imag, 3)) for point in points)


def _jambs(folder: Folder, one: complex, other: complex) -> tuple[complex, ...]:
    if not _DOOR_WIDTHS[0] <= abs(other - one) <= _DOOR_WIDTHS[1]:
        raise InputError("a door is {} to {:g} m wide".format(*_DOOR_WIDTHS))
    return _checked(folder, one, other)


def _set(folder: Folder, called: str, verb: Verb, **values: Any) -> Folder:
    place = place_meant(folder.places, called)._replace(**values)
    return _settled(folder, folder.places.changed(place), verb)


def _reshape(folder: Folder, verb: Verb, *points: complex, value: Any = None) -> Folder:
    edit = Edit(verb, points, value)
    on_purpose = PINS if verb in (Verb.MERGE, Verb.REMOVE, Verb.REMOVE_DOOR) else ()
    places = reshaped_on(folder.grid, folder.places, edit)
    new = _settled(folder.with_edit(edit), places, *on_purpose)
    changed = [n for n, place in new.places.by_id.items() if place != folder.places.by_id.get(n)]
    return new._replace(places=with_usable_goals(new.places, changed))


def _with_items(folder: Folder, items: tuple[Edit, ...]) -> Folder:
    return _settled(folder._replace(edits=folder.edits._replace(items=items)), folder.places)


def _settled(folder: Folder, places: Places, *replaced: Verb) -> Folder:
    places, edits = settled(places, folder.edits, replaced)
    return folder._replace(places=places, edits=edits)
