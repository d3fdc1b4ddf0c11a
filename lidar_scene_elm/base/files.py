"""Writing a file so that a crash leaves the old one or the new one."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import time
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import LABEL_FILE

_SECONDS_TO_LOCK = 0.05  # a younger draft may be about to get its lock
_RECORDING_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
_RECORDING_NAMES = (LABEL_FILE, "metadata.yaml")


def typed_path(text: str | Path) -> Path:
    """As in a shell, `~name` stays as it is where there is no such user. Path would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def absolute(text: str) -> str:
    """For a process that has another working folder. An empty path stays empty."""
    return text and str(typed_path(text).absolute())


def check_outputs(
    outputs: Iterable[str | None], inputs: Iterable[str | Path] = (), *, archive: str | None = None
) -> None:
    """Fail before long work rather than after it, and never write over an input or a bag.

    `archive` is one more output: a model or a converter. Only it may replace an archive.
    """
    taken = {typed_path(each).resolve() for each in inputs}
    for name in (each for each in (archive, *outputs) if each is not None):
        path = typed_path(name)
        _check_writable(path)
        of_a_bag = path.suffix in _RECORDING_SUFFIXES or path.name.lower() in _RECORDING_NAMES
        if path.resolve() in taken or (of_a_bag and path.exists()):
            raise InputError(f"cannot write {path}: it is an input, a bag's file or another output")
        if name != archive and zipfile.is_zipfile(path):
            raise InputError(f"cannot write {path}: it would replace a model or another archive")
        taken.add(path.resolve())


def _check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` once the block has succeeded."""
    target = typed_path(path).resolve()
    _check_writable(target)
    with writing(path), scratch_in(target.parent) as scratch:
        yield (draft := scratch / "draft")
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def writing(what: object) -> Iterator[None]:
    """A full disk does not say which file it is about."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {what}: {error.strerror}") from error


def writing_scratch() -> AbstractContextManager[None]:
    return writing(f"a temporary file in {tempfile.gettempdir()} (TMPDIR names another folder)")


@contextmanager
def scratch_in(folder: Path | None = None) -> Iterator[Path]:
    """A hidden folder for the block. Its lock tells it from those that killed runs left behind."""
    folder = folder or Path(tempfile.gettempdir())
    remove_drafts(folder)
    scratch = folder / f".{uuid.uuid4().hex}.part"
    scratch.mkdir(0o700)
    try:
        with _locked(scratch, fcntl.LOCK_SH):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_drafts(folder: Path) -> None:
    """Those that killed runs have left behind."""
    for left in folder.glob(f".{'[0-9a-f]' * 32}.part"):
        with suppress(OSError), _locked(left):
            if time.time() - left.stat().st_mtime > _SECONDS_TO_LOCK:
                shutil.rmtree(left) if left.is_dir() else left.unlink()


@contextmanager
def _locked(path: Path, how: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
