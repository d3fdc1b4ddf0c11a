"""A user's edits as they are kept: in the map's coordinates, apart from what the ELMs found."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import MAX_MAP_CELLS, InputError
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.maps.occupancy_grid import Layout, OccupancyGrid, in_words
from lidar_scene_elm.maps.paint import NO_STROKE

EDITS_FILE = "edits.json"
_LANDMARKS = 200  # wall points by which a map is known again
_NEAR_A_WALL = np.add.outer(np.arange(-6, 7), 1j * np.arange(-6, 7)).ravel() * 0.05  # metres
_LEAST_KNOWN, _LEAST_FOUND = 0.1, 0.6  # of the landmarks are explored; of those, are still wall


class Verb(Enum):
    """Those up to PAINT change shapes, and are applied in their order. Most others are pins."""

    MERGE = "merge"
    SPLIT = "split"
    ADD_DOOR = "add door"
    MOVE_DOOR = "move door"
    REMOVE_DOOR = "remove door"
    REMOVE = "remove"
    PAINT = "paint"
    NAME = "name"
    CLASS = "class"
    SPEED = "speed"
    GOAL = "goal"
    DOOR_NAME = "door name"
    KEEPOUT = "keep out"
    SPOT = "spot"  # its second point lies ahead of the first


SHAPES = frozenset(list(Verb)[: list(Verb).index(Verb.PAINT) + 1])


class Edit(NamedTuple):
    verb: Verb
    points: tuple[complex, ...]
    value: Any = None
    map: str = ""  # the digest of the map on which a shape was changed
    waiting: str = ""  # why it does not apply at present

    def __str__(self) -> str:
        shown = f" {self.value!r}" if isinstance(self.value, str | float) else ""
        return f"{self.verb.value}{shown} at {in_words(self.points[0])}"


class Edits(NamedTuple):
    items: tuple[Edit, ...] = ()
    landmarks: Mapping[str, tuple[complex, ...]] = {}  # by a map's digest; never changed in place

    def plus(self, edit: Edit, grid: OccupancyGrid, digest: str) -> Edits:
        """With a change of shape that was made on that map."""
        walls = self.landmarks.get(digest)
        if walls is None:
            walls = tuple(thinned(grid.layout.some_points(grid.walls), _LANDMARKS).tolist())
        return Edits((*self.items, edit._replace(map=digest)), {**self.landmarks, digest: walls})

    def maps_like(self, grid: OccupancyGrid) -> set[str]:
        """The digests of those whose walls this map has in the same spots."""
        alike = set()
        for digest, points in self.landmarks.items():
            around = grid.layout.sample(grid.cells, np.add.outer(points, _NEAR_A_WALL), -1)
            seen = grid._replace(cells=around.reshape(len(points), len(_NEAR_A_WALL)))
            found, known = (np.count_nonzero(m.any(axis=1)) for m in (seen.walls, seen.cells >= 0))
            if known >= _LEAST_KNOWN * len(points) and found >= _LEAST_FOUND * known:
                alike.add(digest)
        return alike

    def as_json(self, version: int) -> str:
        lines = [
            json.dumps(
                e._asdict() | {"verb": e.verb.value, "points": _pairs(e.points)}, ensure_ascii=False
            )
            for e in self.items
        ]
        used = {edit.map for edit in self.items}
        walls = {digest: _pairs(each) for digest, each in self.landmarks.items() if digest in used}
        start = f'{{"format_version": {version}, "edits": ['
        end = f'], "landmarks": {json.dumps(walls)}}}'
        return "\n".join([start, ",\n".join(lines), end, ""])

    @classmethod
    def read(cls, path: Path) -> Edits:
        try:
            stored = json.loads(path.read_bytes())
            items = (
                Edit(**each | {"verb": Verb(each["verb"]), "points": _points(each["points"])})
                for each in stored["edits"]
            )
            return cls(tuple(items), {k: _points(v) for k, v in stored["landmarks"].items()})
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged; `scene_elm edit DIR undo` brings it back"
            ) from error


def paint_edit(
    strokes: np.ndarray, layout: Layout, classes: Mapping[complex, str] | None = None
) -> Edit:
    """It holds the box round the strokes. Its points are a stroked cell, and the box's corner.

    What paint does depends on the `classes` that the user had set there. Their points follow.
    """
    rows, columns = (strokes != NO_STROKE).nonzero()
    box = strokes[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1].astype(np.int8)
    cells = base64.b64encode(zlib.compress(box.tobytes())).decode()
    value = {
        "resolution": layout.resolution,
        "yaw": layout.yaw,
        "width": box.shape[1],
        "cells": cells,
        "classes": list((classes or {}).values()),
    }
    middle = complex(columns[len(rows) // 2], rows[len(rows) // 2])
    corner = complex(columns.min(), rows.min())
    return Edit(Verb.PAINT, (layout.to_map(middle), layout.to_map(corner), *(classes or ())), value)


def strokes_of(edit: Edit, layout: Layout, shape: tuple[int, ...]) -> np.ndarray:
    """A paint edit's, on another layout."""
    cells = zlib.decompressobj().decompress(base64.b64decode(edit.value["cells"]), MAX_MAP_CELLS)
    box = np.frombuffer(cells, np.int8).reshape(-1, edit.value["width"])
    own = Layout(edit.value["resolution"], edit.points[1], edit.value["yaw"])
    half, strokes = complex(*box.shape[::-1]) / 2, np.full(shape, NO_STROKE, np.int8)
    window, points = layout.window(shape, own.to_map(half), abs(half) * own.resolution + 0.5)
    strokes[window] = own.sample(box, points, NO_STROKE)
    return strokes


def _pairs(points: tuple[complex, ...]) -> list[list[float]]:
    return [[round(float(point.real), 4), round(float(point.imag), 4)] for point in points]


def _points(pairs: list[list[float]]) -> tuple[complex, ...]:
    return tuple(complex(x, y) for x, y in pairs)
