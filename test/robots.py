"""A drive as whole robots record it. Each trait turns entries into other entries."""

import math
from functools import cache

import numpy as np
from scenes import labels_of, link, tour

from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import Moving
from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform


def drive(field_of_view=180.0, metres=30):
    """Through doors that are all clear, since a marginal one would hide what is tested."""
    return tour(7, metres, field_of_view=field_of_view)


@cache
def honest_labels(field_of_view=180.0):
    return labels_of(entry.event for entry in drive(field_of_view))


def each_scan(entries, change):
    return [e._replace(event=change(e.event)) if isinstance(e.event, Scan) else e for e in entries]


def filled(entries, middles, width, value):
    def change(scan):
        angles = np.degrees(scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges)))
        inside = (np.abs((angles - np.c_[middles] + 180) % 360 - 180) < width / 2).any(axis=0)
        return scan._replace(ranges=np.where(inside, np.float32(value), scan.ranges))

    return each_scan(entries, change)


def turned(entries, degrees=120):
    """With no static frames."""
    entries = [entry for entry in entries if not isinstance(entry.event, StaticTransform)]
    return each_scan(entries, lambda s: s._replace(angle_min=s.angle_min - math.radians(degrees)))


def mount_on_tf(entries):
    changed = []
    for entry in turned(entries):
        if isinstance(entry.event, Scan):
            changed.append(
                Entry(entry.time - 5e-4, Moving(entry.event.stamp, link("base_link", "laser", 120)))
            )
        changed.append(entry)
    return changed


def lidar_base_link(entries):
    links = link("base_link", "tim_base_link", 120), link("tim_base_link", "laser")
    return [*(Entry(entries[0].time, each) for each in links), *turned(entries)]


def odometry_on_tf(entries):
    def moved(pose):
        return Moving(
            pose.stamp, link("odom", "base_link", math.degrees(pose.yaw), x=pose.x, y=pose.y)
        )

    return [
        e._replace(event=moved(e.event)) if isinstance(e.event, Odometry) else e for e in entries
    ]


def other_clock(entries):
    return [
        e._replace(event=e.event._replace(stamp=e.event.stamp - 1e6))
        if isinstance(e.event, Odometry)
        else e
        for e in entries
    ]


TRAITS = {
    each.__name__: each for each in (mount_on_tf, lidar_base_link, odometry_on_tf, other_clock)
}
