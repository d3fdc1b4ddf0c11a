"""What the page and the server say to each other. Points are [x, y] in the map's frame."""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import CORRIDOR, ROOM, in_order
from lidar_scene_elm.places.editing import operations
from lidar_scene_elm.places.places import MOST_ID, place_colours
from lidar_scene_elm.places.storage.folder import Folder

_WALL, _FLOOR = MOST_ID + 1, MOST_ID + 2  # in `cells`, beside the ids and 0 for unexplored


def view_of(folder: Folder) -> dict[str, Any]:
    places, layout = folder.places, folder.places.layout
    colours = place_colours(places)
    return {
        "name": folder.record.map_name if folder.record else "",
        "width": places.ids.shape[1],
        "height": places.ids.shape[0],
        "resolution": layout.resolution,
        "origin": _pair(layout.origin),
        "cells": _runs(folder),
        "classes": in_order([ROOM, CORRIDOR, *(place.kind for place in places.by_id.values())]),
        "places": [
            {
                "id": number,
                "name": place.name,
                "kind": place.kind,
                "area": place.area,
                "pose": place.pose,
                "speed": place.speed,
                "usualSpeed": folder.speeds.percent_of(place.kind),
                "colour": colours[number],
            }
            for number, place in places.by_id.items()
        ],
        "doors": [
            {"id": door.id, "name": name, "points": [*map(_pair, door.jambs)]}
            for name, door in places.doors_by_name().items()
        ],
        "zones": _with_ids(
            [{"name": z.name, "points": [*map(_pair, z.corners)]} for z in places.keepouts],
            "points",
        ),
        "spots": _with_ids([spot._asdict() for spot in places.spots], "pose"),
        "waiting": [f"{edit}, since {edit.waiting}" for edit in operations.waiting(folder)],
    }


def change_of(request: Any) -> tuple[Callable[[Folder], Folder], str]:
    """The operation that {"verb": ..., "values": [...]} asks for, and words for its history."""
    try:
        operation, *readers = _VERBS[request["verb"]]
        values = [read(value) for read, value in zip(readers, request["values"], strict=True)]
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError("the request is malformed") from error
    words = " ".join([request["verb"], *(value for value in values if isinstance(value, str))])
    return lambda folder: operation(folder, *values), words


def _with_ids(things: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """A name can change and be used again, so a zone or a spot is known by where it is."""
    twins, seen = Counter(str(thing[key]) for thing in things), Counter[str]()
    for thing in things:
        seen[where := str(thing[key])] += 1
        thing["id"] = f"{where} {seen[where]} of {twins[where]}"  # no twin inherits an id
    return things


def _runs(folder: Folder) -> str:
    """Pairs of a value and a length, as 32 bits each, which is far quicker to make than a PNG."""
    grid, ids = folder.grid, folder.places.ids.astype(np.int32)
    ids[grid.free & (ids == 0)], ids[grid.walls] = _FLOOR, _WALL
    cells = ids.ravel()
    starts = np.concatenate([[0], np.flatnonzero(cells[1:] != cells[:-1]) + 1])
    pairs = np.column_stack([cells[starts], np.diff(starts, append=len(cells))])
    return base64.b64encode(pairs.astype("<u4").tobytes()).decode()


def _pair(point: complex) -> list[float]:
    return [float(point.real), float(point.imag)]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _number_or_none(value: Any) -> float | None:
    return None if value is None else float(value)


def _point(value: Any) -> complex:
    x, y = map(float, value)
    return complex(x, y)


_VERBS: dict[str, tuple[Callable[..., Any], ...]] = {
    "rename": (operations.rename, _text, _text),
    "class": (operations.set_class, _text, _text),
    "speed": (operations.set_speed, _text, _number_or_none),
    "goal": (operations.set_goal, _text, _point, _number_or_none),
    "merge": (operations.merge, _text, _text),
    "split": (operations.split, _point, _point),
    "remove": (operations.remove, _text),
    "door add": (operations.add_door, _point, _point),
    "door move": (operations.move_door, _text, _point, _point),
    "door remove": (operations.remove_door, _text),
    "keepout add": (operations.add_keepout, lambda values: [*map(_point, values)]),
    "keepout remove": (operations.remove_keepout, _text),
    "spot add": (operations.add_unnamed_spot, _point, _number_or_none),
    "spot move": (operations.add_spot, _text, _point, _number_or_none),
    "spot remove": (operations.remove_spot, _text),
    "forget": (operations.forget, int),
}
