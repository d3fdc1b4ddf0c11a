"""Where each sweep's pose comes from."""

from __future__ import annotations

import cmath

from lidar_scene_elm.scan.sweep import Pose, Sweep
from lidar_scene_elm.world.odometry import OdometryBuffer

_OTHER_CLOCK = "scans and odometry are stamped by different clocks, so they are paired by arrival"


class PoseSource:
    def __init__(self) -> None:
        self.odometry = OdometryBuffer()

    def located(self, sweep: Sweep) -> Sweep:
        if not (robot := sweep.odometry):
            return sweep
        offset = complex(sweep.mount.x, sweep.mount.y) * cmath.rect(1, robot.yaw)
        pose = Pose(complex(robot.x, robot.y) + offset, robot.yaw + sweep.facing, robot)
        return sweep._replace(pose=pose)

    def doubts(self) -> list[str]:
        return [_OTHER_CLOCK] * self.odometry.other_clock
