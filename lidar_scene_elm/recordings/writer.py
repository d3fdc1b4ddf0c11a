"""Writing scans, odometry, frames and labels as an MCAP bag."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import scratch_in, writing
from lidar_scene_elm.base.labels import TRUTH_TOPIC
from lidar_scene_elm.recordings import bag as bags
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scan.messages import Event, Odometry, Scan, StaticTransform, quaternion_of

BASE_FRAME = "base_link"
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class Moving(NamedTuple):
    """A link on /tf."""

    stamp: float
    link: StaticTransform


def write_bag(path: Path, entries: Iterable[Entry | tuple[float, Moving, str]]) -> None:
    """Write a new bag folder, which appears only once it is whole. Entry times are bag times."""
    if path.exists():
        raise InputError(f"{path} exists already; a bag needs a new folder")
    types, connections = bags.ros2_types(), {}
    with writing(path), scratch_in(path.parent) as scratch:
        draft = scratch / path.name
        with Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            for topic, time, message in _topic_messages(entries):
                if topic not in connections:
                    qos = [_LATCHED] if topic in ("/tf_static", f"/{TRUTH_TOPIC}") else []
                    connections[topic] = writer.add_connection(
                        topic, message.__msgtype__, typestore=types, offered_qos_profiles=qos
                    )
                data = types.serialize_cdr(message, message.__msgtype__)
                writer.write(connections[topic], round(time * 1e9), data)
        draft.rename(path)


def _topic_messages(
    entries: Iterable[Entry | tuple[float, Moving, str]],
) -> Iterator[tuple[str, float, Any]]:
    """Topic, time and rosbags message of each entry, and of each change of label."""
    truth = None
    for time, event, label in entries:
        if isinstance(event, Scan) and label != truth:
            truth = label
            yield f"/{TRUTH_TOPIC}", time, _new(bags.STRING, label)
        topic = {Scan: "/scan", Odometry: "/odom", Moving: "/tf"}.get(type(event), "/tf_static")
        yield topic, time, to_message(event)


def serialised(event: Event | Moving) -> bytes:
    """The bytes that ROS 2 sends for a scan, a pose or a static transform."""
    message = to_message(event)
    return bytes(bags.ros2_types().serialize_cdr(message, message.__msgtype__))


def to_message(event: Event | Moving) -> Any:
    if isinstance(event, Scan):
        last = event.angle_min + event.angle_increment * (len(event.ranges) - 1)
        angles = (event.angle_min, last, event.angle_increment)
        times = (event.time_increment, event.scan_time)
        limits = (event.range_min, event.range_max)
        beams = (np.asarray(event.ranges, np.float32), np.empty(0, np.float32))
        header = _header(event.stamp, event.frame)
        return _new(bags.LASER_SCAN, header, *angles, *times, *limits, *beams)
    if isinstance(event, Odometry):
        rotation = quaternion_of(event.yaw)
        whole = event.link or StaticTransform("", BASE_FRAME, (event.x, event.y, 0.0), rotation)
        place = _geometry("Point", *whole.translation)
        turn = _geometry("Quaternion", *whole.rotation)
        pose = _geometry("Pose", place, turn)
        still = _geometry("Vector3", 0.0, 0.0, 0.0)
        return _new(
            bags.ODOMETRY,
            _header(event.stamp, event.frame),
            whole.child,
            _geometry("PoseWithCovariance", pose, np.zeros(36)),
            _geometry("TwistWithCovariance", _geometry("Twist", still, still), np.zeros(36)),
        )
    stamp, event = event if isinstance(event, Moving) else (0.0, event)
    shift, turn = _geometry("Vector3", *event.translation), _geometry("Quaternion", *event.rotation)
    link = (_header(stamp, event.parent), event.child, _geometry("Transform", shift, turn))
    return _new(bags.TF_MESSAGE, [_geometry("TransformStamped", *link)])


def _header(stamp: float, frame: str) -> Any:
    seconds = math.floor(stamp)
    time = _new("builtin_interfaces/msg/Time", seconds, round((stamp - seconds) * 1e9))
    return _new("std_msgs/msg/Header", time, frame)


def _geometry(name: str, *fields: Any) -> Any:
    return _new(f"geometry_msgs/msg/{name}", *fields)


def _new(message_type: str, *fields: Any) -> Any:
    return bags.ros2_types().types[message_type](*fields)
