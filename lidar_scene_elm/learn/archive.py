"""The .npz container of models and converters: JSON and plain arrays, never a pickle."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import MAX_UNPACKED_BYTES, InputError
from lidar_scene_elm.base.files import replacing

Arrays = dict[str, np.ndarray]


def write_archive(
    path: Path, kind: str, version: int, meta: dict[str, Any], arrays: Arrays
) -> None:
    content = archive_bytes(kind, version, meta, arrays)
    with replacing(path) as draft:
        draft.write_bytes(content)


def archive_bytes(kind: str, version: int, meta: dict[str, Any], arrays: Arrays) -> bytes:
    header = {"format": f"lidar_scene_elm {kind}", "format_version": version, **meta}
    members: dict[str, Any] = {"meta": np.array(json.dumps(header)), **arrays}
    if sum(array.nbytes for array in members.values()) > MAX_UNPACKED_BYTES - 2**16:
        raise InputError(f"the {kind} would pass the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
    np.savez_compressed(file := io.BytesIO(), **members)
    return file.getvalue()


@contextmanager
def read_archive(
    path: Path, kind: str, version: int, unread: tuple[str, ...] = ()
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the JSON, and the arrays but those whose names have an ending in `unread`.

    Whatever fails in the block is blamed on the file.
    """
    try:
        yield _read(path, kind, version, unread)
    except MemoryError:
        raise
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # damaged bytes raise almost anything in zipfile, zlib and numpy
        cause = getattr(error, "strerror", None) or f"damaged, or not a lidar_scene_elm {kind}"
        raise InputError(f"{path}: {cause}") from error


def kind_of(path: Path) -> str:
    """Empty if it cannot tell. Reading the archive then says why."""
    with suppress(Exception), np.load(path, allow_pickle=False) as archive:
        if archive.zip.getinfo("meta.npy").file_size < MAX_UNPACKED_BYTES:
            return str(json.loads(str(archive["meta"]))["format"]).removeprefix("lidar_scene_elm ")
    return ""


def checked(arrays: Arrays, name: str, *shape: int) -> np.ndarray:
    """The named array, if it has that shape. A length of -1 matches any."""
    if name not in arrays:
        raise InputError(f"damaged: {name} is missing")
    found = arrays[name].shape
    if len(found) != len(shape) or any(w not in (-1, f) for w, f in zip(shape, found, strict=True)):
        raise InputError(f"damaged: {name} has the shape {found}")
    return arrays[name]


def _read(
    path: Path, kind: str, version: int, unread: tuple[str, ...]
) -> tuple[dict[str, Any], Arrays]:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"unpacks to {size >> 20} MiB; the limit is {MAX_UNPACKED_BYTES >> 20} MiB"
        )
    with np.load(path, allow_pickle=False) as archive:
        meta = json.loads(str(archive["meta"])) if "meta" in archive.files else {}
        if meta.get("format") != f"lidar_scene_elm {kind}":
            raise InputError(f"not a lidar_scene_elm {kind}")
        if meta["format_version"] > version:
            raise InputError(
                f"its format version {meta['format_version']} is newer than this release reads "
                f"({version}); upgrade lidar_scene_elm"
            )
        names = (name for name in archive.files if name != "meta" and not name.endswith(unread))
        arrays = {name: archive[name] for name in names}
    for name, array in arrays.items():
        if array.dtype.kind not in "fiu" or not np.isfinite(array).all():
            raise InputError(f"damaged: {name} holds values that are not finite numbers")
    return meta, arrays
