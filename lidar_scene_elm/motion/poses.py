"""Where each sweep's pose comes from: the odometry while the scans bear it out, else the scans."""

from __future__ import annotations

import math
from collections import deque

from lidar_scene_elm.motion.matcher import Match, ScanMatcher
from lidar_scene_elm.motion.motion import jumped
from lidar_scene_elm.motion.odometry import OdometryBuffer
from lidar_scene_elm.motion.odometry_check import LEG_SIZE, OdometryCheck, too_slow
from lidar_scene_elm.motion.skew import Skew
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.rigid import Rigid, wrapped
from lidar_scene_elm.scan.sweep import Changeover, Pose, Sweep
from lidar_scene_elm.scan.tilt import Tilt

AUTO, ODOMETRY, SCANS, NONE = MOTIONS = ("auto", "odometry", "scans", "none")

_SHORTEST_PERIOD = 0.07  # seconds between matches; a faster lidar's poses are carried on
_CHECK_SECONDS = 0.45  # between checks at most, so that frozen odometry is noticed before a door
_SLOW_PERIOD = 0.3  # seconds between poses, in which a robot can start and end a turn
_SLOWER_THAN_SCANS = 1.6
_PERIODS_KEPT = 4
_LONG_STEP = 0.4  # metres between scans
_GOOD_MATCH, _MOST_SLIP = 0.45, 0.3  # the share explained; of a step, and more is no drift
_LOST_SECONDS = 5.0  # for which a loss is reported

_OTHER_CLOCK = "scans and odometry are stamped by different clocks, so they are paired by arrival"
_LOST = "scan matching lost its way, and has started afresh"


