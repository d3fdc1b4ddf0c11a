"""One storage file of a bag: MCAP, sqlite3 or ROS 1. Message definitions in it are not read."""

from __future__ import annotations

import io
import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

Record = tuple[str, int, bytes]  # topic, nanoseconds, and the serialised message
_log = logging.getLogger(__name__)


class Topic(NamedTuple):
    message_type: str
    messages: int
    is_ros1: bool = False


class Storage(NamedTuple):
    topics: dict[str, Topic]  # those with messages
    start: int  # nanoseconds
    end: int
    read: Callable[[Collection[str]], Iterator[Record]]


def open_mcap(file: Path, stack: ExitStack) -> Storage:
    from mcap.reader import McapReader, NonSeekingReader, SeekingReader

    summary = SeekingReader(stack.enter_context(file.open("rb")), True).get_summary()
    stats = summary.statistics if summary and summary.schemas and summary.channels else None
    is_indexed = bool(stats and stats.channel_message_counts)  # all of that is optional

    def reader_of(stream: BinaryIO) -> McapReader:
        return (SeekingReader if is_indexed else NonSeekingReader)(stream, True)

    if summary and stats and is_indexed:
        counts, times = stats.channel_message_counts, [stats.message_start_time]
        times.append(stats.message_end_time)
        channels = {n: (c, summary.schemas.get(c.schema_id)) for n, c in summary.channels.items()}
    else:
        counts, times, channels = Counter(), [], {}
        reader = reader_of(stack.enter_context(file.open("rb")))
        for schema, channel, message in reader.iter_messages(log_time_order=False):
            channels[channel.id] = channel, schema
            counts[channel.id] += 1
            times = [min([message.log_time, *times]), max([message.log_time, *times])]

    def read(names: Collection[str]) -> Iterator[Record]:
        with file.open("rb") as stream:
            for _, channel, message in reader_of(stream).iter_messages(names):
                yield channel.topic, message.log_time, message.data

    topics = summed(
        (c.topic, Topic(_ros2_name(s.name if s else ""), counts[n], c.message_encoding == "ros1"))
        for n, (c, s) in channels.items()
        if n in counts
    )
    return Storage(topics, min(times, default=0), max(times, default=0), read)


def open_sqlite(file: Path, stack: ExitStack) -> Storage:
    database = sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)
    stack.enter_context(closing(database))
    joined = "FROM messages JOIN topics ON topic_id = topics.id"
    columns = "name, type, count(*), min(timestamp), max(timestamp)"
    rows = database.execute(f"SELECT {columns} {joined} GROUP BY topic_id").fetchall()

    def read(names: Collection[str]) -> Iterator[Record]:
        wanted = f"name IN ({', '.join('?' * len(names))})"
        query = f"SELECT name, timestamp, data {joined} WHERE {wanted} ORDER BY timestamp"
        return database.execute(query, list(names))

    topics = summed((name, Topic(kind, count)) for name, kind, count, *_ in rows)
    times = [time for row in rows for time in row[3:]]
    return Storage(topics, min(times, default=0), max(times, default=0), read)


def open_ros1(file: Path, stack: ExitStack) -> Storage:
    from rosbags.rosbag1 import Reader

    reader = stack.enter_context(Reader(file))

    def read(names: Collection[str]) -> Iterator[Record]:
        wanted = [each for each in reader.connections if each.topic in names]
        return ((each.topic, time, data) for each, time, data in reader.messages(wanted))

    topics = summed(
        (c.topic, Topic(_ros2_name(c.msgtype), c.msgcount, True)) for c in reader.connections
    )
    return Storage(topics, reader.start_time, reader.end_time, read)


def open_unfinished_ros1(file: Path, _: ExitStack) -> Storage:
    """A .bag.active has no index, so it is read from front to back."""
    types: dict[str, str] = {}

    def records() -> Iterator[Record]:
        with file.open("rb") as stream:
            if stream.readline(20) != b"#ROSBAG V2.0\n":
                raise ValueError
            yield from _ros1_records(stream, {}, types)

    stamps = [record[:2] for record in records()]
    counts, times = Counter(name for name, _ in stamps), [time for _, time in stamps]
    _log.warning("%s was not closed, so the recording's last moments may be missing", file)
    return Storage(
        {name: Topic(types[name], count, True) for name, count in counts.items()},
        min(times, default=0),
        max(times, default=0),
        lambda names: (record for record in records() if record[0] in names),
    )


def summed(topics: Iterable[tuple[str, Topic]]) -> dict[str, Topic]:
    """A topic may have several publishers, and lie in several files."""
    total: dict[str, Topic] = {}
    for name, topic in topics:
        earlier = total[name].messages if name in total else 0
        if topic.messages:
            total[name] = topic._replace(messages=earlier + topic.messages)
    return total


def _ros1_records(
    stream: BinaryIO, names: dict[int, str], types: dict[str, str]
) -> Iterator[Record]:
    """Up to the first that is cut off. It fills in each connection's topic, and that one's type."""
    from rosbags.rosbag1 import reader as ros1

    while True:
        try:
            header = ros1.Header.read(stream)
            if (kind := header.get_uint8("op")) == ros1.RecordType.CONNECTION:
                names[header.get_uint32("conn")] = topic = header.get_string("topic")
                types[topic] = _ros2_name(ros1.Header.read(stream).get_string("type"))
                continue
            data = ros1.read_bytes(stream, ros1.read_uint32(stream))
        except ros1.ReaderError:
            return
        if kind == ros1.RecordType.MSGDATA:
            yield names[header.get_uint32("conn")], header.get_time("time"), data
        elif kind == ros1.RecordType.CHUNK and data:
            unpacked = ros1.decompressors[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(unpacked), names, types)


def _ros2_name(message_type: str) -> str:
    name = message_type.replace("/", "/msg/") if message_type.count("/") == 1 else message_type
    return "tf2_msgs/msg/TFMessage" if name == "tf/msg/tfMessage" else name  # its old twin
