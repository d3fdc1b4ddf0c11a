"""A folder of places, with the changes that people have made in its files."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.occupancy_grid import OCCUPIED, OccupancyGrid
from lidar_scene_elm.maps.paint import LABEL_IMAGE, NO_STROKE
from lidar_scene_elm.places.editing.edits import EDITS_FILE, Edit, Edits, Verb, paint_edit
from lidar_scene_elm.places.editing.moving import moved_edits, moved_listing, moved_places
from lidar_scene_elm.places.editing.pins import PINS, cleared_pins, point_in, reconciled_pins
from lidar_scene_elm.places.names import renamed_door
from lidar_scene_elm.places.navigation.mask import IMAGES, MASK_FILES
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import Place, Places, sides_of
from lidar_scene_elm.places.storage.history import History, digest_of
from lidar_scene_elm.places.storage.places_file import PLACES_FILE, read_places
from lidar_scene_elm.places.storage.record import NOT_FREE, RECORD_FILE, Record, outdated_by
from lidar_scene_elm.places.storage.recovery import READ_FILES, recovered
from lidar_scene_elm.scan.se2 import SE2

REPORT = "report.html"
FILES = (*READ_FILES, *MASK_FILES, REPORT)
_SAME_JAMB = 0.002  # metres, since places.yaml rounds them
_log = logging.getLogger(__name__)


class Folder(NamedTuple):
    places: Places
    speeds: SpeedSettings
    record: Record | None
    listed: dict[int, Place]  # as in places.yaml, before any new paint
    edits: Edits = Edits()

    @property
    def grid(self) -> OccupancyGrid:
        """As far as the folder knows the map."""
        if self.record:
            return self.record.grid(self.places)
        cells = np.where(self.places.ids > 0, np.int8(0), np.int8(OCCUPIED))
        return OccupancyGrid(cells, self.places.layout, self.places.frame)

    def moved(self, move: SE2) -> Folder:
        places, edits = moved_places(self.places, move), moved_edits(self.edits, move)
        return self._replace(places=places, listed=moved_listing(self.listed, move), edits=edits)

    def with_edit(self, edit: Edit) -> Folder:
        """Note a change of shape."""
        digest = self.record.map_digest if self.record else ""
        return self._replace(edits=self.edits.plus(edit, self.grid, digest))


def load_places(path: str | Path) -> Places:
    """The places in a folder that `scene_elm map` wrote, with any edits made since."""
    return read_folder(path).places


def is_places(path: Path) -> bool:
    return path.name == PLACES_FILE or (path / PLACES_FILE).is_file()


def folder_at(path: str | Path) -> Path:
    folder = typed_path(path)
    return folder.parent if folder.name == PLACES_FILE else folder


def floors_in(path: str | Path) -> list[Path]:
    """That folder of places itself, or else those in it."""
    folder = folder_at(path).resolve()
    floors = (
        [folder] if is_places(folder) else sorted(f.parent for f in folder.glob(f"*/{PLACES_FILE}"))
    )
    if not floors:
        raise _not_places(folder_at(path))
    return floors


def history_of(folder: Path) -> History:
    if not folder.is_dir():
        raise _not_places(folder)
    return History(folder, FILES, REPORT, IMAGES)


def read_folder(path: str | Path) -> Folder:
    folder = folder_at(path)
    with (history := history_of(folder)).locked():
        return read_locked(folder, history)


def read_locked(path: Path, history: History) -> Folder:
    if not (path / PLACES_FILE).is_file():
        raise _not_places(path)
    with recovered(path, history) as whole:
        return _read(whole)


def _read(path: Path) -> Folder:
    """What was changed by hand since the last save becomes edits like any others."""
    places, speeds = read_places(path)
    record = Record.load(path, places.ids.shape) if (path / RECORD_FILE).exists() else None
    edits = Edits.read(path / EDITS_FILE) if (path / EDITS_FILE).exists() else Edits()
    places = _with_what_is_own(places, record)
    folder = Folder(places, speeds, record, places.by_id, edits)
    if record and record.walls is None and (record.strokes != NO_STROKE).any():
        folder = folder.with_edit(paint_edit(record.strokes, places.layout))
    if record and record.walls is not None:
        folder = _with_typed_doors(folder, record)
    if gone := cleared_pins(folder.places, folder.edits):
        _log.warning(
            "%s takes back: %s. If that was not meant, use `scene_elm edit DIR undo`",
            PLACES_FILE,
            "; ".join(map(str, gone)),
        )
    places, edits = reconciled_pins(folder.places, folder.edits, replaced=PINS)
    folder = folder._replace(places=places, edits=edits)
    folder = _with_new_paint(folder, record, path) if record else folder
    return _unturned(folder) if places.layout.yaw else folder


def _unturned(folder: Folder) -> Folder:
    """Earlier releases turned places by the yaw of the map's origin, which Nav2 ignores."""
    layout = folder.places.layout
    folder = folder.moved(SE2(layout.origin, layout.yaw).align_to(SE2(layout.origin)))
    return folder._replace(places=folder.places._replace(layout=layout._replace(yaw=0.0)))