class PoseSource:
    """For each sweep: `located`, and after the label `check`.

    Poses by the scans continue those by the odometry. Going back, the frame changes, and the
    pose's `changeover` says how.
    """

    def __init__(self, motion: str = AUTO) -> None:
        self.odometry, self.wanted = OdometryBuffer(), motion
        self.source = NONE  # of the last pose
        self.losses = 0
        self._matcher, self._check = ScanMatcher(), OdometryCheck()
        self._anchor = Rigid()  # from the matcher's frame to that of the poses
        self._last = Rigid()  # the last pose that was given out
        self._matched_odometry: Rigid | None = None  # at the last match
        self._starts, self._since_loss = 0, math.inf  # the matcher's, at the last pose
        self._periods: deque[float] = deque(maxlen=_PERIODS_KEPT)  # between the last scans
        self._slow = ""
        self._mount: Mount | None = None
        self._slip: Rigid | None = None
        self._skew, self._tilt, self._as_it_came = Skew(), Tilt(), Sweep(0)

    def located(self, sweep: Sweep) -> Sweep:
        """With its pose, and a ring that is rid of skew and of the floor."""
        self._pass_time(sweep)
        if sweep.problem or self.wanted == NONE:
            return sweep
        self._as_it_came = sweep
        if self._tilt.doubt:
            sweep = sweep._replace(ring=self._tilt.levelled(sweep.ring))
        if not sweep.seconds:
            return self._placed(sweep)
        skew = self._skew
        placed = self._placed(
            skew.undone(sweep, self._motion_during(sweep)) if skew.matters else sweep
        )
        return placed._replace(previous=skew.follow(sweep._replace(pose=placed.pose)))

    def _placed(self, sweep: Sweep) -> Sweep:
        robot = None if self.wanted == SCANS else sweep.odometry
        if robot and self.wanted == AUTO:
            self._check.hear(sweep.stamp, _of_the_lidar(robot, sweep))
            self._check_the_rate()
        if robot and self._check.agrees and not self._slow:
            before, pose = self._last, self._by_odometry(robot, sweep)
            if abs(self._last.shift - before.shift) > _LONG_STEP:  # its drift would show at once
                self._check_the_odometry(sweep._replace(pose=pose))
            slip, self._slip = self._slip, None
            return sweep._replace(pose=pose._replace(slip=slip))
        if self.wanted == ODOMETRY:
            return sweep
        return sweep._replace(pose=self._by_scans(sweep))

    def check(self, sweep: Sweep) -> None:
        if not sweep.pose:
            return
        self._skew.learn()
        if self.wanted != ODOMETRY and self._tilt.learn(
            self._as_it_came.ring, sweep.pose.of_the_ring
        ):
            self._check = OdometryCheck()  # the floor has misled the matches so far
        self._check_the_odometry(sweep.previous or sweep)

    @property
    def is_blind(self) -> bool:
        """Whether the last pose is a guess in one direction, as between bare walls."""
        return self.source == SCANS and self._matcher.last.blind

    def _motion_during(self, sweep: Sweep) -> Rigid:
        """The lidar's, in the frame of its ring. Past the newest pose it is a guess."""
        during = self._matcher.velocity.times(sweep.seconds)
        if self.source == ODOMETRY and (robot := sweep.odometry):
            end = self.odometry.at(robot.stamp + sweep.seconds) or robot
            during = _of_the_lidar(robot, sweep).step_to(_of_the_lidar(end, sweep))
        return Rigid(Rigid(0j, -sweep.facing)(during.shift), during.turn)

    def _check_the_odometry(self, sweep: Sweep) -> None:
        """Match a sweep that the odometry has placed, if that is due."""
        if not (self.wanted == AUTO and self.source == ODOMETRY and sweep.pose):
            return
        odometry, seconds = _of_the_lidar(sweep.pose.robot, sweep), self._matcher.seconds
        step = self._matched_odometry.step_to(odometry) if self._matched_odometry else None
        if step and jumped(abs(step.shift), step.turn, seconds):
            self._matcher.forget()
        elif step and seconds < self._seconds_to_check(step.size):
            return
        before, was = self._matcher.last.pose, self._matched_odometry
        match = self._matcher.match(sweep, step)
        if match and was and step and match.explained > _GOOD_MATCH:
            by_scans = before.step_to(match.pose)
            if step.step_to(by_scans).size < _MOST_SLIP * step.size + 0.03:
                self._slip = odometry.onto(was.then(by_scans))
        if self._compare(sweep, match, odometry) and (self._check.last_agreed or not match):
            self._anchor = self._matcher.last.pose.onto(odometry)
        self._starts = self._matcher.starts

    def has_odometry(self, sweep: Sweep) -> bool:
        """Slow odometry may have no pose for this sweep, and has not stopped for that."""
        return bool(sweep.odometry or (self._slow and self.odometry.was_heard_near(sweep.stamp)))

    def is_frozen(self) -> bool:
        return self._check.is_frozen

    def faults(self) -> list[str]:
        """What is wrong with the odometry."""
        return [self._slow] if self._slow else list(self._check.faults.values())

    def doubts(self) -> list[str]:
        lost = [_LOST] * (self._since_loss < _LOST_SECONDS)
        tilt = [self._tilt.doubt] * bool(self._tilt.doubt)
        return [_OTHER_CLOCK] * self.odometry.other_clock + tilt + self.faults() + lost

    def _pass_time(self, sweep: Sweep) -> None:
        self._matcher.wait(sweep.elapsed)
        self._since_loss += sweep.elapsed
        self._periods.append(sweep.elapsed)
        remounted = not sweep.problem and sweep.true_mount != self._mount
        if remounted:
            self._mount, self._check = sweep.true_mount, OdometryCheck()
            self._skew, self._tilt = Skew(), Tilt()
        if remounted or sweep.elapsed == math.inf:  # everything else starts anew too
            self.source, self._slip, self._matched_odometry = NONE, None, None
            self._matcher.forget()

    def _check_the_rate(self) -> None:
        period = self.odometry.period()
        if period < max(_SLOW_PERIOD, _SLOWER_THAN_SCANS * max(self._periods)):
            self._slow = "" if period < _SLOW_PERIOD else self._slow
        else:
            self._slow = self._slow or too_slow(period)

    def _seconds_to_check(self, moved: float) -> float:
        is_due = moved > LEG_SIZE or (moved and self._check.is_watchful)
        return _SHORTEST_PERIOD if is_due else _CHECK_SECONDS

    def _compare(self, sweep: Sweep, match: Match | None, odometry: Rigid | None) -> bool:
        """True if a leg starts here."""
        if not (match and odometry):
            self._check.interrupt()
        if self._matcher.seconds:  # it failed, and waits for a better scan
            return False
        self._matched_odometry = odometry
        return bool(odometry and self._check.compare(sweep.stamp, self._matcher.last, odometry))

    def _by_odometry(self, robot: Odometry, sweep: Sweep) -> Pose:
        lidar, changeover = _of_the_lidar(robot, sweep), None
        if self.source == SCANS:
            match = self._matcher.match(sweep)
            now = self._anchor.then(match.pose if match else self._matcher.predicted())
            changeover = Changeover(now.onto(lidar))
            self._anchor = changeover.frames.then(self._anchor)
            self._compare(sweep, match, lidar)
        self.source, self._last = ODOMETRY, lidar
        return Pose(lidar.shift, lidar.turn + sweep.facing, robot, changeover)

    def _by_scans(self, sweep: Sweep) -> Pose | None:
        matcher, robot = self._matcher, None if self.wanted == SCANS else sweep.odometry
        is_running = self.source != NONE and self._starts == matcher.starts > 0
        if is_running and matcher.seconds < _SHORTEST_PERIOD:
            pose = matcher.predicted()
        else:
            odometry, was = robot and _of_the_lidar(robot, sweep), self._matched_odometry
            match = matcher.match(
                sweep, self._likely_step(), was and odometry and was.step_to(odometry)
            )
            self._compare(sweep, match, odometry)
            if not match:
                return None
            pose = match.pose
        changeover = None
        if self.source != NONE and self._starts != matcher.starts:
            self._anchor = pose.onto(self._last)
            changeover, self._since_loss = Changeover(spoiled=True, lost=True), 0.0
            self.losses += 1
        elif self.source == ODOMETRY:
            changeover = Changeover(spoiled=not self._check.agrees)
        self.source, self._starts, self._slip = SCANS, matcher.starts, None
        self._last = lidar = self._anchor.then(pose)
        return Pose(lidar.shift, lidar.turn + sweep.facing, _of_the_robot(lidar, sweep), changeover)

    def _likely_step(self) -> Rigid | None:
        """When good odometry has just stopped, it still tells most of the way since the match."""
        if self.source == ODOMETRY and self._check.agrees and self._matched_odometry:
            return self._matched_odometry.step_to(self._last)
        return None


def _of_the_lidar(robot: Odometry, sweep: Sweep) -> Rigid:
    return robot.pose.then(sweep.mount.offset)


def _of_the_robot(lidar: Rigid, sweep: Sweep) -> Odometry:
    """In no frame that TF knows."""
    place, yaw = lidar.then(sweep.mount.offset.inverse())
    return Odometry(sweep.stamp, place.real, place.imag, wrapped(yaw), "")
