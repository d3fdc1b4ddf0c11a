"""Writing a file so that a crash leaves the old one or the new one."""

from __future__ import annotations

import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lidar_scene_elm.errors import InputError

_RECORDING_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
_RECORDING_NAMES = ("labels.csv", "metadata.yaml")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | Path] = ()) -> None:
    """Fail before long work rather than after it, and never write over an input or a bag."""
    taken = {Path(each).expanduser().resolve() for each in inputs}
    for path in (Path(each).expanduser() for each in outputs if each is not None):
        _check_writable(path)
        of_a_bag = path.suffix in _RECORDING_SUFFIXES or path.name.lower() in _RECORDING_NAMES
        if path.resolve() in taken or (of_a_bag and path.exists()):
            raise InputError(f"cannot write {path}: it is an input, a bag's file or another output")
        taken.add(path.resolve())


def check_not_a_model(output: str | None) -> None:
    """For outputs of other kinds, such as a report."""
    if output and zipfile.is_zipfile(Path(output).expanduser()):
        raise InputError(f"cannot write {output}: it would replace a model or another archive")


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
