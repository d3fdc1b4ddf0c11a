"""A folder of places, with the edits that people have made in it."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.learn.archive import checked, read_archive, write_archive
from lidar_scene_elm.maps.paint import LABEL_IMAGE, NO_STROKE, read_paint
from lidar_scene_elm.places.places import Place, Places
from lidar_scene_elm.places.places_file import FORMAT_VERSION, PLACES_FILE, read_places
from lidar_scene_elm.places.speed import SpeedSettings

RECORD_FILE = "record.npz"
NOT_FREE = -2
_log = logging.getLogger(__name__)


class Record(NamedTuple):
    """What was last written, which tells an edit from a file that is merely out of date."""

    map_digest: str
    file_digests: dict[str, str]
    found_kinds: dict[int, str]  # of the places whose class the user has not set
    paint: np.ndarray  # as in labels.png, or NOT_FREE
    strokes: np.ndarray  # all that the user has painted so far, or NO_STROKE

    def save(self, folder: Path) -> None:
        meta = {"map": self.map_digest, "files": self.file_digests, "classes": self.found_kinds}
        arrays = {"paint": self.paint, "strokes": self.strokes}
        write_archive(folder / RECORD_FILE, "record of places", FORMAT_VERSION, meta, arrays)

    @classmethod
    def load(cls, folder: Path, shape: tuple[int, ...]) -> Record:
        with read_archive(folder / RECORD_FILE, "record of places", FORMAT_VERSION) as (
            meta,
            arrays,
        ):
            kinds = {int(number): kind for number, kind in meta["classes"].items()}
            grids = (checked(arrays, name, *shape) for name in ("paint", "strokes"))
            return cls(meta["map"], dict(meta["files"]), kinds, *grids)


class Folder(NamedTuple):
    places: Places
    speeds: SpeedSettings
    record: Record | None
    listed: dict[int, Place]  # as in places.yaml, before any new paint


def load_places(path: str | Path) -> Places:
    """The places in a folder that `scene_elm map` wrote, with any edits made since."""
    return read_folder(path).places


def is_places(path: Path) -> bool:
    return path.name == PLACES_FILE or (path / PLACES_FILE).is_file()


def read_folder(path: str | Path) -> Folder:
    folder = Path(path).expanduser()
    folder = folder.parent if folder.name == PLACES_FILE else folder
    if not (folder / PLACES_FILE).is_file():
        raise InputError(f"{folder} has no {PLACES_FILE}; `scene_elm map` makes such a folder")
    places, speeds = read_places(folder)
    record = Record.load(folder, places.ids.shape) if (folder / RECORD_FILE).exists() else None
    found = record.found_kinds if record else {}
    by_id = {n: p._replace(own_kind=p.kind != found.get(n)) for n, p in places.by_id.items()}
    places = places._replace(by_id=by_id)
    if not (record and (folder / LABEL_IMAGE).exists()):
        return Folder(places, speeds, record, by_id)
    paint = read_paint(folder / LABEL_IMAGE, places.ids.shape, quiet=True)
    stroked = (paint != record.paint) & (record.paint != NOT_FREE)
    if stroked.any():
        from lidar_scene_elm.places.repaint import repainted  # only paint needs scipy

        read_paint(folder / LABEL_IMAGE, places.ids.shape)
        _log.info(
            "%s: %.1f m² are repainted", LABEL_IMAGE, stroked.sum() * places.layout.resolution**2
        )
        places = repainted(places, np.where(stroked, paint, NO_STROKE))
        record = record._replace(strokes=np.where(stroked, paint, record.strokes))
    return Folder(places, speeds, record, by_id)
