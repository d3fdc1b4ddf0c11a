"""Writing a file so that a crash leaves the old one or the new one."""

from __future__ import annotations

import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import LABEL_FILE

_RECORDING_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
_RECORDING_NAMES = (LABEL_FILE, "metadata.yaml")


def check_outputs(
    outputs: Iterable[str | None], inputs: Iterable[str | Path] = (), *, archive: str | None = None
) -> None:
    """Fail before long work rather than after it, and never write over an input or a bag.

    `archive` is one more output: a model or a converter. Only it may replace an archive.
    """
    taken = {Path(each).expanduser().resolve() for each in inputs}
    for name in (each for each in (archive, *outputs) if each is not None):
        path = Path(name).expanduser()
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
    target = Path(path).expanduser().resolve()
    _check_writable(target)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
