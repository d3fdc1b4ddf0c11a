"""Changing a folder of places: read it, apply the change, and save all its files at once."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from lidar_scene_elm.base.errors import Conflict, InputError
from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.maps.images import encoded
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.maps.paint import LABEL_IMAGE, painted
from lidar_scene_elm.places.editing.edits import EDITS_FILE
from lidar_scene_elm.places.navigation import mask
from lidar_scene_elm.places.storage.folder import (
    REPORT,
    Folder,
    folder_at,
    history_of,
    is_places,
    read_locked,
)
from lidar_scene_elm.places.storage.history import BACKUP, Step, digest_of
from lidar_scene_elm.places.storage.places_file import (
    FORMAT_VERSION,
    PLACES_FILE,
    PLACES_IMAGE,
    SAVED_AS,
    as_yaml,
    saved_as,
)
from lidar_scene_elm.places.storage.record import (
    NOT_FREE,
    RECORD_FILE,
    Record,
    no_strokes,
    outdated_by,
)
from lidar_scene_elm.places.storage.recovery import lost_files

_STALE_REPORT = (
    b"<!DOCTYPE html><title>Places</title><p>The places have changed. "
    b"<code>scene_elm edit DIR list</code> draws this report anew."
)
_CARRIED_OVER = {PLACES_FILE: "its changes carry over", LABEL_IMAGE: "its paint carries over"}
_TRIES = 5  # while someone keeps saving a file by hand
_log = logging.getLogger(__name__)


class PlacesFolder:
    """It keeps what it has read while the files stay the same, so that a run of edits is quick."""

    def __init__(self, path: str | Path) -> None:
        self.path = folder_at(path)
        self._history = history_of(self.path)
        self._read: tuple[str, Folder] | None = None

    def read(self) -> tuple[str, Folder]:
        """With its revision, which changes whenever a file does."""
        with self._history.locked():
            return self._current()

    def revision(self) -> str:
        with self._history.locked():
            return self._history.revision()

    def steps(self) -> tuple[Step | None, Step | None]:
        """What undo would take back, and what redo would do."""
        with self._history.locked():
            return self._history.steps()

    def change(self, how: Callable[[Folder], Folder], what: str, seen: str = "") -> Folder:
        """`seen` is the revision that it was meant for. The slow report waits, as robots do not."""
        return self.replace(lambda old: how(old or self._current()[1]), what, seen, report=False)

    def replace(
        self,
        how: Callable[[Folder | None], Folder],
        what: str,
        seen: str = "",
        *,
        report: bool = True,
    ) -> Folder:
        """`change`, for a folder that may have no places yet."""
        with self._history.locked():
            for _ in range(_TRIES):
                self._check_the_revision(seen)
                self._restore()
                revision = self._history.revision()
                seen = seen and revision
                old = self._current()[1] if is_places(self.path) else None
                new, files = _rendered(how(old), old)
                files[REPORT] = _report_of(new) if report else _STALE_REPORT
                if self._history.revision() == revision:
                    self._back_up(files, old)
                    self._history.save(files, what)
                    saved = {name: digest_of(content) for name, content in files.items()}
                    is_ours = saved.items() <= self._history.on_disk().items()
                    self._read = (self._history.revision(), new) if is_ours else None
                    return new
        raise Conflict(f"the files of {self.path} keep changing; try again")

    def go(self, steps: int, seen: str = "") -> str:
        """Undo with -1, and redo with 1."""
        with self._history.locked():
            self._check_the_revision(seen)
            with suppress(InputError):  # an undo may be what mends it
                self._restore()
            return self._history.go(steps)

    def refresh_report(self) -> None:
        """If a change has left it to be drawn. That takes long, so nothing is locked meanwhile."""
        if (path := self.path / REPORT).exists() and path.read_bytes() != _STALE_REPORT:
            return
        revision, folder = self.read()
        content = _report_of(folder)
        with self._history.locked():
            if self._history.revision() == revision:
                self._restore()
                self._history.save({REPORT: content}, "")

    def _current(self) -> tuple[str, Folder]:
        revision = self._history.revision()
        if not self._read or self._read[0] != revision:
            self._read = revision, read_locked(self.path, self._history)
        return self._read

    def _check_the_revision(self, seen: str) -> None:
        if seen not in ("", self._history.revision()):
            raise Conflict("the places were changed elsewhere, so this was not done; look again")

    def _restore(self) -> None:
        """Before the history notes the folder's state, or it would take a loss for an edit."""
        lost = lost_files(self.path, self._history) if is_places(self.path) else {}
        for name, content in lost.items():
            if (self.path / name).exists():
                self._copy_aside(name)
            with replacing(self.path / name) as draft:
                draft.write_bytes(content)

    def _copy_aside(self, name: str) -> Path:
        (self.path / BACKUP).mkdir(exist_ok=True)
        copies = (self.path / BACKUP / f"{number}_{name}" for number in itertools.count(1))
        with replacing(copy := next(each for each in copies if not each.exists())) as draft:
            draft.write_bytes((self.path / name).read_bytes())
        return copy

    def _back_up(self, files: dict[str, bytes], old: Folder | None) -> None:
        """Keep a plain copy of each file that the last save did not write."""
        written = old.record.file_digests if old and old.record else {}
        for name, digest in self._history.on_disk().items():
            if name not in files or (written and name in (REPORT, RECORD_FILE)):
                continue
            if digest in (written.get(name), digest_of(files[name])):
                continue
            copy = self._copy_aside(name)
            if name in _CARRIED_OVER and (written or name == PLACES_FILE):
                _log.info("%s: %s; the file as it was is %s", name, _CARRIED_OVER[name], copy)
            else:
                _log.warning(
                    "%s had been changed, and is written anew; yours is now %s", name, copy
                )


