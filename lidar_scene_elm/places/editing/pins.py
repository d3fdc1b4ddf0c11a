"""Pins: the names, classes, speeds and goals that a user gave, each at a point of the map.

A pin whose place has gone waits, and takes hold again when a place is there.
"""

from __future__ import annotations

import cmath
from collections.abc import Collection, Iterator
from typing import Any

from lidar_scene_elm.base.labels import usual_name
from lidar_scene_elm.doors.door import SAME_DOOR, Door
from lidar_scene_elm.maps.occupancy_grid import nearest
from lidar_scene_elm.places.editing.edits import SHAPES, Edit, Edits, Verb
from lidar_scene_elm.places.names import renamed_door, with_door_names
from lidar_scene_elm.places.places import KeepOut, Place, Places, Spot

PINS = frozenset(Verb) - SHAPES - {Verb.KEEPOUT, Verb.SPOT}
_TO_BE_TRIED = "?"  # in place of the reason why a pin waits
NEAR = 0.4
"""Metres from a point within which a place counts, since furniture may stand there by now."""


def reconciled_pins(
    places: Places, edits: Edits, replaced: Collection[Verb] = ()
) -> tuple[Places, Edits]:
    """Bring the pins up to date with places that have changed, and try those that wait.

    A pin that its place no longer agrees with waits, unless its verb is among the `replaced`.
    """
    given = dict(_given(places))
    by_value = {(verb, value): key for (verb, key), value in given.items()}
    items, pinned = [], set()
    for edit in edits.items:
        if edit.verb in PINS and not edit.waiting:
            holder = _holder(places, edit)
            if edit.verb is Verb.GOAL:
                holder = by_value.get((edit.verb, tuple(edit.value)))
            if holder is not None and given.get((edit.verb, holder)) == _value(edit):
                pinned.add((edit.verb, holder))
            elif edit.verb in (Verb.NAME, Verb.DOOR_NAME) and (edit.verb, edit.value) in by_value:
                continue  # it has moved with its place, and is pinned anew
            elif edit.verb in replaced and (
                holder is not None or edit.verb is not Verb.CLASS or Verb.NAME in replaced
            ):
                continue
            else:
                edit = edit._replace(waiting=_TO_BE_TRIED)
        items.append(edit)
    items += [
        Edit(verb, (_anchor(places, verb, key),), value)
        for (verb, key), value in given.items()
        if (verb, key) not in pinned
    ]
    for _ in range(2):  # a name may be free only once a later pin has renamed its place
        for number, edit in enumerate(items):
            if edit.verb in PINS and edit.waiting:
                places, reason = _tried(places, edit)
                items[number] = edit._replace(waiting=reason)
    edits = edits._replace(items=tuple(items))
    return with_door_names(with_zones_and_spots(places, edits)), edits


def with_zones_and_spots(places: Places, edits: Edits) -> Places:
    """With the zones and the spots of those edits."""
    zones = tuple(KeepOut(e.value, e.points) for e in edits.items if e.verb is Verb.KEEPOUT)
    spots = tuple(_spot_of(edit) for edit in edits.items if edit.verb is Verb.SPOT)
    return places._replace(keepouts=zones, spots=spots)


def reapplied_pins(places: Places, found: Places, edits: Edits) -> tuple[Places, Edits]:
    """On a new map each pin goes by its own point. `found` are those places before any pin."""
    by_id = {}
    for number, place in places.by_id.items():
        plain = found.at(complex(*place.pose[:2]))
        kind = plain.kind if plain else place.kind
        by_id[number] = Place(number, usual_name(kind, number), kind, place.area, place.pose)
    # An empty `after` fits no places, so a door whose pin does not take hold is named anew.
    names = {n: name._replace(after=name.after or ()) for n, name in places.door_names.items()}
    items = (
        edit._replace(waiting=edit.waiting or _TO_BE_TRIED) if edit.verb in PINS else edit
        for edit in edits.items
    )
    ordered = sorted(
        zip(edits.items, items, strict=True),
        key=lambda pair: bool(pair[0].waiting) and pair[0].verb in PINS,
    )
    plain_places = places._replace(by_id=by_id, door_names=names)
    return reconciled_pins(plain_places, edits._replace(items=tuple(edit for _, edit in ordered)))


