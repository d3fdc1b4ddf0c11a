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
from lidar_scene_elm.places.editing.edits import Edit, Verb
from lidar_scene_elm.places.editing.pins import NEAR, PINS, door_at, point_in, reconciled_pins
from lidar_scene_elm.places.names import (
    checked_class,
    checked_name,
    door_meant,
    door_names_of,
    doubt_about_class,
    meant,
    place_meant,
    renamed_door,
)
from lidar_scene_elm.places.navigation.goals import clearance_of, with_usable_goals
from lidar_scene_elm.places.navigation.mask import kept_out
from lidar_scene_elm.places.navigation.speed import PERCENT
from lidar_scene_elm.places.places import NARROWEST_DOOR, Places
from lidar_scene_elm.places.storage.folder import Folder

_DOOR_WIDTHS, _SHORTEST_LINE = (NARROWEST_DOOR, 5.0), 0.2  # metres
_THINNEST_PLACE = 0.6  # metres
_LEAST_AREA = 0.7  # m² that change their place; less is a border that has moved by a cell
_OFF_THE_MAP = 50.0  # metres; a point further away is a slip of the keyboard
_MOST_CORNERS, _SMALLEST_ZONE = 200, 0.005  # and m²
_log = logging.getLogger(__name__)


def rename(folder: Folder, old: str, new: str) -> Folder:
    """A place, a door, a spot or a keep-out zone."""
    places = folder.places
    old = meant(
        old, dict.fromkeys([*_all_names(places), *places.by_name()]), "place, door, spot or zone"
    )
    door = None if places.named(old) or old in places.marks else places.door_named(old)
    own = (name.text, *name.former) if door and (name := places.door_names[door.id]) else (old,)
    new = _free_name(places, checked_name(new, of_a_door=bool(door)), own)
    if places.named(old):
        return _set(folder, old, Verb.NAME, name=new)
    if door:
        names = {**places.door_names, door.id: renamed_door(places.door_names[door.id], new)}
        return _settled(folder, places._replace(door_names=names), Verb.DOOR_NAME)
    marks = (Verb.KEEPOUT, Verb.SPOT)
    items = (
        e._replace(value=new) if e.verb in marks and e.value == old else e
        for e in folder.edits.items
    )
    return _with_items(folder, tuple(items))


def set_class(folder: Folder, name: str, kind: str) -> Folder:
    if doubt := doubt_about_class(kind := checked_class(kind)):
        _log.warning("%s", doubt)
    return _set(folder, name, Verb.CLASS, kind=kind, own_kind=True)


def set_speed(folder: Folder, name: str, percent: float | None) -> Folder:
    """None gives the place its class's speed again."""
    if percent is not None and not PERCENT[0] <= percent <= PERCENT[1]:
        raise InputError(f"a speed is 1 to 100 percent, not {percent:g}; to Nav2, 0 means no limit")
    place, at = place_meant(folder.places, name), folder.places.at
    # One that waits there would take the place of none.
    rivals = [e for e in waiting(folder) if e.verb is Verb.SPEED and at(e.points[0], NEAR) == place]
    if percent is None and rivals:
        folder = _with_items(folder, tuple(e for e in folder.edits.items if e not in rivals))
    return _set(folder, name, Verb.SPEED, speed=percent and float(percent))


def set_goal(folder: Folder, name: str, point: complex, yaw: float | None = None) -> Folder:
    """Without a yaw, it faces as before."""
    place, point = place_meant(folder.places, name), *_checked(folder, point)
    yaw = place.pose[2] if yaw is None else yaw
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
    merged = _reshape(folder, Verb.MERGE, *(point_in(folder.places, place) for place in pair))
    if all(place.own_pose for place in pair):  # a place has one goal, so the other becomes a spot
        name, (x, y, yaw) = _unused(merged.places, f"{pair[1].name[:80]}_goal"), pair[1].pose
        _log.warning("the goal of %r is kept as the spot %r", pair[1].name, name)
        return _with_a_spot(merged, name, complex(x, y), yaw)
    return merged


