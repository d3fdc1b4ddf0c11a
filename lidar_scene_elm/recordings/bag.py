"""Bag files of any kind, read as one stream of messages."""

from __future__ import annotations

import errno
import re
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import scratch_in, writing_scratch

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LASER_SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
STRING = "std_msgs/msg/String"

_STORAGE_NAME = re.compile(r"(?P<stem>.*?)(?:_(?P<part>\d+))?(?P<kind>\.mcap|\.db3|\.bag)(\.zstd)?")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_RECOVERY = {
    ".mcap": "mcap recover {} -o recovered.mcap",
    ".db3": "sqlite3 {} .recover | sqlite3 recovered.db3",
    ".bag": "rosbag reindex {}",
}


class Topic(NamedTuple):
    message_type: str
    messages: int


class Bag:
    """The open parts of one recording. Use `open_bag`."""

    def __init__(self, path: Path, readers: dict[Path, Any]) -> None:
        self.path = path
        self._readers = {file: reader for file, reader in readers.items() if reader.message_count}
        self._start = min((reader.start_time for reader in self._readers.values()), default=0)
        end = max((reader.end_time for reader in self._readers.values()), default=0)
        self.duration = (end - self._start) / 1e9
        self.topics: dict[str, Topic] = {}
        for reader in self._readers.values():
            for connection in reader.connections:
                if connection.msgcount:
                    name = absolute(connection.topic)
                    earlier = self.topics[name].messages if name in self.topics else 0
                    self.topics[name] = Topic(connection.msgtype, earlier + connection.msgcount)

    def topics_of(self, message_type: str) -> list[str]:
        return sorted(
            name for name, topic in self.topics.items() if topic.message_type == message_type
        )

    def messages(
        self, topics: Collection[str], skip: Callable[[str], bool] = lambda _: False
    ) -> Iterator[tuple[str, float, Any]]:
        """Topic, seconds from the bag's start, and message. No other topic is decoded."""
        for file, reader in self._readers.items():
            wanted = [each for each in reader.connections if absolute(each.topic) in topics]
            is_ros1 = isinstance(reader, rosbag1.Reader)
            decode = _ros1_types().deserialize_ros1 if is_ros1 else ros2_types().deserialize_cdr
            with _blaming(file):
                for connection, time, data in reader.messages(wanted) if wanted else ():
                    if skip(absolute(connection.topic)):
                        continue
                    if not is_ros1 and data[:4] == _ZSTD_MAGIC:
                        data = zstd.decompress(data)
                    message = decode(data, connection.msgtype)
                    yield absolute(connection.topic), (time - self._start) / 1e9, message


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag's folder or one storage file. The metadata file is not needed."""
    files = storage_files(path)
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_in())
        readers = {}
        for number, file in enumerate(files):
            # A plain name, because rosbags puts it into an sqlite URI unescaped.
            plain = scratch / f"{number}{_kind(file)}"
            with _blaming(file):
                if file.suffix == ".zstd":
                    with zstd.open(file) as packed, plain.open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
                elif (log := Path(f"{file.resolve()}-wal")).is_file():
                    _copy_with_log(file, log, plain)
                else:
                    plain.symlink_to(file.resolve())
                reader: Any = rosbag1.Reader if plain.suffix == ".bag" else rosbag2.Reader
                readers[file] = stack.enter_context(reader(plain))
        yield Bag(path, readers)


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
    for name in _listed_parts(folder):
        if _part_key(name) not in parts and _part_key(name)[0] == next(iter(parts))[0]:
            raise InputError(f"{folder}: {name} is listed in metadata.yaml but is missing")
    return list(parts.values())


def parts_in(folder: Path) -> dict[tuple[str, int], Path]:
    """Storage files by recording and part number. An unpacked copy hides its .zstd."""
    files = sorted((f for f in folder.iterdir() if not f.name.startswith(".")), reverse=True)
    parts = {_part_key(file.name): file for file in files if _STORAGE_NAME.fullmatch(file.name)}
    return dict(sorted(parts.items()))


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


@cache
def ros2_types() -> Typestore:
    """The standard types, since bags of Humble and older carry no definitions."""
    return get_typestore(Stores.ROS2_HUMBLE)


@cache
def _ros1_types() -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE))
    return types


def _part_key(name: str) -> tuple[str, int]:
    match = _STORAGE_NAME.fullmatch(name)
    return (match["stem"], int(match["part"] or -1)) if match else (name, -1)


def _kind(file: Path) -> str:
    return Path(file.name.removesuffix(".zstd")).suffix


def _listed_parts(folder: Path) -> list[str]:
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(name).name for name in listed]
    return []


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    """Damaged bytes raise almost any exception in the storage libraries."""
    try:
        yield
    except MemoryError:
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
