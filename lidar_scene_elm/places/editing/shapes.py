"""What an edit does to the outlines of places and to their doors."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.maps.paint import NO_STROKE
from lidar_scene_elm.places.editing.edits import Edit, Verb, strokes_of
from lidar_scene_elm.places.editing.furniture import Furniture
from lidar_scene_elm.places.editing.numbering import named
from lidar_scene_elm.places.editing.pins import NEAR, door_at
from lidar_scene_elm.places.editing.repaint import repainted, split_by_band
from lidar_scene_elm.places.places import Passage, Place, Places, Segments, sides_of
from lidar_scene_elm.places.segmentation.regions import SMALLEST_PLACE

_LONGER = (0.2, 0.6, 1.5, 4.0, 10.0)  # metres at each end; a line is seldom drawn from wall to wall
_LONGER_DOOR = (0.15, 0.4)
_TOUCHING = 0.45  # metres of wall across which two places can be merged
_MOST_GROWTH = 1.3  # times its area, for a removed place to be the same on a newer map
_PAINT_ON_THE_FLOOR = 0.5  # of the strokes; else their room is not on this map


def reshaped(places: Places, edit: Edit, free: np.ndarray) -> Places:
    """`places` hold no furniture. If the edit does not apply, an InputError says why."""
    if edit.verb is Verb.PAINT:
        return _paint(places, edit, free)
    if edit.verb is Verb.REMOVE:
        return _remove(places, edit)
    return _CHANGES[edit.verb](places, *edit.points)


def reshaped_on(grid: OccupancyGrid, places: Places, edit: Edit) -> Places:
    """The same for places that hold the furniture of that map."""
    return Furniture.of(grid).within(reshaped(places.without_furniture(), edit, grid.free))


def _paint(places: Places, edit: Edit, free: np.ndarray) -> Places:
    strokes = strokes_of(edit, places.layout, places.ids.shape)
    stroked, found = strokes != NO_STROKE, places.by_id
    if np.count_nonzero(stroked & free) <= _PAINT_ON_THE_FLOOR * np.count_nonzero(stroked):
        raise InputError("the map has no floor there")
    for point, kind in zip(edit.points[2:], edit.value.get("classes", ()), strict=True):
        if place := places.at(point, NEAR):
            places = places.changed(place._replace(kind=kind, own_kind=True))
    places = repainted(places, np.where(free, strokes, NO_STROKE))
    for place in (each for each in places.by_id.values() if each.own_kind):  # its pin sets it
        was = found[place.id]
        places = places.changed(place._replace(kind=was.kind, own_kind=was.own_kind))
    return places


def _merge(places: Places, kept_at: complex, gone_at: complex) -> Places:
    kept, gone = _place_at(places, kept_at), _place_at(places, gone_at)
    if kept == gone:
        return places
    if not _are_neighbours(places, kept, gone):
        raise InputError(
            f"{kept.name!r} and {gone.name!r} do not touch, so they cannot be one place"
        )
    first = kept
    if gone.own_name and not kept.own_name:
        kept, gone = gone, kept
    ids = np.where(places.ids == gone.id, places.ids.dtype.type(kept.id), places.ids)
    larger = max(kept, gone, key=lambda place: place.area)
    of_class = next((place for place in (first, kept) if place.own_kind), larger)
    of_goal = next((place for place in (first, kept, gone) if place.own_pose), kept)
    kept = kept._replace(
        kind=of_class.kind,
        own_kind=of_class.own_kind,
        speed=first.speed or kept.speed or gone.speed,
        pose=of_goal.pose,
        own_pose=of_goal.own_pose,
    )
    by_id = {n: kept if n == kept.id else p for n, p in places.by_id.items() if n != gone.id}
    return _relabelled(places._replace(by_id=by_id, ids=ids), ids)


def _are_neighbours(places: Places, one: Place, other: Place) -> bool:
    """Through a door, across a cut, or across a thin wall that the map should not have."""
    smaller, larger = sorted((one, other), key=lambda place: place.area)
    (rows, columns), (height, width) = (places.ids == smaller.id).nonzero(), places.ids.shape
    reach = np.arange(1, round(_TOUCHING / places.layout.resolution) + 2)
    return any({one.id, other.id} == set(sides) for _, sides in places.passages) or any(
        (
            places.ids[np.clip(rows + up, 0, height - 1), np.clip(columns + right, 0, width - 1)]
            == larger.id
        ).any()
        for step in reach.tolist()
        for up, right in ((step, 0), (-step, 0), (0, step), (0, -step))
    )


def _split(places: Places, start: complex, end: complex) -> Places:
    if _parts_places(places, Door(0, (start, end))):
        return places
    return _cut(places, start, end, _LONGER)


def _parts_places(places: Places, line: Door) -> bool:
    """Whether a border already runs along the line."""
    return sides_of(line._replace(depth=-0.2), places.ids, places.layout) is not None


def _cut(places: Places, start: complex, end: complex, lengthenings: tuple[float, ...]) -> Places:
    """The place that the line crosses most. Both parts keep its class and its speed."""
    layout, way = places.layout, (end - start) / abs(end - start)
    crossed = np.bincount(layout.sample(places.ids, np.linspace(start, end, 500)), minlength=2)
    if not crossed[1:].any():
        raise InputError("the line crosses no place")
    old = places.by_id[int(crossed[1:].argmax()) + 1]
    ids, kinds = places.ids.copy(), places.kinds
    for more in lengthenings:
        half = abs(end - start) / 2 + more
        window, points = layout.window(ids.shape, (start + end) / 2, half + 0.2)
        offsets = (points - (start + end) / 2) / way
        band = (abs(offsets.real) < half) & (abs(offsets.imag) < 0.75 * layout.resolution)
        split_by_band(ids, kinds, band & (ids[window] == old.id), window)
        if len(kinds) > len(places.by_id):
            earlier = places
            if old.own_pose and (part := layout.sample(ids, complex(*old.pose[:2]))):
                # The name stays with the goal, since programs drive there by that name.
                own = places.ids * ((places.ids != old.id) | (ids == part))
                earlier = places._replace(ids=own)
            cut = named(Segments(ids, kinds, places.doors), layout, places.frame, earlier)
            new = {
                n: p._replace(own_kind=old.own_kind, speed=old.speed)
                for n, p in cut.by_id.items()
                if n not in places.by_id
            }
            return cut._replace(by_id=cut.by_id | new)
    raise InputError(f"the line leaves a way round in {old.name!r}; draw it from wall to wall")


def _add_door(places: Places, right: complex, left: complex) -> Places:
    door = Door(0, (right, left))
    if old := door_at(places, door.position):
        return _move_door(places, old.position, right, left)
    places = _parted_at(places, door)
    return _relabelled(places, places.ids, [*places.doors, door])


def _move_door(places: Places, was: complex, right: complex, left: complex) -> Places:
    """The floor between its old and its new spot changes sides."""
    if not (old := door_at(places, was)):
        return _add_door(places, right, left)
    door = old._replace(jambs=(right, left))
    parted = _parted_at(places, old._replace(jambs=(right, left)))
    ids, before, now = (
        parted.ids,
        *(sides_of(each, parted.ids, places.layout) or () for each in (old, door)),
    )
    if parted is not places and len(between := set(before) & set(now)) == 1:
        ids = np.where(ids == min(between), ids.dtype.type(min(set(before) - between)), ids)
    passages = [Passage(door, p.places) if p.door == old else p for p in places.passages]
    earlier = places._replace(passages=passages, last_id=parted.last_id)
    return named(Segments(ids, parted.kinds, earlier.doors), places.layout, places.frame, earlier)


def _parted_at(places: Places, door: Door) -> Places:
    if not sides_of(door, places.ids, places.layout):
        places = _cut(places, *door.jambs, _LONGER_DOOR)
    if not sides_of(door, places.ids, places.layout):
        raise InputError("a door needs floor on both sides")
    return places


def _remove_door(places: Places, point: complex) -> Places:
    """Its places stay two."""
    door = door_at(places, point)
    return _relabelled(places, places.ids, [each for each in places.doors if each != door])


def _remove(places: Places, edit: Edit) -> Places:
    if not (place := places.at(edit.points[0])):
        return places
    if edit.value and place.area > _MOST_GROWTH * edit.value["area"] + SMALLEST_PLACE:
        raise InputError(f"the place there has {place.area:g} m² now, and may hold another room")
    by_id = {number: each for number, each in places.by_id.items() if each != place}
    ids = np.where(places.ids != place.id, places.ids, 0)
    return _relabelled(places._replace(by_id=by_id, ids=ids), ids)


def _relabelled(places: Places, ids: np.ndarray, doors: list[Door] | None = None) -> Places:
    segments = Segments(ids, places.kinds, places.doors if doors is None else doors)
    return named(segments, places.layout, places.frame, places)


def _place_at(places: Places, point: complex) -> Place:
    if place := places.at(point, NEAR):
        return place
    raise InputError("there is no place there")


_CHANGES: dict[Verb, Callable[..., Places]] = {
    Verb.MERGE: _merge,
    Verb.SPLIT: _split,
    Verb.ADD_DOOR: _add_door,
    Verb.MOVE_DOOR: _move_door,
    Verb.REMOVE_DOOR: _remove_door,
}