def split(folder: Folder, start: complex, end: complex) -> Folder:
    start, end = _checked(folder, start, end)
    if abs(end - start) < _SHORTEST_LINE:
        raise InputError(f"the line must be at least {_SHORTEST_LINE} m long")
    changed = _reshape(folder, Verb.SPLIT, start, end)
    if len(changed.places.by_id) == len(folder.places.by_id):
        raise InputError("two places meet along that line already")
    places = changed.places
    for number, part in places.by_id.items():
        if not (was := folder.places.by_id.get(number)) or was.area != part.area:
            rows, columns = (places.ids == number).nonzero()
            box = places.ids[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
            if 2 * clearance_of(box == number).max() * places.layout.resolution < _THINNEST_PLACE:
                raise InputError(f"that would leave a sliver under {_THINNEST_PLACE} m wide")
    return changed


def remove(folder: Folder, name: str) -> Folder:
    place, places = place_meant(folder.places, name), folder.places
    if spots := [s.name for s in places.spots if places.at(complex(*s.pose[:2]), NEAR) == place]:
        names = ", ".join(map(repr, spots))
        raise InputError(f"{place.name!r} holds spots, so first move or remove those: {names}")
    if (percent := place.percent(folder.speeds)) < (careful := folder.speeds.careful_percent):
        _log.warning("the speed where %r was rises from %g%% to %g%%", place.name, percent, careful)
    return _reshape(folder, Verb.REMOVE, point_in(folder.places, place), value={"area": place.area})


def add_door(folder: Folder, one: complex, other: complex) -> Folder:
    """Between two jambs. It splits a place that it lies in."""
    return _reshape(folder, Verb.ADD_DOOR, *_jambs(folder, one, other))


def move_door(folder: Folder, name: str, one: complex, other: complex) -> Folder:
    door, jambs = door_meant(folder.places, name), _jambs(folder, one, other)
    if door_at(folder.places, sum(jambs) / 2) not in (None, door):
        raise InputError("another door is there already")
    return _reshape(folder, Verb.MOVE_DOOR, door.position, *jambs)


def remove_door(folder: Folder, name: str) -> Folder:
    return _reshape(folder, Verb.REMOVE_DOOR, door_meant(folder.places, name).position)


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
    name = _unused(folder.places, "keepout")
    folder = _with_items(folder, (*folder.edits.items, Edit(Verb.KEEPOUT, corners, name)))
    zone = folder.places._replace(keepouts=folder.places.keepouts[-1:])
    if not (touched := np.unique(zone.ids[inside := kept_out(zone)]).tolist()):
        raise InputError("the zone lies wholly off the map")
    for spot in zone.spots:
        if zone.layout.sample(inside, complex(*spot.pose[:2])):
            _log.warning("the spot %r lies in %s, so `go` cannot reach it", spot.name, name)
    for place in zone.by_id.values():
        if place.own_pose and zone.layout.sample(inside, complex(*place.pose[:2])):
            _log.warning("the goal of %r lies in %s; `go` stops beside it", place.name, name)
    return folder._replace(places=with_usable_goals(folder.places, touched))


def remove_keepout(folder: Folder, name: str) -> Folder:
    zone = Verb.KEEPOUT, meant(name, (zone.name for zone in folder.places.keepouts), "zone")
    return _with_items(folder, tuple(e for e in folder.edits.items if (e.verb, e.value) != zone))


def add_spot(folder: Folder, name: str, point: complex, yaw: float | None = None) -> Folder:
    """A spot that has that name already is moved. Without a yaw, it faces as before."""
    places, name, (point,) = folder.places, checked_name(name), _checked(folder, point)
    own = [spot.name for spot in places.spots if spot.name.casefold() == name.casefold()]
    if yaw is None:
        yaw = dict(places.spots)[own[0]][2] if own else 0.0
    if not places.at(point, NEAR) or not cmath.isfinite(yaw):
        raise InputError("a spot must lie in a place, and face some way")
    if places.layout.sample(kept_out(places), point):
        raise InputError("a spot cannot lie in a keep-out zone")
    others = (e for e in folder.edits.items if not (e.verb is Verb.SPOT and e.value in own))
    return _with_a_spot(
        _with_items(folder, tuple(others)), _free_name(places, name, own), point, yaw
    )


def add_unnamed_spot(folder: Folder, point: complex, yaw: float | None) -> Folder:
    return add_spot(folder, _unused(folder.places, "spot"), point, yaw)


def remove_spot(folder: Folder, name: str) -> Folder:
    spot = Verb.SPOT, meant(name, (spot.name for spot in folder.places.spots), "spot")
    return _with_items(folder, tuple(e for e in folder.edits.items if (e.verb, e.value) != spot))


def forget(folder: Folder, number: int) -> Folder:
    """Drop one of the `waiting` edits, counted from 1."""
    if not 1 <= number <= len(edits := waiting(folder)):
        raise InputError(f"{len(edits)} edits wait, so there is no number {number}")
    return _with_items(folder, tuple(e for e in folder.edits.items if e is not edits[number - 1]))


def waiting(folder: Folder) -> list[Edit]:
    """The edits that do not apply to the present map."""
    return [edit for edit in folder.edits.items if edit.waiting]


def with_no_speed_raised(old: Folder, new: Folder, *, warn: bool = True) -> Folder:
    """A place that is cut from a slow one is as slow. Any other floor that gets faster is named."""
    was, now = old.places, new.places
    points = now.layout.some_points(now.ids > 0)
    ids = [each.layout.sample(each.ids, points) for each in (was, now)]
    pairs, counts = np.unique(ids, axis=1, return_counts=True)
    areas = counts * sum(place.area for place in now.by_id.values()) / max(len(points), 1)
    for (source, number), area in zip(pairs.T.tolist(), areas.tolist(), strict=True):
        before, place = was.by_id.get(source), now.by_id[number]
        if not before or area < _LEAST_AREA:
            continue
        slow, fast = before.percent(new.speeds), place.percent(new.speeds)
        if fast > slow and before.speed and not place.speed and area > place.area / 2:
            new = _set(new, place.name, Verb.SPEED, speed=before.speed)
        elif fast > slow and warn:
            text = "%.0f m² of %r are now part of %r, so their speed rises from %g%% to %g%%"
            _log.warning(text, area, before.name, place.name, slow, fast)
    return new


def _all_names(places: Places) -> list[str]:
    return [*(place.name for place in places.by_id.values()), *door_names_of(places), *places.marks]


def _with_a_spot(folder: Folder, name: str, point: complex, yaw: float) -> Folder:
    edit = Edit(Verb.SPOT, (point, point + cmath.rect(1, yaw)), name)
    return _with_items(folder, (*folder.edits.items, edit))


def _unused(places: Places, stem: str) -> str:
    taken = {name.casefold() for name in _all_names(places)}
    return next(each for n in itertools.count(1) if (each := f"{stem}_{n}").casefold() not in taken)


def _free_name(places: Places, name: str, own: Sequence[str]) -> str:
    taken = (each for each in _all_names(places) if each not in own)
    if clash := next((each for each in taken if each.casefold() == name.casefold()), None):
        raise InputError(f"the name {clash!r} is taken")
    return name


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
    from lidar_scene_elm.places.editing.shapes import reshaped_on  # scipy is slow to load

    edit = Edit(verb, points, value)
    on_purpose = PINS if verb in (Verb.MERGE, Verb.REMOVE, Verb.REMOVE_DOOR) else ()
    places = reshaped_on(folder.grid, folder.places, edit)
    if not on_purpose:
        _check_that_nothing_is_lost(folder.places, places)
    new = _settled(folder.with_edit(edit), places, *on_purpose)
    changed = [n for n, place in new.places.by_id.items() if place != folder.places.by_id.get(n)]
    new = new._replace(places=with_usable_goals(new.places, changed))
    return with_no_speed_raised(folder, new)


def _check_that_nothing_is_lost(old: Places, new: Places) -> None:
    """A door or a cut may move a border, but must take no other place or door with it."""
    doors = {door.id for door in new.doors}
    lost = [name for name, door in old.doors_by_name().items() if door.id not in doors]
    for number, place in old.by_id.items():
        heirs = np.bincount(new.ids[old.ids == number], minlength=1)
        if number not in new.by_id or int(heirs.argmax()) in old.by_id.keys() - {number}:
            lost.append(place.name)
    if lost:
        names = ", ".join(map(repr, lost))
        raise InputError(
            f"that would take {names} with it; if that is meant, merge or remove first"
        )


def _with_items(folder: Folder, items: tuple[Edit, ...]) -> Folder:
    return _settled(folder._replace(edits=folder.edits._replace(items=items)), folder.places)


def _settled(folder: Folder, places: Places, *replaced: Verb) -> Folder:
    places, edits = reconciled_pins(places, folder.edits, replaced)
    return folder._replace(places=places, edits=edits)
