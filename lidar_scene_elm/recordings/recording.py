"""A bag or a table, as the stream of events and labels that the pipeline takes."""

from __future__ import annotations

import math
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.base.labels import LABEL_FILE, TRUTH_TOPIC, UNKNOWN, normalised
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.places.storage.folder import load_places
from lidar_scene_elm.recordings import bag as bags
from lidar_scene_elm.recordings.itinerary import Itinerary, PoseCheck
from lidar_scene_elm.recordings.label_file import LabelFile
from lidar_scene_elm.recordings.labelling import label_file_of
from lidar_scene_elm.recordings.table import Table
from lidar_scene_elm.recordings.topics import (
    chosen_topic,
    frame_topics,
    odometry_topic,
    truth_topic,
)
from lidar_scene_elm.scan.arrays import ROW_SECONDS
from lidar_scene_elm.scan.frames import FrameReader
from lidar_scene_elm.scan.messages import Event, Scan

NO_ODOMETRY = "none"
_SECONDS_PER_ROW = 0.2  # a table has no times, so it gets a common lidar's


@dataclass(frozen=True)
class SourceSettings(Settings):
    scan_topic: str = setting(
        "", "The bag's scan topic. Empty: /scan, or the only LaserScan topic."
    )
    odom_topic: str = setting(
        "", "The bag's odometry topic, or 'none'. Empty: the scans' namespace's, or from /tf."
    )
    table_classes: str = setting(
        "", "What a table's class numbers mean. Empty: 1=room,2=doorway,3=corridor."
    )
    places: str = setting(
        "", "A folder from `scene_elm map`. The bag's poses on that map then label its scans."
    )


class Labels(Enum):
    """How much the reader cares about a bag's labels."""

    REQUIRED = auto()
    OPTIONAL = auto()
    IGNORED = auto()


class Entry(NamedTuple):
    time: float  # seconds from the recording's start
    event: Event
    label: str = UNKNOWN


class Recording(NamedTuple):
    name: str
    scan_count: int
    entries: Iterator[Entry]
    pose_check: PoseCheck | None = None  # where the labels come from places


@contextmanager
def open_recording(
    argument: str | Path, settings: SourceSettings | None = None, labels: Labels = Labels.OPTIONAL
) -> Iterator[Recording]:
    """Open PATH or LABEL=PATH."""
    settings = settings or SourceSettings()
    label, path = split_argument(str(argument))
    if path.is_file() and not bags.is_bag(path):
        if settings.places and not label:
            raise InputError(f"{path} is a table, which has no poses to find places by")
        table = Table(path, settings.table_classes)
        yield Recording(path.name, table.row_count, _table_entries(table, label))
        return
    with bags.open_bag(path) as bag, ExitStack() as stack:
        scan_topic = chosen_topic(bag, bags.LASER_SCAN, settings.scan_topic, "scan")
        topics, wants_odometry = [scan_topic], settings.odom_topic.lower() != NO_ODOMETRY
        if wants_odometry and (odometry := odometry_topic(bag, settings.odom_topic, scan_topic)):
            topics, wants_odometry = [scan_topic, odometry], False
        label_at = check = None
        if label:
            label_at = lambda _: label  # noqa: E731
        elif settings.places and labels is not Labels.IGNORED:
            label_at = Itinerary(bag, scan_topic, places := load_places(settings.places)).label_at
            check = PoseCheck(stack.enter_context(bags.open_bag(path)), scan_topic, places)
        elif labels is not Labels.IGNORED:
            if label_file := label_file_of(path):
                label_at = LabelFile(label_file, bag.duration).label_at
            elif truth := truth_topic(bag, scan_topic):
                topics.append(truth)
            elif labels is Labels.REQUIRED:
                labelled = shlex.quote(f"LABEL={path}")
                raise InputError(
                    f"{path} has no labels: give it some with `scene_elm label`, write it as "
                    f"{labelled}, put a {LABEL_FILE} in its folder, record /{TRUTH_TOPIC}, or give "
                    "--places; `scene_elm classify --report` needs no labels"
                )
        entries = _bag_entries(bag, topics, FrameReader(wants_odometry), label_at)
        count = bag.topics[scan_topic].messages
        yield Recording(path.resolve().name, count, entries, check)


def itinerary_of(argument: str, settings: SourceSettings) -> Itinerary:
    places = load_places(settings.places)
    with bags.open_bag(split_argument(argument)[1]) as bag:
        return Itinerary(
            bag, chosen_topic(bag, bags.LASER_SCAN, settings.scan_topic, "scan"), places
        )


def split_argument(argument: str) -> tuple[str | None, Path]:
    """LABEL=PATH, unless the whole argument names a file."""
    label, equals, rest = argument.partition("=")
    whole = typed_path(argument)
    if not (rest if equals else argument):
        raise InputError(f"the path of the recording is empty in {argument!r}")
    if equals and not whole.exists():
        return normalised(label), typed_path(rest)
    return None, whole


def listed(arguments: Iterable[str | Path]) -> list[str]:
    """Python would take one path for a list of its letters."""
    if isinstance(arguments, str | Path):
        raise InputError(f"expected a list of recordings, such as [{str(arguments)!r}]")
    paths = list(arguments)
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError(
            "expected a list of recordings' paths; for arrays, use ELMClassifier().fit(X, y), or "
            "write them as a scan table"
        )
    return list(map(str, paths))


def paths_of(arguments: Iterable[str]) -> list[Path]:
    return [split_argument(argument)[1] for argument in arguments]


def _bag_entries(
    bag: bags.Bag, topics: list[str], frames: FrameReader, label_at: Callable[[float], str] | None
) -> Iterator[Entry]:
    """The first of the topics has the scans."""
    truth, ranks = UNKNOWN, frame_topics(bag, topics[0])
    moving = {name for name in ranks if name.endswith("/tf")}
    for topic, time, message in bag.messages(
        [*topics, *ranks], lambda name: name in moving and not frames.needs_tf
    ):
        message_type = bag.topics[topic].message_type
        if message_type == bags.LASER_SCAN:
            yield from (Entry(time, event) for event in frames.lidar(message.frame))
            yield Entry(time, message, label_at(time) if label_at else truth)
        elif message_type == bags.ODOMETRY:
            yield Entry(time, message)
        elif topic in moving:
            yield from (Entry(time, event) for event in frames.moving(message, ranks[topic]))
        elif topic in ranks:
            links = frames.static((link for _, link in message), ranks[topic])
            yield from (Entry(time, link) for link in links)
        else:
            truth = normalised(message.data)


def _table_entries(table: Table, label: str | None) -> Iterator[Entry]:
    for row, (name, ranges) in enumerate(table):
        scan = Scan(row * ROW_SECONDS, -math.pi / 2, math.radians(1), 0.0, math.inf, ranges)
        yield Entry(row * _SECONDS_PER_ROW, scan, label or name)
