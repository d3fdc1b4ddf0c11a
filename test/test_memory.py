"""The remembered rear of a 180-degree lidar."""

import math

import numpy as np
import pytest
from scenes import BEHIND, Observer, box_ranges, box_scan, link

from lidar_scene_elm.local_map.memory import MAX_POINTS, ScanMemory
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.ring import BEARINGS, FAR
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import View


class Robot:
    """Moves in the box. `error` is what its odometry adds to x, y and the heading."""

    def __init__(self, lateness=0.0, motion="auto"):
        self.observer, self.lateness = Observer(LidarSettings(motion=motion)), lateness
        self.time, self.x, self.heading = 100.0, 0.0, 0.0
        self.error, self.pending = np.zeros(3), []

    def step(self, ahead=0.0, turn=0.0, seconds=0.1, odometry=True, person=None):
        self.time, self.x, self.heading = self.time + seconds, self.x + ahead, self.heading + turn
        if odometry:
            pose = self.error + (self.x, 0, math.radians(self.heading))
            self.pending.append(Odometry(self.time, *pose.tolist()))
        while self.pending and self.pending[0].stamp <= self.time - self.lateness:
            self.observer.add(self.pending.pop(0))
        scan = box_scan(-90, 1, 181, self.time, yaw=self.heading, x=self.x)
        if person is not None:
            scan.ranges[person : person + 20] = 0.6
        self.seen = self.observer.observe(scan)

    def spin(self):
        for _ in range(72):
            self.step(turn=5)
        return self

    def rear_error(self):
        truth = box_ranges(BEARINGS + math.radians(self.heading), self.x)
        return np.quantile(np.abs(self.seen.ring - truth)[181:], 0.9)


def test_the_view_follows_the_lidar_and_the_odometry():
    assert Observer().observe(box_scan()).view is View.LIDAR
    assert Observer().observe(box_scan(-90, 1, 181)).view is View.FRONT
    assert Robot().spin().seen.view is View.MEMORY


def test_a_270_degree_lidar_supplies_part_of_the_rear():
    observer = Observer()
    observer.add(Odometry(0, 0, 0, 0))
    ring = observer.observe(box_scan(-135, 1, 271)).ring
    np.testing.assert_allclose(ring[181:225], box_ranges(BEARINGS)[181:225], atol=1e-3)
    assert (ring[230:310] == FAR).all()


def test_turning_on_the_spot_and_driving_on():
    robot = Robot().spin().spin()
    assert robot.rear_error() < 0.1
    for _ in range(20):
        robot.step(ahead=0.05)
    assert robot.seen.ring[270] == pytest.approx(BEHIND + 1, abs=0.05)


def test_standing_for_an_hour_while_the_odometry_creeps():
    robot = Robot().spin()
    for _ in range(3600):
        robot.error += (0.0005, 0, math.radians(0.05))
        robot.step(seconds=1)
    assert robot.seen.view is View.MEMORY and robot.rear_error() < 0.1
    assert not robot.observer.warnings()


def test_drift_does_not_pile_up():
    robot = Robot()
    for _ in range(720):
        robot.error += (0.0003, 0.0003, math.radians(0.05))
        robot.step(turn=5)
    assert robot.rear_error() < 0.2


def test_a_person_who_walked_past_is_forgotten():
    robot = Robot().spin()
    for bearing in range(160, 0, -8):
        robot.step(turn=1, person=bearing)
    for _ in range(36):
        robot.step(turn=5)
    assert robot.seen.ring.min() > 0.9


def test_late_odometry_is_extrapolated():
    assert Robot(lateness=0.25).spin().spin().rear_error() < 0.1


def test_odometry_that_stops_and_returns():
    robot = Robot(motion="odometry").spin()
    for _ in range(10):
        robot.step(ahead=0.02, odometry=False)
    assert robot.seen.view is View.FRONT
    assert robot.spin().seen.view is View.MEMORY and robot.rear_error() < 0.1


@pytest.mark.parametrize("jump", [(5, 0, 0), (0, 0, 2), (math.nan, 0, 0)])
def test_a_jump_in_odometry_leaves_no_false_rear(jump):
    robot = Robot(motion="odometry").spin()
    robot.error += jump
    for _ in range(7):
        robot.step()
    assert robot.seen.view is View.FRONT


def test_frozen_odometry_leaves_no_false_rear():
    robot = Robot(motion="odometry").spin()
    for _ in range(18):
        robot.error -= (0, 0, math.radians(5))
        robot.step(turn=5)
    assert robot.seen.view is View.FRONT


@pytest.mark.parametrize("error", [(math.nan, 0, 0), (0, 0, -math.radians(5))])
def test_the_scans_keep_the_rear_when_the_odometry_fails(error):
    robot = Robot().spin()
    for _ in range(72):
        robot.error += error
        robot.step(turn=5)
    assert robot.seen.view is View.MEMORY and robot.rear_error() < 0.1


def test_time_that_turns_back_keeps_the_memory_and_the_mount():
    robot = Robot()
    robot.observer.add(link("base_link", "laser", x=0.01))
    robot.spin().step(seconds=-50)
    assert (robot.seen.view, robot.seen.sweep.elapsed) == (
        View.MEMORY,
        math.inf,
    )
    assert robot.rear_error() < 0.1
    assert robot.seen.sweep.mount.x == pytest.approx(0.01)


def test_the_memory_is_bounded():
    memory, visible = ScanMemory(), np.arange(360) < 181
    ring = np.where(visible, 2, 1000).astype(np.float32)
    for step in range(500):
        memory.complete(ring, visible, SE2(0.2 * step))
    assert 500 < len(memory.points) <= MAX_POINTS