def _not_places(folder: Path) -> InputError:
    if floors := sorted(file.parent.name for file in folder.glob(f"*/{PLACES_FILE}")):
        return InputError(f"{folder} holds the floors {', '.join(floors)}; name one's folder")
    return InputError(f"{folder} has no {PLACES_FILE}; `scene_elm map` makes such a folder")


def _with_what_is_own(places: Places, record: Record | None) -> Places:
    """Whatever differs from what was found is the user's."""
    if not record:
        return places._replace(
            by_id={n: p._replace(own_kind=True) for n, p in places.by_id.items()}
        )
    by_id = {
        number: place._replace(
            own_kind=place.kind != record.found_kinds.get(number),
            own_pose=record.walls is not None
            and [*place.pose] != record.found_poses.get(number)
            and bool(places.layout.sample(places.ids, complex(*place.pose[:2])) == number),
        )
        for number, place in places.by_id.items()
    }
    names = dict(places.door_names)
    for number, (_, text, after) in record.doors.items():
        if after and number in names and names[number].text == text:
            names[number] = names[number]._replace(after=tuple(after))
        elif number in names and names[number].text != text:
            names[number] = renamed_door(names[number]._replace(text=text), names[number].text)
    free = record.paint != NOT_FREE
    return places._replace(by_id=by_id, door_names=names, free=free, walls=record.walls)


def _with_typed_doors(folder: Folder, record: Record) -> Folder:
    """Those that were added, moved or removed in places.yaml."""
    was = {n: (complex(*each[0][0]), complex(*each[0][1])) for n, each in record.doors.items()}
    typed = folder.places.doors
    for number in sorted(was.keys() - {door.id for door in typed}):
        folder = folder.with_edit(Edit(Verb.REMOVE_DOOR, (sum(was[number]) / 2,)))
    for door in typed:
        if (old := was.get(door.id)) is None:
            edit = Edit(Verb.ADD_DOOR, door.jambs)
        elif np.abs(np.subtract(old, door.jambs)).max() > _SAME_JAMB:
            edit = Edit(Verb.MOVE_DOOR, (sum(old) / 2, *door.jambs))
        else:
            continue
        if not sides_of(door, folder.places.ids, folder.places.layout):
            folder, edit = _with_a_border_at(folder, door._replace(jambs=old or door.jambs), edit)
        folder = folder.with_edit(edit)
    return folder


def _with_a_border_at(folder: Folder, before: Door, edit: Edit) -> tuple[Folder, Edit]:
    """A door that parts no places would be dropped by the next change of shape."""
    from lidar_scene_elm.places.editing.shapes import reshaped_on  # which needs scipy

    places = folder.places
    passages = [p._replace(door=before) if p.door.id == before.id else p for p in places.passages]
    places = places._replace(passages=passages)
    try:
        places = reshaped_on(folder.grid, places, edit)
    except InputError as error:
        _log.warning("%s: door %d cannot be there, since %s", PLACES_FILE, before.id, error)
        edit = edit._replace(waiting=str(error))
    return folder._replace(places=places), edit


def _with_new_paint(folder: Folder, record: Record, path: Path) -> Folder:
    image, places = path / LABEL_IMAGE, folder.places
    strokes = None
    if image.exists() and digest_of(image.read_bytes()) != record.file_digests.get(LABEL_IMAGE):
        from lidar_scene_elm.places.storage.strokes import new_strokes  # only paint needs scipy

        strokes = new_strokes(image, record, places.layout)
    if strokes is None:
        return folder
    from lidar_scene_elm.places.editing.operations import with_no_speed_raised
    from lidar_scene_elm.places.editing.shapes import reshaped_on

    outdated = np.zeros(strokes.shape, np.uint8) if record.outdated is None else record.outdated
    outdated = np.where(
        strokes == NO_STROKE, outdated_by(outdated, record.paint, places.paint()), 0
    )
    classes = {point_in(places, p): p.kind for p in places.by_id.values() if p.own_kind}
    folder = folder.with_edit(edit := paint_edit(strokes, places.layout, classes))
    places = reshaped_on(folder.grid, places, edit)
    places, edits = reconciled_pins(places, folder.edits, replaced=[Verb.CLASS])
    paint = np.where(record.paint == NOT_FREE, record.paint, places.paint())
    record = record._replace(paint=paint, outdated=outdated)
    painted = folder._replace(places=places, edits=edits, record=record)
    return with_no_speed_raised(folder, painted, warn=False)  # a painted class has its own speed