def cleared_pins(places: Places, edits: Edits) -> list[Edit]:
    """The pins that were in force, and of whose kind their place or door now has none."""
    given = dict(_given(places))
    values = {(verb, value) for (verb, _), value in given.items()}
    return [
        edit
        for edit in edits.items
        if edit.verb in PINS and not edit.waiting and (edit.verb, _value(edit)) not in values
        if (edit.verb, _holder(places, edit)) not in given
    ]


def point_in(places: Places, place: Place) -> complex:
    """One that is likely to stay in it: where it has most room, or else near its middle."""
    pose = complex(*place.pose[:2])
    if not place.own_pose and places.layout.sample(places.ids, pose) == place.id:
        return pose
    points = places.layout.some_points(places.without_furniture().ids == place.id)
    return nearest(points, points.mean()) if len(points) else pose


def door_at(places: Places, point: complex) -> Door | None:
    doors = (door for door in places.doors if abs(door.position - point) < SAME_DOOR)
    return min(doors, key=lambda door: abs(door.position - point), default=None)


def _spot_of(edit: Edit) -> Spot:
    at, ahead = edit.points
    return Spot(
        edit.value, (round(at.real, 3), round(at.imag, 3), round(cmath.phase(ahead - at), 3))
    )


def _given(places: Places) -> Iterator[tuple[tuple[Verb, int], Any]]:
    """All that the user has set, by its verb and the id of its place or door."""
    for number, place in places.by_id.items():
        yield from (((verb, number), value) for verb, value in _own(place).items())
    for number, name in places.door_names.items():
        if name.after is None:
            yield (Verb.DOOR_NAME, number), name.text


def _own(place: Place) -> dict[Verb, Any]:
    values = {
        Verb.NAME: place.own_name and place.name,
        Verb.CLASS: place.own_kind and place.kind,
        Verb.SPEED: place.speed,
        Verb.GOAL: place.own_pose and tuple(place.pose),
    }
    return {verb: value for verb, value in values.items() if value}


def _value(edit: Edit) -> Any:
    return tuple(edit.value) if edit.verb is Verb.GOAL else edit.value


def _holder(places: Places, edit: Edit) -> int | None:
    point, near = edit.points[0], (NEAR if edit.verb is not Verb.GOAL else 0.0)
    found = door_at(places, point) if edit.verb is Verb.DOOR_NAME else places.at(point, near)
    return found.id if found else None


def _anchor(places: Places, verb: Verb, number: int) -> complex:
    if verb is Verb.DOOR_NAME:
        return next(door.position for door in places.doors if door.id == number)
    place = places.by_id[number]
    return complex(*place.pose[:2]) if verb is Verb.GOAL else point_in(places, place)


def _tried(places: Places, edit: Edit) -> tuple[Places, str]:
    """The places with the pin, or else why it cannot take hold."""
    of_a_door, value = edit.verb is Verb.DOOR_NAME, _value(edit)
    if (number := _holder(places, edit)) is None:
        return places, f"there is no {'door' if of_a_door else 'place'} there"
    own_doors = {n: name.text for n, name in places.door_names.items() if name.after is None}
    held = own_doors.get(number) if of_a_door else _own(places.by_id[number]).get(edit.verb)
    if held:
        return places, "" if held == value else f"{held!r} is set there"
    others = (
        own_doors.values()
        if of_a_door
        else (p.name for p in places.by_id.values() if p.id != number)
    )
    if edit.verb in (Verb.NAME, Verb.DOOR_NAME) and value in others:
        return places, "another has that name"
    if of_a_door:
        names = {n: name for n, name in places.door_names.items() if name.text != value}
        name = renamed_door(places.door_names.get(number), value)
        return places._replace(door_names=names | {number: name}), ""
    changes: dict[Verb, dict[str, Any]] = {
        Verb.NAME: {"name": value},
        Verb.CLASS: {"kind": value, "own_kind": True},
        Verb.SPEED: {"speed": value},
        Verb.GOAL: {"pose": value, "own_pose": True},
    }
    place = places.by_id[number]._replace(**changes[edit.verb])
    return places.changed(place), ""