def record_of_a_map(grid: OccupancyGrid, name: str) -> Record:
    """Before it has any places."""
    paint = np.where(grid.free, np.int8(0), np.int8(NOT_FREE))
    return Record(grid.digest, {}, {}, paint, no_strokes(paint.shape), grid.walls, map_name=name)


def _rendered(folder: Folder, old: Folder | None) -> tuple[Folder, dict[str, bytes]]:
    """The folder with its new record, and all its files but the report."""
    places, grid = folder.places, folder.grid
    paint = np.where(grid.free, places.paint(), np.int8(NOT_FREE))
    files = {
        PLACES_IMAGE: encoded(places.ids),
        PLACES_FILE: as_yaml(places, folder.speeds).encode(),
        LABEL_IMAGE: encoded(painted(paint, grid)),
        EDITS_FILE: folder.edits.as_json(FORMAT_VERSION).encode(),
        mask.MASK_IMAGE: encoded(mask.speed_mask(places, folder.speeds), "ppm"),
        mask.MASK_FILE: mask.mask_description(grid.layout).encode(),
        mask.BRINGUP_FILE: mask.bringup_description(grid.layout).encode(),
        mask.KEEPOUT_IMAGE: encoded(mask.keepout_image(places), "ppm"),
        mask.KEEPOUT_FILE: mask.keepout_description(grid.layout).encode(),
    }
    outdated, was = np.zeros(paint.shape, np.uint8), old and old.record
    if old and was and (was.paint.shape, old.places.layout) == (paint.shape, places.layout):
        outdated = outdated_by(outdated if was.outdated is None else was.outdated, was.paint, paint)
    names, own = places.door_names, places.by_id.items()
    record = (folder.record or record_of_a_map(grid, "the map"))._replace(
        file_digests={name: digest_of(content) for name, content in files.items()}
        | {SAVED_AS: saved_as(files[PLACES_FILE])},
        found_kinds={number: place.kind for number, place in own if not place.own_kind},
        found_poses={number: [*place.pose] for number, place in own if not place.own_pose},
        doors={
            d.id: ([(j.real, j.imag) for j in d.jambs], *names[d.id][:2])
            for d, _ in places.passages
        },
        paint=paint,
        strokes=no_strokes(paint.shape),
        walls=grid.walls,
        outdated=outdated,
    )
    return folder._replace(record=record, listed=places.by_id), files | {
        RECORD_FILE: record.content()
    }


def _report_of(folder: Folder) -> bytes:
    from lidar_scene_elm.report.places_page import places_page  # matplotlib is slow to load

    name, speeds = folder.record.map_name if folder.record else "the map", folder.speeds
    page = places_page(
        name, folder.grid, folder.places, mask.speed_mask(folder.places, speeds), speeds
    )
    return page.encode(errors="replace")
