"""Reading a folder in which files are missing or are old copies, without losing an edit."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import scratch_in
from lidar_scene_elm.learn.archive import read_archive
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.paint import LABEL_IMAGE
from lidar_scene_elm.places.editing.edits import EDITS_FILE, Edits
from lidar_scene_elm.places.navigation.mask import KEEPOUT_IMAGE
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.storage.history import Files, History, digest_of
from lidar_scene_elm.places.storage.places_file import (
    FORMAT_VERSION,
    PLACES_FILE,
    PLACES_IMAGE,
    SAVED_AS,
    as_yaml,
    read_places,
    saved_as,
)
from lidar_scene_elm.places.storage.record import KIND, RECORD_FILE

READ_FILES = (PLACES_FILE, PLACES_IMAGE, LABEL_IMAGE, EDITS_FILE, RECORD_FILE)
_NO_EDITS = {
    digest_of(Edits().as_json(version).encode()) for version in range(2, FORMAT_VERSION + 1)
}
_log = logging.getLogger(__name__)


@contextmanager
def recovered(folder: Path, history: History) -> Iterator[Path]:
    """The folder, or a mended copy of it. Only the next save mends the folder itself."""
    mended = history.unfinished()
    with _overlaid(folder, mended) as whole:
        mended |= lost_files(whole, history)
    with _overlaid(folder, mended) as whole:
        mended |= _merged_listing(whole, history)
    with _overlaid(folder, mended) as whole:
        yield whole


@contextmanager
def _overlaid(folder: Path, contents: Mapping[str, bytes]) -> Iterator[Path]:
    if not contents:
        yield folder
        return
    with scratch_in() as copy:
        for name in READ_FILES:
            if name in contents:
                (copy / name).write_bytes(contents[name])
            elif (folder / name).exists():
                (copy / name).symlink_to((folder / name).absolute())
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(folder))) from error


def _written(folder: Path) -> Files:
    """The digests that the folder's record holds of the other files."""
    if not (folder / RECORD_FILE).exists():
        return {}
    with read_archive(folder / RECORD_FILE, KIND, FORMAT_VERSION, unread=("",)) as (meta, _):
        return dict(meta["files"])


def lost_files(folder: Path, history: History) -> dict[str, bytes]:
    """edits.json and the record as they were last saved, where either is missing or old."""
    states, written, lost = history.states(), _written(folder), {}
    last = states[0] if states else {}
    if _edits_are_right(folder, written, last) and not _record_is_lost(history, written, states):
        return {}
    for name in (EDITS_FILE, RECORD_FILE):
        file, content = folder / name, history.content(last.get(name, ""))
        if content is None:
            raise InputError(
                f"{EDITS_FILE} is missing, or is not the one that was saved with {RECORD_FILE}, "
                "and the history has no copy; put the right one back, since it holds the zones and "
                "spots"
            )
        if not file.exists() or file.read_bytes() != content:
            _log.warning(
                "%s is missing or is not the last one saved, so the history's is used", name
            )
            lost[name] = content
    return lost


def _edits_are_right(folder: Path, written: Files, last: Files) -> bool:
    path, wanted, mask = folder / EDITS_FILE, written.get(EDITS_FILE), folder / KEEPOUT_IMAGE
    if path.exists():
        return digest_of(path.read_bytes().replace(b"\r\n", b"\n")) == wanted or not wanted
    if wanted:
        return wanted in _NO_EDITS
    shows_a_zone = mask.exists() and not read_numbers(mask).all()
    return not (EDITS_FILE in last or shows_a_zone)


def _record_is_lost(history: History, written: Files, states: list[Files]) -> bool:
    """It is missing, or is of an earlier step than a file that was saved with it."""
    disk, last = history.on_disk(), states[0] if states else {}
    if not last.keys() >= {EDITS_FILE, RECORD_FILE} or disk.get(RECORD_FILE) == last[RECORD_FILE]:
        return False
    return RECORD_FILE not in disk or (
        any(files.get(RECORD_FILE) == disk[RECORD_FILE] for files in states)
        and any(written[name] != last.get(name) == disk[name] for name in written.keys() & disk)
    )


def _merged_listing(folder: Path, history: History) -> dict[str, bytes]:
    """For a places.yaml that was open in a text editor while the folder was edited elsewhere."""
    written, typed = _written(folder), (folder / PLACES_FILE).read_bytes()
    if SAVED_AS not in written or saved_as(typed) in ("", written[SAVED_AS]):
        return {}
    states = [files for files in history.states() if PLACES_FILE in files]
    listings = {files[PLACES_FILE]: files for files in reversed(states)}
    contents = ((history.content(digest) or b"", files) for digest, files in listings.items())
    base = next(
        (files for text, files in contents if saved_as(text, check=True) == saved_as(typed)), None
    )
    now = history.content(written[PLACES_FILE])
    if not (base and now):
        raise InputError(
            f"{PLACES_FILE} is a copy from before later edits, and the history cannot tell what "
            f"was changed in it; to use it as it is, delete its line {SAVED_AS}"
        )
    old = {name: history.content(base.get(name, "")) or b"" for name in (PLACES_FILE, PLACES_IMAGE)}
    versions = []
    for files in (old, old | {PLACES_FILE: typed}, {PLACES_FILE: now}):
        with _overlaid(folder, files) as version:
            versions.append(read_places(version))
    places, speeds = zip(*versions, strict=True)
    _log.warning(
        "%s is a copy from before later edits; its own changes apply, and those stay", PLACES_FILE
    )
    merged = _merged_places(*places), SpeedSettings.pick(_merged(*map(asdict, speeds)))
    return {PLACES_FILE: as_yaml(*merged).encode()}


def _merged(
    base: Mapping[Any, Any], typed: Mapping[Any, Any], now: Mapping[Any, Any]
) -> dict[Any, Any]:
    """`now`, with what `typed` has changed, added or removed since `base`."""
    kept = {key: value for key, value in now.items() if key in typed or key not in base}
    return kept | {key: value for key, value in typed.items() if base.get(key) != value}


def _merged_places(base: Places, typed: Places, now: Places) -> Places:
    by_id = dict(now.by_id)
    for number, place in typed.by_id.items():
        if place == (was := base.by_id[number]):
            continue
        if number not in by_id:
            raise InputError(
                f"{PLACES_FILE} is a copy from before later edits, and changes {was.name!r}, "
                "which is gone; `scene_elm edit DIR undo` brings the last saved file back"
            )
        by_id[number] = place._replace(
            **_merged(*(p._asdict() for p in (was, place, by_id[number])))
        )
    versions = (base, typed, now)
    old, own, newer = ({each.door.id: each for each in places.passages} for places in versions)
    for number in (own.keys() & newer.keys()) - old.keys():
        raise InputError(
            f"{PLACES_FILE} is a copy from before later edits, which gave the id {number} to "
            f"another door; give yours {max(now.last_door_id, *own) + 1}"
        )
    doors = _merged(old, own, newer)
    names = _merged(*(places.door_names for places in versions))
    rest = _merged(*({"frame": p.frame, "robot_radius": p.robot_radius} for p in versions))
    return now._replace(by_id=by_id, passages=list(doors.values()), door_names=names, **rest)
