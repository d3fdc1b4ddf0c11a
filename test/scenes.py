"""Inputs that the tests make for themselves."""

import csv
import io
import json
import math
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from rosbags import rosbag2

from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.learn.model import UNTRAINED
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.recordings.bag import ros2_types
from lidar_scene_elm.recordings.recording import Entry, open_recording
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.recordings.writer import to_message
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform
from lidar_scene_elm.sim.building import FREE, SOLID, Box, Building
from lidar_scene_elm.sim.lidar import Lidar, add_legs
from lidar_scene_elm.sim.tour import Tour

AHEAD, LEFT, BEHIND, RIGHT = 3.0, 2.0, 1.0, 1.5
DOOR_X = 4.5
_OFFICES = Path(__file__).parent / "offices"
MCAP, SQLITE = rosbag2.StoragePlugin.MCAP, rosbag2.StoragePlugin.SQLITE3


def office(number):
    """With its route's generator. It is kept, so that mending the simulator changes no test."""
    kept, rng = np.load(_OFFICES / f"{number}.npz"), np.random.default_rng()
    rng.bit_generator.state = json.loads(str(kept["rng"]))
    doors = tuple(Box(*row[:2], row[2].real, row[3].real) for row in kept["doors"].tolist())
    cells = kept["materials"], kept["places"]
    return Building(*cells, float(kept["resolution"]), SCENE_CLASSES, doors), rng


@cache
def tour(number, metres, **lidar):
    building, rng = office(number)
    return tuple(tour_entries(Tour(building, Lidar(**lidar), rng, metres)))


def scans_of(entries):
    return [entry.event for entry in entries if isinstance(entry.event, Scan)]


def labels_of(events, pipeline=None):
    pipeline, labels = pipeline or Pipeline(), []
    for event in events:
        if isinstance(event, Scan):
            labels.append(pipeline.process(event).label)
        else:
            pipeline.add(event)
    return labels


class Observer(Pipeline):
    def __init__(self, lidar=None):
        super().__init__(UNTRAINED, lidar)

    def observe(self, scan):
        return self.process(scan).observation


def box_ranges(bearings, x=0.0, y=0.0):
    """Ranges from (x, y) in a box whose four walls are at four different distances."""
    cos, sin = np.cos(bearings) + 1e-12, np.sin(bearings) + 1e-12
    along = np.where(cos > 0, AHEAD - x, -BEHIND - x) / cos
    across = np.where(sin > 0, LEFT - y, -RIGHT - y) / sin
    return np.minimum(along, across).astype(np.float32)


def box_scan(start=-180.0, step=1.0, beams=360, stamp=0.0, *, yaw=0.0, hand=1, x=0.0, y=0.0):
    """The box, seen by a lidar turned by `yaw` degrees, and upside down if `hand` is -1."""
    bearings = np.radians(yaw + hand * (start + step * np.arange(beams)))
    ranges = box_ranges(bearings, x, y)
    return Scan(stamp, math.radians(start), math.radians(step), 0.05, 12.0, ranges, "laser")


def link(parent, child, yaw=0.0, upside_down=False, x=0.0, y=0.0):
    cos, sin = math.cos(math.radians(yaw) / 2), math.sin(math.radians(yaw) / 2)
    rotation = (cos, sin, 0.0, 0.0) if upside_down else (0.0, 0.0, sin, cos)
    return StaticTransform(parent, child, (x, y, 0.1), rotation)


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.out)))


def write_topics(path, messages, storage=MCAP, compression=None, extra=None):
    writer, connections = rosbag2.Writer(path, version=8, storage_plugin=storage), {}
    if compression:
        writer.set_compression(compression, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, time, event in messages:
            message = to_message(event)
            kind, types = message.__msgtype__, ros2_types()
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            writer.write(connections[topic], round(time * 1e9), types.serialize_cdr(message, kind))
        if extra:
            extra(writer)
    return path


@cache
def two_rooms():
    """Rooms of 4.5 x 6 m, side by side, and a door of 0.9 m between them at y = 3."""
    materials = np.full((304, 460), SOLID, np.uint8)
    materials[2:300, 2:222] = materials[2:300, 228:450] = materials[128:173, 220:230] = FREE
    return Building(materials, np.zeros(materials.shape, np.int8), 0.02, ("room",))


def through_a_door(xs, field_of_view=360.0, legs=(), period=0.1):
    """A pose and a scan at each x, along y = 3 in `two_rooms`."""
    angles, places = Lidar(field_of_view).angles, np.asarray(xs) + 3j
    bearings = np.tile(angles, (len(places), 1))
    ranges = two_rooms().ray_caster().cast(places, bearings, 12)
    ranges += np.random.default_rng(0).normal(0, 0.005, ranges.shape).astype(np.float32)
    for leg in legs:
        add_legs(ranges, bearings, leg - places, 0.07)
    entries = []
    for number, (x, row) in enumerate(zip(xs, ranges, strict=True)):
        time, truth = 100 + number * period, "doorway" if abs(x - DOOR_X) < 0.35 else "room"
        scan = Scan(time, angles[0], math.radians(1), 0.05, 12.0, row, "laser")
        entries += [
            Entry(time - 1e-3, Odometry(time, float(x), 3.0, 0.0)),
            Entry(time, scan, truth),
        ]
    return entries


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self.text = set(), {}, ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.pictures[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, text):
        self.text += text


def over_offsets(bag):
    """Its entries with the odometry's origin moved a little, which moves the grid's cells."""
    with open_recording(bag) as recording:
        entries = list(recording.entries)
    count = 2 if recording.scan_count > 1000 else 6
    for x, y in np.random.default_rng(0).uniform(0, 0.1, (count, 2)).tolist():
        yield [
            e._replace(event=e.event._replace(x=e.event.x + x, y=e.event.y + y))
            if isinstance(e.event, Odometry)
            else e
            for e in entries
        ]
