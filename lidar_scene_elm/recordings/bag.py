"""Bag files of any kind, read as one stream of messages."""

from __future__ import annotations

import errno
import itertools
import logging
import re
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import scratch_in, writing_scratch
from lidar_scene_elm.recordings import storage
from lidar_scene_elm.recordings.storage import Storage
from lidar_scene_elm.scan import cdr
from lidar_scene_elm.scan.messages import odometry_of, scan_of, stamped_transforms

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

LASER_SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
STRING = "std_msgs/msg/String"

_STORAGE_NAME = re.compile(
    r"(?:(?P<dated_part>\d+)_(?P<dated_stem>.*)_\d{4}(?:_\d\d){2}-\d\d(?:_\d\d){2}"
    r"|(?P<stem>.*?)(?:(?:_?\d{4}(?:-\d\d){5})?_(?P<part>\d+))?)"
    r"(?:\.mcap|\.db3|\.bag|\.bag\.active)(\.zstd)?"
)
_OPEN = {
    ".mcap": storage.open_mcap,
    ".db3": storage.open_sqlite,
    ".bag": storage.open_ros1,
    ".active": storage.open_unfinished_ros1,
}
_FROM_ROS1: dict[str, Callable[[Any], Any]] = {
    LASER_SCAN: scan_of,
    ODOMETRY: odometry_of,
    TF_MESSAGE: stamped_transforms,
}
_FROM_CDR: dict[str, Callable[[bytes], Any]] = {
    LASER_SCAN: lambda data: cdr.scan_in(data)[0],
    ODOMETRY: cdr.odometry_in,
    TF_MESSAGE: cdr.transforms_in,
}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_RECOVERY = {
    ".mcap": "mcap recover {} -o recovered.mcap",
    ".db3": "sqlite3 {} .recover | sqlite3 recovered.db3",
    ".bag": "rosbag reindex {}",
    ".active": "rosbag reindex {}",
}
_log = logging.getLogger(__name__)


class Bag:
    """The open parts of one recording. Use `open_bag`."""

    def __init__(self, path: Path, parts: dict[Path, Storage]) -> None:
        self.path, self._parts = path, {file: part for file, part in parts.items() if part.topics}
        self._start = min((part.start for part in self._parts.values()), default=0)
        end = max((part.end for part in self._parts.values()), default=0)
        self.duration = (end - self._start) / 1e9
        self.topics = storage.summed(
            (absolute(name), each) for part in parts.values() for name, each in part.topics.items()
        )

    def topics_of(self, message_type: str) -> list[str]:
        return sorted(
            name for name, topic in self.topics.items() if topic.message_type == message_type
        )

    def messages(
        self, topics: Collection[str], skip: Callable[[str], bool] = lambda _: False
    ) -> Iterator[tuple[str, float, Any]]:
        """Topic, seconds from the bag's start, and message. No other topic is decoded.

        Scans and odometry come as the pipeline takes them, and TF as links with their stamps.
        """
        for file, part in self._parts.items():
            wanted = {name: each for name, each in part.topics.items() if absolute(name) in topics}
            missing = sum(each.messages for each in wanted.values())
            with _naming_errors_after(file):
                for name, time, data in part.read(wanted) if wanted else ():
                    missing -= 1
                    if not skip(topic := absolute(name)):
                        yield topic, (time - self._start) / 1e9, _decoded(data, wanted[name])
            if missing > 0:
                _log.warning("%s holds %d messages fewer than it says", file, missing)


def _decoded(data: bytes, topic: storage.Topic) -> Any:
    kind = topic.message_type
    if topic.is_ros1:
        message = _ros1_types().deserialize_ros1(data, kind)
        return _FROM_ROS1[kind](message) if kind in _FROM_ROS1 else message
    plain = _zstd().decompress(data) if data[:4] == _ZSTD_MAGIC else data
    return (
        _FROM_CDR[kind](plain) if kind in _FROM_CDR else ros2_types().deserialize_cdr(plain, kind)
    )


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag's folder or one storage file. The metadata file is not needed."""
    files = storage_files(path)
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_in())
        parts = {}
        for number, file in enumerate(files):
            plain = scratch / str(number)
            with _naming_errors_after(file):
                if file.suffix == ".zstd":
                    with _zstd().open(file) as packed, plain.open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
                elif (log := Path(f"{file.resolve()}-wal")).is_file():
                    _copy_with_log(file, log, plain)
                else:
                    plain = file
                parts[file] = _OPEN[_kind(file)](plain, stack)
        bag = Bag(path, parts)
        listed = 0 if files == [path] else _metadata(files[0].parent).get("message_count")
        if isinstance(listed, int) and listed > (n := sum(t.messages for t in bag.topics.values())):
            _log.warning(
                "%s: metadata.yaml lists %d messages, and its files hold %d", path, listed, n
            )
        yield bag


