"""record.npz: what was last written, which tells an edit from a file that is merely old."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lidar_scene_elm.learn.archive import archive_bytes, checked, read_archive
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, UNEXPLORED, OccupancyGrid
from lidar_scene_elm.maps.paint import NO_STROKE
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.storage.places_file import FORMAT_VERSION

RECORD_FILE = "record.npz"
NOT_FREE = -2
KIND = "record of places"


class Record(NamedTuple):
    map_digest: str
    file_digests: dict[str, str]
    found_kinds: dict[int, str]  # of the places whose class the user has not set
    paint: np.ndarray  # as in labels.png, or NOT_FREE
    strokes: np.ndarray  # all paint so far in format 1; later formats keep paint as edits
    walls: np.ndarray | None = None  # of the map; format 1 lacks these and the rest
    outdated: np.ndarray | None = None  # a bit for each colour that a cell lost, but not by paint
    found_poses: Mapping[int, Any] = {}  # where the user has set none
    doors: Mapping[int, Any] = {}  # jambs, and the name with its places if it is not the user's
    map_name: str = "the map"

    def grid(self, places: Places) -> OccupancyGrid:
        """The map that these places lie on. Of format 1, all that touches the floor is wall."""
        free, walls = self.paint != NOT_FREE, self.walls
        if walls is None:
            walls = np.any(
                [np.roll(free, step, axis) for step in (-1, 1) for axis in (0, 1)], axis=0
            )
        cells = np.where(free, np.int8(0), np.where(walls, np.int8(OCCUPIED), np.int8(UNEXPLORED)))
        return OccupancyGrid(cells, places.layout, places.frame)

    def content(self) -> bytes:
        meta = {"map": self.map_digest, "files": self.file_digests, "classes": self.found_kinds}
        assert self.walls is not None and self.outdated is not None
        more = {"poses": self.found_poses, "doors": self.doors, "name": self.map_name}
        cells = np.flatnonzero(self.outdated)
        arrays = {"paint": self.paint, "walls": np.packbits(self.walls)}
        arrays |= {
            "outdated_cells": np.diff(cells, prepend=0),
            "outdated": self.outdated.take(cells),
        }
        return archive_bytes(KIND, FORMAT_VERSION, meta | more, arrays)

    @classmethod
    def load(cls, folder: Path, shape: tuple[int, ...]) -> Record:
        with read_archive(folder / RECORD_FILE, KIND, FORMAT_VERSION) as (meta, arrays):
            paint = checked(arrays, "paint", *shape)
            first = meta["map"], dict(meta["files"]), _by_number(meta["classes"]), paint
            if meta["format_version"] == 1:
                return cls(*first, checked(arrays, "strokes", *shape))
            walls = np.unpackbits(arrays["walls"], count=paint.size).reshape(shape).view(bool)
            outdated = np.zeros(shape, np.uint8)
            outdated.put(arrays["outdated_cells"].cumsum().astype(np.intp), arrays["outdated"])
            poses, doors = _by_number(meta["poses"]), _by_number(meta["doors"])
            return cls(*first, no_strokes(shape), walls, outdated, poses, doors, meta["name"])


def no_strokes(shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(np.int8(NO_STROKE), shape)


def outdated_by(outdated: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """After a change of the paint that was not painted."""
    changed, marks = np.flatnonzero((before != after) & (before != NOT_FREE)), outdated.copy()
    marks.put(
        changed, (marks.take(changed) | bit_of(before.take(changed))) & ~bit_of(after.take(changed))
    )
    return marks


def bit_of(colours: np.ndarray) -> np.ndarray:
    return np.asarray(1 << (colours + 2).astype(np.uint8), np.uint8)


def _by_number(stored: Mapping[str, Any]) -> dict[int, Any]:
    return {int(number): value for number, value in stored.items()}
