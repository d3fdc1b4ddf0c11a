"""One drive, as other drivers and mounts would have sent it."""

import math

import numpy as np
from scenes import link

from lidar_scene_elm.scan.messages import Odometry, Scan, StaticTransform

INF, NAN = math.inf, math.nan


def rewritten(event, *, nothing=INF, shift=0, reverse=False, repeat=1, yaw=0, hand=1, offset=0j):
    if isinstance(event, StaticTransform):
        return link("base_link", "laser", yaw, hand < 0, offset.real, offset.imag)
    if isinstance(event, Odometry):
        back = offset * np.exp(1j * event.yaw)
        return event._replace(x=event.x - back.real, y=event.y - back.imag)
    ranges = np.roll(np.where(np.isfinite(event.ranges), event.ranges, nothing), -shift)
    first, step = event.angle_min + shift * event.angle_increment, event.angle_increment / repeat
    first, ranges = first - step * (repeat - 1) / 2, ranges.repeat(repeat)
    if reverse:
        first, step, ranges = first + step * (len(ranges) - 1), -step, ranges[::-1]
    first, step = (first - math.radians(yaw)) * hand, step * hand
    angles = (float(np.float32(first)), float(np.float32(step)))
    return Scan(event.stamp, *angles, event.range_min, event.range_max, ranges, "laser")


FORMS = [
    {"nothing": 0},
    {"nothing": NAN},
    {"nothing": 99},
    {"nothing": 0.007},
    {"reverse": True},
    {"repeat": 2},
    {"repeat": 3, "reverse": True, "nothing": 0},
    {"yaw": 90},
    {"yaw": 180, "nothing": NAN},
    {"yaw": -37.5, "hand": -1},
    {"offset": 0.3 - 0.1j, "yaw": 45},
]
