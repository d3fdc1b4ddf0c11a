"""Registration: each sweep gets a pose, and a ring that is deskewed and has no ground returns."""

from __future__ import annotations

import math

from lidar_scene_elm.motion.deskew import Deskewer
from lidar_scene_elm.motion.matcher import Increment, Match, ScanMatcher
from lidar_scene_elm.motion.odometry import OdometryBuffer
from lidar_scene_elm.motion.odometry_check import OdometryCheck
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.se2 import LONGEST_STEP, SE2, wrapped
from lidar_scene_elm.scan.sweep import Pose, Sweep
from lidar_scene_elm.scan.tilt import Tilt

AUTO, ODOMETRY, SCANS, NONE = MOTIONS = ("auto", "odometry", "scans", "none")

_JUMP_SPEED = 8.0  # metres and radians a second together, which no indoor robot reaches
_HEAD_START = 0.5  # metres; odometry that begins within them still gives the poses their frame
_LOST_SECONDS = 5.0  # for which a loss is reported

_OTHER_CLOCK = "scans and odometry are stamped by different clocks, so they are paired by arrival"
_LOST = "scan matching lost its way, and has started afresh"


class PoseEstimator:
    """All poses are in one continuous frame, which starts as the odometry's."""

    def __init__(self, motion: str = AUTO) -> None:
        self.odometry, self.motion = OdometryBuffer(), motion
        self._matcher, self._check = ScanMatcher(SE2()), OdometryCheck()
        self._deskewer, self._tilt = Deskewer(), Tilt()
        self._mount: Mount | None = None
        self._last: Pose | None = None
        self._has_the_odometrys_frame, self._since_a_loss = False, math.inf
        self.increment: Increment | None = None  # if one ended at the last scan
        self._seconds = 0.0  # since the last pose

    def register(self, raw: Sweep) -> Sweep:
        self.increment = None
        self._matcher.tick(raw.elapsed)
        self._seconds += raw.elapsed
        self._since_a_loss += raw.elapsed
        if raw.problem or self.motion == NONE:
            return raw
        robot = None if self.motion == SCANS else raw.odometry
        odometry = robot.pose.compose(raw.mount.offset) if robot else None
        self._start_if_due(raw, odometry)
        sweep = levelled = raw._replace(ring=self._tilt.levelled(raw.ring))
        if self._deskewer.matters:
            sweep = self._deskewer.deskewed(sweep, self._motion_during(sweep, robot))
        if self.motion == ODOMETRY:
            match = odometry and Match(odometry)
        elif (match := self._matcher.register(sweep, odometry)) and odometry:
            self._check.watch(sweep, odometry.yaw, self.odometry.period(), match.increment)
        if not match:
            return sweep
        self._last = pose = self._pose_of(match, sweep, robot)
        self._seconds, self.increment = 0.0, match.increment
        previous = self._deskewer.update(levelled._replace(pose=pose))
        if self.motion != ODOMETRY and self._tilt.learn(raw.ring, pose.of_the_ring):
            self._check = OdometryCheck()  # the floor has misled the matches so far
        return sweep._replace(pose=pose, previous=previous)

    def warnings(self) -> list[str]:
        clock = _OTHER_CLOCK if self.odometry.other_clock else ""
        lost = _LOST if self._since_a_loss < _LOST_SECONDS else ""
        return [text for text in (clock, self._tilt.doubt, *self._check.faults(), lost) if text]

    def _start_if_due(self, sweep: Sweep, odometry: SE2 | None) -> None:
        """The mount and the odometry often come just after the first scan."""
        is_early = abs(self._matcher.pose.xy) < _HEAD_START and not self._has_the_odometrys_frame
        if sweep.true_mount != self._mount or (odometry and is_early):
            start = odometry if odometry and is_early else self._matcher.pose
            self._matcher, self._check = ScanMatcher(start), OdometryCheck()
            self._matcher.tick(sweep.elapsed)
            self._deskewer, self._tilt = Deskewer(), Tilt()
            self._mount, self._last = sweep.true_mount, None
            self._has_the_odometrys_frame |= bool(odometry)

    def _motion_during(self, sweep: Sweep, robot: Odometry | None) -> SE2:
        """The lidar's, in the frame of its ring. Past the newest odometry it is a guess."""
        share = sweep.seconds / max(sweep.elapsed, sweep.seconds, 1e-3)
        during = self._matcher.velocity.times(share)
        if robot and self._matcher.trusts_odometry:
            end, offset = self.odometry.at(robot.stamp + sweep.seconds) or robot, sweep.mount.offset
            during = robot.pose.compose(offset).between(end.pose.compose(offset))
        return SE2(SE2(0j, -sweep.facing)(during.xy), during.yaw)

    def _pose_of(self, match: Match, sweep: Sweep, odometry: Odometry | None) -> Pose:
        place, yaw = base = match.pose.compose(sweep.mount.offset.inverse())
        reset = match.is_new_start or not self._last
        if self._last:
            step = self._last.robot.pose.between(base)
            reset |= abs(step.xy) > LONGEST_STEP
            if self.motion == ODOMETRY and odometry and self._last.odometry:  # nothing checks it
                is_too_fast = step.size > _JUMP_SPEED * self._seconds + _HEAD_START
                is_another = odometry.frame != self._last.odometry.frame
                reset |= is_too_fast or is_another or self._seconds == math.inf
            self._since_a_loss = 0.0 if match.is_new_start else self._since_a_loss
        return Pose(
            match.pose.xy,
            match.pose.yaw + sweep.facing,
            Odometry(sweep.stamp, place.real, place.imag, wrapped(yaw), ""),
            odometry if self._matcher.trusts_odometry else None,
            reset,
            self._matcher.is_degenerate,
        )
