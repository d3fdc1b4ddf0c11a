"""From a map to a folder of places, keeping what people have changed there."""

from __future__ import annotations

import hashlib
import itertools
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs, replacing
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.maps.grid_map import GridMap
from lidar_scene_elm.maps.images import encoded
from lidar_scene_elm.maps.nav2_file import files_of, map_file_in, read_map
from lidar_scene_elm.maps.paint import LABEL_IMAGE, NO_STROKE, painted
from lidar_scene_elm.places.folder import (
    NOT_FREE,
    RECORD_FILE,
    Folder,
    Record,
    is_places,
    read_folder,
)
from lidar_scene_elm.places.mask import MASK_FILE, MASK_IMAGE, mask_description, speed_mask
from lidar_scene_elm.places.naming import named
from lidar_scene_elm.places.places import Places, Segments
from lidar_scene_elm.places.places_file import PLACES_FILE, PLACES_IMAGE, as_yaml
from lidar_scene_elm.places.repaint import repainted
from lidar_scene_elm.places.segment import segment
from lidar_scene_elm.places.speed import SpeedSettings
from lidar_scene_elm.recordings.bag import is_bag
from lidar_scene_elm.recordings.bag_map import last_map
from lidar_scene_elm.report.places_page import places_page

REPORT = "report.html"
_BACKUP = "backup"
_CARRIED_OVER = {
    PLACES_FILE: "its names, classes, poses and speeds carry over",
    LABEL_IMAGE: "its paint carries over",
}
_log = logging.getLogger(__name__)


def map_places(
    source: Path,
    folder: Path,
    model: str = "",
    topic: str = "",
    speeds: Mapping[str, Any] | None = None,
) -> Places:
    """`speeds` are the settings that are to replace the folder's."""
    in_a_bag = is_bag(source) and not map_file_in(source).exists()
    grid = last_map(source, topic) if in_a_bag else read_map(source)
    old = read_folder(folder) if is_places(folder) else None
    kept = {name: getattr(old.speeds, name) for name in SpeedSettings.specs()} if old else {}
    settings = SpeedSettings.pick(kept | dict(speeds or {}))
    misfit = old.places.misfit(grid) if old and old.places.by_id else ""
    places, strokes = _places_of(grid, model, old, fits=not misfit)
    paint, mask = places.paint(), speed_mask(places, settings)
    files = {
        PLACES_IMAGE: encoded(places.ids),
        PLACES_FILE: as_yaml(places, settings).encode(),
        LABEL_IMAGE: encoded(painted(paint, grid)),
        MASK_IMAGE: encoded(mask, "ppm"),
        MASK_FILE: mask_description(grid.layout).encode(),
        REPORT: places_page(source.name, grid, places, mask, settings).encode(errors="replace"),
    }
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write into {folder}: it is not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    inputs = [] if in_a_bag else files_of(source)
    check_outputs([str(folder / name) for name in files], inputs, archive=str(folder / RECORD_FILE))
    _keep_edits(folder, files, old, _losses(old, places, misfit) if old else set())
    _replace_all(folder, files)
    Record(
        grid.digest,
        {name: _digest(content) for name, content in files.items()},
        {number: place.kind for number, place in places.by_id.items() if not place.own_kind},
        np.where(grid.free, paint, NOT_FREE).astype(np.int8),
        strokes,
    ).save(folder)
    return places


def _places_of(
    grid: GridMap, model: str, old: Folder | None, fits: bool
) -> tuple[Places, np.ndarray]:
    """The places, and all that the user has painted, on this map's cells."""
    strokes = np.full(grid.cells.shape, NO_STROKE, np.int8)
    if old and old.record and old.record.map_digest == grid.digest and not model:
        return old.places, old.record.strokes
    if fits and old and old.record and (old.record.strokes != NO_STROKE).any():
        strokes = old.places.layout.carried(
            old.record.strokes, grid.layout, strokes.shape, NO_STROKE
        )
        strokes[~grid.free] = NO_STROKE
    found = segment(grid, load_model(model, rehearsal=False))
    places = repainted(named(found, grid.layout, grid.frame), strokes)
    if old:
        kinds = {number: place.kind for number, place in places.by_id.items()}
        found = Segments(places.ids, kinds, [door for door, _ in places.passages])
        places = named(found, grid.layout, grid.frame, old.places)
    return places, strokes


def _losses(old: Folder, new: Places, misfit: str) -> set[str]:
    """Warn of what does not carry over, and return the files that held it."""
    pairs = [(place, new.by_id.get(number)) for number, place in old.listed.items()]
    lost = [was.name for was, now in pairs if not now and (was.own_kind or was.own_name)]
    moved = [was.name for was, now in pairs if now and now.pose != was.pose]
    for names, what in ((lost, "names have no place any more"), (moved, "places get a new pose")):
        if names:
            _log.warning("these %s: %s", what, ", ".join(map(repr, names)))
    if misfit:
        _log.warning(
            "the folder's places do not fit this map: %s. Their paint is dropped, and their names "
            "go by position, so check them",
            misfit,
        )
        return {PLACES_FILE, LABEL_IMAGE}
    return {PLACES_FILE} if lost or moved else set()


def _keep_edits(
    folder: Path, files: Mapping[str, bytes], old: Folder | None, losing: set[str]
) -> None:
    """Before anything is replaced, back up what the last run did not write, or this one loses."""
    written = old.record.file_digests if old and old.record else {}
    for name in (name for name in files if (folder / name).exists()):
        content = (folder / name).read_bytes()
        if content == files[name] or (_digest(content) == written.get(name) and name not in losing):
            continue
        (folder / _BACKUP).mkdir(exist_ok=True)
        copies = (folder / _BACKUP / f"{number}_{name}" for number in itertools.count(1))
        with replacing(copy := next(each for each in copies if not each.exists())) as draft:
            draft.write_bytes(content)
        if name in losing:
            _log.warning("%s as it was is %s", name, copy)
        elif name in _CARRIED_OVER and (written or name == PLACES_FILE):
            _log.info("%s: %s; the file as it was is %s", name, _CARRIED_OVER[name], copy)
        else:
            _log.warning("%s had been changed, and is written anew; yours is now %s", name, copy)


def _replace_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """No file is replaced until all are written, so a full disk leaves the folder whole."""
    with ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(replacing(folder / name)).write_bytes(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