def _zstd() -> Any:
    """Loaded late, since 32-bit ARM has no wheel of it, and few bags need it."""
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def _copy_with_log(file: Path, log: Path, copy: Path) -> None:
    """After a power cut, the last messages are still in sqlite's write-ahead log."""
    shutil.copyfile(file, copy)
    shutil.copyfile(log, f"{copy}-wal")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or bool(_STORAGE_NAME.fullmatch(path.name))


def storage_files(path: Path) -> list[Path]:
    """The parts of a bag, in order."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not is_bag(path):
        raise InputError(f"{path}: not a bag; give a bag's folder, or a .mcap, .db3 or .bag file")
    if _STORAGE_NAME.fullmatch(path.name) and path.is_file():
        return [path]
    folder = path if path.is_dir() else path.parent
    parts = parts_in(folder)
    if not parts:
        raise InputError(f"{folder}: not a bag; it holds no .mcap, .db3 or .bag file")
    if len({stem for stem, _ in parts}) > 1:
        names = ", ".join(file.name for file in parts.values())
        raise InputError(f"{folder} holds several recordings; name one of {names}")
    numbers = [number for _, number in parts if number >= 0]
    if lost := [a + 1 for a, b in itertools.pairwise(numbers) if b > a + 1]:
        _log.warning("%s: the recording's part %d is missing", folder, lost[0])
    for name in (
        Path(str(each)).name for each in _metadata(folder).get("relative_file_paths") or ()
    ):
        if _part_key(name) not in parts and _part_key(name)[0] == next(iter(parts))[0]:
            raise InputError(f"{folder}: {name} is listed in metadata.yaml but is missing")
    return list(parts.values())


def parts_in(folder: Path) -> dict[tuple[str, int], Path]:
    """Storage files by recording and part number. An unpacked copy hides its .zstd."""
    parts: dict[tuple[str, int], Path] = {}
    for file in sorted(folder.iterdir()):
        if _STORAGE_NAME.fullmatch(file.name) and not file.name.startswith("."):
            first = parts.setdefault(key := _part_key(file.name), file)
            if file.name not in (first.name, f"{first.name}.zstd"):  # another, named alike
                parts[file.name, key[1]] = file
    return dict(sorted(parts.items()))


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


@cache
def ros2_types() -> Typestore:
    """The standard types, since bags of Humble and older carry no definitions."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _ros1_types() -> Typestore:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE))
    return types


def _part_key(name: str) -> tuple[str, int]:
    if not (match := _STORAGE_NAME.fullmatch(name)):
        return name, -1
    return match["dated_stem"] or match["stem"] or "", int(
        match["dated_part"] or match["part"] or -1
    )


def _kind(file: Path) -> str:
    return Path(file.name.removesuffix(".zstd")).suffix


def _metadata(folder: Path) -> dict[str, Any]:
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        return dict(metadata["rosbag2_bagfile_information"])
    return {}


@contextmanager
def _naming_errors_after(file: Path) -> Iterator[None]:
    """Damaged bytes raise almost any exception in the storage libraries."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            with writing_scratch():  # a packed bag is unpacked there
                raise
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{file}: {error.strerror}") from error
        command = _RECOVERY[_kind(file)].format(shlex.quote(str(file).removesuffix(".zstd")))
        if file.suffix == ".zstd":
            command = f"zstd -d {shlex.quote(str(file))}; {command}"
        raise InputError(
            f"{file} is truncated or damaged; to recover it, try: {command}"
        ) from error
