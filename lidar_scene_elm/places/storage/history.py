"""A folder's files, saved all at once or not at all, with every earlier state to go back to."""

from __future__ import annotations

import fcntl
import hashlib
import json
import logging
import os
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import remove_drafts, replacing
from lidar_scene_elm.places.editing.edits import EDITS_FILE

HISTORY_FILE = "history.db"
BACKUP = "backup"
_STEPS_KEPT = 100
_BY_HAND = "the changes by hand"
_TABLES = """
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, packed BLOB);
CREATE TABLE IF NOT EXISTS steps (number INTEGER PRIMARY KEY, files TEXT, what TEXT);
CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, step INTEGER, replacing TEXT);
"""

Files = dict[str, str]
"""Each file's digest, by its name."""

_UNREADABLE = (sqlite3.Error, zlib.error, ValueError, TypeError)
_log = logging.getLogger(__name__)


class Step(NamedTuple):
    """One that can be undone or redone."""

    id: str
    what: str


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def signature_of(path: Path) -> tuple[int, ...]:
    """It changes when the file does, and takes no reading."""
    facts = path.stat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


class History:
    """One transaction records a step and marks it unfinished, and only then are files replaced.

    Whoever opens the folder next finishes a step that a kill has interrupted.
    """

    def __init__(
        self, folder: Path, names: Collection[str], derived: str, images: Mapping[str, str]
    ) -> None:
        """`derived` is a file that follows later, and whose change is no step.

        `images` has the image that each YAML file names. Nav2 reads those, and finishes no step.
        """
        self._folder, self._names, self._derived, self._images = folder, names, derived, images
        self._known: dict[str, tuple[tuple[int, ...], str]] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Everything else is called inside this."""
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            for folder in (self._folder, self._folder / BACKUP):
                remove_drafts(folder)
            with suppress(InputError, OSError, *_UNREADABLE):  # readers then use `unfinished`
                self._finish()
            yield
        except sqlite3.Error as error:
            path = self._folder / HISTORY_FILE
            advice = "" if "full" in str(error) else "; without it, only undo is lost"
            raise InputError(f"{path}: {error}{advice}") from error
        finally:
            os.close(descriptor)

    def on_disk(self) -> Files:
        found = {}
        for name in self._names:
            if (path := self._folder / name).is_file():
                mark = signature_of(path)
                if self._known.get(name, ((), ""))[0] != mark:
                    self._known[name] = mark, digest_of(path.read_bytes())
                found[name] = self._known[name][1]
        return found

    def revision(self) -> str:
        return digest_of(json.dumps(self._essential(self.on_disk())).encode())[:20]

    def save(self, contents: Mapping[str, bytes], what: str) -> None:
        self._set_aside_if_damaged()
        self._finish()
        disk = self.on_disk()
        files = disk | {name: digest_of(content) for name, content in contents.items()}
        changed = {name: contents[name] for name in contents if files[name] != disk.get(name)}
        with self._opened() as database, self._drafts(changed), database:
            step = self._step_on_disk(database, disk)
            for name, content in changed.items():
                _keep(database, files[name], content)
            if self._essential(files) == self._essential(disk):
                database.execute(
                    "UPDATE steps SET files = ? WHERE number = ?", (json.dumps(files), step)
                )
            else:
                step = _append(database, step, files, what)
            _begin(database, step, disk)
        with suppress(sqlite3.Error):  # the files are in place, and only the mark stays
            self._finish()

    def go(self, steps: int) -> str:
        """Back by -1 or forth by 1. Returns what the step that was undone or redone had done."""
        self._finish()
        disk = self.on_disk()
        with self._opened() as database:
            with database:
                step = self._step_on_disk(database, disk)
                database.execute("REPLACE INTO state VALUES (1, ?, NULL)", (step,))
                if not (files := _files_of(database, step + steps)):
                    raise InputError(f"there is nothing to {'undo' if steps < 0 else 'redo'}")
            changed = {n: _content(database, files[n]) for n in files if files[n] != disk.get(n)}
            with self._drafts(changed), database:
                _begin(database, step + steps, disk)
            what = _step(database, max(step, step + steps)).what
        with suppress(sqlite3.Error):
            self._finish()
        return what

    def steps(self) -> tuple[Step | None, Step | None]:
        """What undo would take back, and what redo would do."""
        with suppress(*_UNREADABLE), self._opened(create=False) as database:
            step = _state(database)[0]
            if self._essential(files := _files_of(database, step)) != self._essential(
                self.on_disk()
            ):
                return Step(self.revision(), _BY_HAND) if files else None, None
            back, forth = (_files_of(database, step + each) for each in (-1, 1))
            return _step(database, step) if back else None, _step(
                database, step + 1
            ) if forth else None
        return None, None

    def states(self) -> list[Files]:
        """The present step's files, and then every other's, the newest first."""
        with suppress(*_UNREADABLE), self._opened(create=False) as database:
            query = "SELECT files FROM steps ORDER BY number = ? DESC, number DESC"
            return [json.loads(files) for (files,) in database.execute(query, _state(database)[:1])]
        return []

    def content(self, digest: str) -> bytes | None:
        with suppress(*_UNREADABLE), self._opened(create=False) as database:
            return _content(database, digest)
        return None

    def unfinished(self) -> dict[str, bytes]:
        """The files that an interrupted step has yet to replace."""
        with suppress(*_UNREADABLE), self._opened(create=False) as database:
            files, due = self._due(database)
            return {name: _content(database, files[name]) for name in due if name in files}
        return {}

    def _set_aside_if_damaged(self) -> None:
        try:
            with self._opened() as database:
                if database.execute("PRAGMA quick_check").fetchone() == ("ok",):
                    return
        except sqlite3.OperationalError:  # a full disk, or a folder that is read-only
            raise
        except sqlite3.DatabaseError:
            pass
        (self._folder / BACKUP).mkdir(exist_ok=True)
        (self._folder / HISTORY_FILE).replace(self._folder / BACKUP / f"damaged_{HISTORY_FILE}")
        _log.warning("%s was damaged, so earlier edits cannot be undone", HISTORY_FILE)

    def _essential(self, files: Files) -> Files:
        return {name: files[name] for name in sorted(files) if name != self._derived}

    @contextmanager
    def _opened(self, *, create: bool = True) -> Iterator[sqlite3.Connection]:
        uri = (
            f"{(self._folder / HISTORY_FILE).absolute().as_uri()}?mode={'rwc' if create else 'ro'}"
        )
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.executescript(_TABLES if create else "")
            yield database

    @contextmanager
    def _drafts(self, contents: Mapping[str, bytes]) -> Iterator[None]:
        """No file is replaced until all are written, so a full disk leaves the folder whole."""
        with ExitStack() as stack:
            for name in sorted(contents, key=lambda name: name not in self._images):  # moved last
                with stack.enter_context(replacing(self._folder / name)).open("wb") as draft:
                    draft.write(contents[name])
                    draft.flush()
                    os.fsync(draft.fileno())  # a full disk may show only now
            yield
            self._point_to_copies(contents)
        for image in self._images.values() if contents.keys() & self._images.keys() else ():
            (self._folder / f"next_{image}").unlink(missing_ok=True)

    def _point_to_copies(self, contents: Mapping[str, bytes]) -> None:
        """Two files cannot be replaced at once, so a YAML file first names a copy of its image."""
        for name, image in self._images.items():
            if name in contents and image in contents and (self._folder / name).exists():
                pointing = contents[name].replace(image.encode(), f"next_{image}".encode())
                for file, content in ((f"next_{image}", contents[image]), (name, pointing)):
                    with replacing(self._folder / file) as draft:
                        draft.write_bytes(content)

    def _step_on_disk(self, database: sqlite3.Connection, disk: Files) -> int:
        """Changes by hand are a step too."""
        step = _state(database)[0]
        saved = _files_of(database, step)
        for name in (name for name in disk if disk[name] != saved.get(name)):
            _keep(database, disk[name], (self._folder / name).read_bytes())
        if self._essential(saved) == self._essential(disk):
            database.execute(
                "UPDATE steps SET files = ? WHERE number = ?", (json.dumps(disk), step)
            )
            return step
        return _append(database, step, disk, _BY_HAND)

    def _due(self, database: sqlite3.Connection) -> tuple[Files, list[str]]:
        """A file that is neither the old nor the new one was saved by hand meanwhile, and stays."""
        step, replaced = _state(database)
        if replaced is None:
            return {}, []
        files, disk = _files_of(database, step), self.on_disk()
        due = (name for name in self._names if files.get(name) != disk.get(name))
        return files, [n for n in due if disk.get(n) == replaced.get(n) or n in self._images]

    def _finish(self) -> None:
        if not (self._folder / HISTORY_FILE).exists():
            return
        with self._opened() as database:
            if _state(database)[1] is None:
                return
            files, due = self._due(database)
            with self._drafts({n: _content(database, files[n]) for n in due if n in files}):
                pass
            for name in set(due) - files.keys():
                (self._folder / name).unlink()
            with database:
                database.execute("UPDATE state SET replacing = NULL")


def _step(database: sqlite3.Connection, number: int) -> Step:
    """After an undo its number is used again, so its id tells the edits that it saved too."""
    (what,) = database.execute("SELECT what FROM steps WHERE number = ?", (number,)).fetchone()
    return Step(f"{number} {what} {_files_of(database, number).get(EDITS_FILE)}", what)


def _state(database: sqlite3.Connection) -> tuple[int, Files | None]:
    """The present step and, while it is unfinished, the files that it replaces."""
    step, replaced = database.execute("SELECT step, replacing FROM state").fetchone() or (0, None)
    return step, replaced and json.loads(replaced)


def _begin(database: sqlite3.Connection, step: int, disk: Files) -> None:
    database.execute("REPLACE INTO state VALUES (1, ?, ?)", (step, json.dumps(disk)))


def _files_of(database: sqlite3.Connection, step: int) -> Files:
    row = database.execute("SELECT files FROM steps WHERE number = ?", (step,)).fetchone()
    return dict(json.loads(row[0])) if row else {}


def _append(database: sqlite3.Connection, step: int, files: Files, what: str) -> int:
    """After that step, in place of those that were undone."""
    database.execute(
        "DELETE FROM steps WHERE number NOT BETWEEN ? AND ?", (step - _STEPS_KEPT, step)
    )
    what = what.encode(errors="replace").decode()  # a file's name need not be UTF-8
    database.execute("INSERT INTO steps VALUES (?, ?, ?)", (step + 1, json.dumps(files), what))
    used = "SELECT value FROM steps, json_each(steps.files)"
    database.execute(f"DELETE FROM contents WHERE digest NOT IN ({used})")
    return step + 1


def _keep(database: sqlite3.Connection, digest: str, content: bytes) -> None:
    if not database.execute("SELECT 1 FROM contents WHERE digest = ?", (digest,)).fetchone():
        database.execute("INSERT INTO contents VALUES (?, ?)", (digest, zlib.compress(content, 1)))


def _content(database: sqlite3.Connection, digest: str) -> bytes:
    query = "SELECT packed FROM contents WHERE digest = ?"
    return zlib.decompress(database.execute(query, (digest,)).fetchone()[0])
