"""The faults of real robots' odometry. Each turns a drive's entries into other entries."""

import cmath
import math

import numpy as np
from robots import each_scan
from scenes import link

from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scan.frames import matrix_of
from lidar_scene_elm.scan.messages import Odometry, StaticTransform
from lidar_scene_elm.scan.se2 import SE2


def each_pose(entries, change):
    """`change` takes a pose and its number, and returns another, or None to drop it."""
    numbers = iter(range(len(entries)))
    changed = (
        e._replace(event=change(e.event, next(numbers))) if isinstance(e.event, Odometry) else e
        for e in entries
    )
    return [entry for entry in changed if entry.event]


def each_step(entries, change):
    """Sum the odometry anew. `change` takes a step's shift, turn and number."""
    true, wrong = None, SE2()

    def summed(pose, number):
        nonlocal true, wrong
        before, true = true, SE2(complex(pose.x, pose.y), pose.yaw)
        if before:
            wrong = wrong.compose(SE2(*change(*before.between(true), number)))
        return pose._replace(x=wrong.xy.real, y=wrong.xy.imag, yaw=wrong.yaw)

    return each_pose(entries, summed)


def scaled(entries, shifts=1.0, turns=1.0):
    return each_step(entries, lambda shift, turn, _: (shifts * shift, turns * turn))


def swapped(entries):
    return each_step(entries, lambda shift, turn, _: (shift.conjugate(), -turn))


def frozen(entries, start, end=math.inf):
    return each_step(entries, lambda s, t, n: (0j, 0.0) if start <= n < end else (s, t))


def late(entries, scans):
    poses = [entry.event for entry in entries if isinstance(entry.event, Odometry)]
    return each_pose(entries, lambda pose, n: poses[max(n - scans, 0)]._replace(stamp=pose.stamp))


def only(entries, kept):
    return each_pose(entries, lambda pose, number: pose if kept(number) else None)


def rolled(entries, degrees):
    return each_scan(entries, lambda scan: scan._replace(ranges=np.roll(scan.ranges, degrees)))


def mirrored(entries):
    return each_scan(entries, lambda scan: scan._replace(ranges=np.roll(scan.ranges[::-1], 1)))


def of_a_camera(entries):
    """Its optical frame, whose z looks backwards, 0.3 m behind the base."""
    mount = StaticTransform("base_link", "camera", (-0.3, 0.1, 0.4), (-0.5, -0.5, 0.5, 0.5))

    def seen(pose, _):
        robot = link("odom", "base_link", math.degrees(pose.yaw), x=pose.x, y=pose.y)
        place = (matrix_of(robot) @ matrix_of(mount))[:3, 3].tolist()
        half, (x, y, z, w) = cmath.rect(1, pose.yaw / 2), mount.rotation
        xy, wz = half * complex(x, y), half * complex(w, z)
        rotation = (xy.real, xy.imag, wz.imag, wz.real)
        return Odometry.of(pose.stamp, StaticTransform("odom", "camera", (*place,), rotation))

    links = (Entry(entries[0].time, each) for each in (mount, link("base_link", "laser")))
    return [*links, *each_pose(entries, seen)]
