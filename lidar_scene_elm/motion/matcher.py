"""The lidar's pose by scan matching, with odometry as the first guess. It closes no loop."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.motion.icp import NOTHING, Alignment, Surfaces, align, likely_turns
from lidar_scene_elm.scan.resample import changed_ranges
from lidar_scene_elm.scan.se2 import AT_REST, SE2
from lidar_scene_elm.scan.sweep import HOLD_SECONDS, Sweep

# Inlier ratios of a match.
_GOOD = 0.72  # no other initial guess is tried
_CONVINCING = 0.6  # it overrules the odometry
_LEAST = 0.3  # below this it has failed
_MARGIN = 0.08  # by which another start must beat the guess, since rooms are nearly symmetric
_FEWEST_POINTS, _MOST_POINTS = 10, 130  # of a scan; more cost time and add no accuracy
_TOP_TURN_RATE = 8.0  # rad/s, as of a lidar in a hand

# Sizes of steps are metres and radians together.
_MATCHING_STEP, _STEP_WITHOUT_ODOMETRY = 0.34, 0.04  # between matches
_MATCHING_TURN = 0.08  # radians; a small error in heading smears far walls
_ODOMETRY_STEP = 0.22  # which is well above the noise
_SHORTEST_WAIT, _LONGEST_WAIT = 0.07, 0.35  # seconds; frozen odometry is noticed before a door
_SAME_RANGE, _FEW_CHANGED, _MANY_CHANGED = 0.04, 0.02, 0.12  # metres of noise; shares of the ranges
_SLIP, _NOISE = 0.3, 0.03  # odometry agrees with a match within this share of a step, plus this
_TRUST_RATE = 0.3  # of each increment in the trust, so that two in a row turn it
_CREEP_SECONDS = 10.0  # a slower increment is a parked robot's drift, which does no harm

_SUBMAP_STEP, _SUBMAP_POINTS = 0.35, 450  # between updates, which each add drift; a few metres
_SAME_POINT = 0.15  # metres within which a new point replaces an old one


class Increment(NamedTuple):
    """A short stretch of the lidar's way, by the scans and by the odometry."""

    start: float  # stamps
    end: float
    scans: SE2
    odometry: SE2
    degenerate: bool  # the scans could not tell how far

    @property
    def agrees(self) -> bool:
        return _agree(self.scans, self.odometry)


class Match(NamedTuple):
    pose: SE2  # with the robot's heading
    is_new_start: bool = False  # so it is a guess that it continues the earlier poses
    increment: Increment | None = None  # if one ends here


class ScanMatcher:
    """Odometry is trusted for as long as matches bear it out. No fault of it needs a rule."""

    def __init__(self, pose: SE2) -> None:
        self.pose, self.velocity = pose, SE2()  # at the last match; for each scan
        self.is_degenerate = False  # in one direction, at the last match
        self._trust, self._agreed = 1.0, True
        self._odometry: SE2 | None = None  # at the last match
        self._increment: Increment | None = None  # as far as it has come
        self._ring, self._scans, self._seconds = Sweep(0).ring, 0, 0.0  # of it, and since it
        self._submap, self._columns = NOTHING, NOTHING.columns()
        self._origin = pose  # of the submap, which keeps its numbers small
        self._failed_at = 0.0  # seconds after the last match
        self._is_lost = True

    @property
    def trusts_odometry(self) -> bool:
        return self._trust > 0.5

    def tick(self, seconds: float) -> None:
        """Call this for every scan, usable or not."""
        self._scans, self._seconds = self._scans + 1, self._seconds + seconds

    def register(self, sweep: Sweep, odometry: SE2 | None) -> Match | None:
        """None if the scan fits nowhere, and no trusted odometry carries the pose."""
        measured = self._odometry.between(odometry) if self._odometry and odometry else None
        trusted = measured if self.trusts_odometry else None
        extrapolated = self.velocity.times(self._scans)
        guess = trusted or extrapolated
        if not self._is_due(sweep.ring, guess, has_odometry=bool(trusted) and self._agreed):
            return Match(self.pose.compose(guess))

        scan = Surfaces.of(sweep.ring)
        scan = scan.moved(SE2(0j, sweep.facing)) if sweep.facing else scan
        if found := self._aligned(
            scan, guess, extrapolated if trusted else measured, bool(trusted)
        ):
            step = self.pose.between(self._origin.compose(found.pose))
            agrees = bool(measured and _agree(step, measured))
            needs_a_strong_match = not agrees and bool(trusted or abs(step.xy) > _SUBMAP_STEP)
            if found.inlier_ratio > (_CONVINCING if needs_a_strong_match else _LEAST):
                self._agreed, self.is_degenerate = agrees, found.degenerate
                increment = self._compared(sweep.stamp, step, measured)
                was_lost = self._is_lost
                pose = self._advance(step, scan, sweep, odometry, found.inlier_ratio > _GOOD)
                return Match(pose, was_lost, increment)

        self._increment, self._failed_at = None, self._failed_at or self._seconds
        if trusted and (trusted.size > _ODOMETRY_STEP or len(scan.points) < _FEWEST_POINTS):
            return Match(self._advance(trusted, scan, sweep, odometry))
        if not self._is_lost and self._seconds - self._failed_at + sweep.elapsed < HOLD_SECONDS:
            # Someone may stand before the lidar.
            return trusted and Match(self.pose.compose(trusted))
        self._submap = NOTHING
        pose = self._advance(trusted or SE2(), scan, sweep, odometry)
        self._is_lost = not (odometry and self.trusts_odometry)
        return None if self._is_lost else Match(pose, is_new_start=True)

    def _is_due(self, ring: np.ndarray, guess: SE2, has_odometry: bool) -> bool:
        step = _MATCHING_STEP if has_odometry else _STEP_WITHOUT_ODOMETRY
        if self._is_lost or self._failed_at or guess.size > step or abs(guess.yaw) > _MATCHING_TURN:
            return True
        is_steady = guess.size > _STEP_WITHOUT_ODOMETRY and _agree(
            self.velocity.times(self._scans), guess
        )
        is_overdue = self._seconds > (3 if has_odometry and is_steady else 1) * _LONGEST_WAIT
        if not is_overdue and (has_odometry or self._seconds < _SHORTEST_WAIT):
            return False
        changed, compared = changed_ranges(self._ring, ring, _SAME_RANGE)
        if is_overdue:
            return guess.size > AT_REST or changed >= _FEW_CHANGED * compared
        return changed >= _MANY_CHANGED * compared

    def _aligned(
        self, scan: Surfaces, guess: SE2, other: SE2 | None, is_trusted: bool
    ) -> Alignment | None:
        """From the guess and, if that fits badly, from every other likely step."""
        if min(len(scan.points), len(self._submap.points)) < _FEWEST_POINTS:
            return None
        scan = scan.at(np.s_[:: -(-len(scan.points) // _MOST_POINTS)])
        last = self._origin.between(self.pose)
        first = align(scan, self._submap, self._columns, last.compose(guess))
        if first.inlier_ratio >= _GOOD:
            return first
        starts = [last.compose(other)] if other else []
        starts += [SE2(last.xy, turn) for turn in likely_turns(scan, self._submap)]
        reach = _TOP_TURN_RATE * self._seconds + _ODOMETRY_STEP
        starts = [last, *(each for each in starts if abs(last.between(each).yaw) < reach)]
        others = (align(scan, self._submap, self._columns, start) for start in starts)
        best = max(others, key=lambda each: each.inlier_ratio)
        margin = 3 * _MARGIN if is_trusted else _MARGIN
        return best if best.inlier_ratio > first.inlier_ratio + margin else first

    def _compared(self, stamp: float, step: SE2, measured: SE2 | None) -> Increment | None:
        """Steps add up until they are well above the noise, and then they move the trust."""
        was, self._increment = self._increment, None
        if not measured:
            return None
        if not was or stamp - was.start > _CREEP_SECONDS:
            was = Increment(stamp - self._seconds, stamp, SE2(), SE2(), False)
        steps = was.scans.compose(step), was.odometry.compose(measured)
        now = Increment(was.start, stamp, *steps, was.degenerate or self.is_degenerate)
        if max(now.scans.size, now.odometry.size) < _ODOMETRY_STEP:
            self._increment = now
            return None
        if not now.degenerate:
            self._trust += _TRUST_RATE * (now.agrees - self._trust)
        return now

    def _advance(
        self, step: SE2, scan: Surfaces, sweep: Sweep, odometry: SE2 | None, fits: bool = False
    ) -> SE2:
        self.pose, self.velocity = self.pose.compose(step), step.times(1 / self._scans)
        self._odometry, self._ring, self._scans, self._seconds = odometry, sweep.ring, 0, 0.0
        moved, enough = (
            self._origin.between(self.pose),
            _SUBMAP_STEP if fits else _STEP_WITHOUT_ODOMETRY,
        )
        if self._failed_at or max(abs(moved.xy), abs(moved.yaw)) > enough:
            self._update_the_submap(scan, moved)
        self._failed_at, self._is_lost = 0.0, False
        return self.pose

    def _update_the_submap(self, scan: Surfaces, moved: SE2) -> None:
        """Make this scan the origin, and keep of the older points those that it does not show."""
        old = self._submap.moved(moved.inverse())
        if len(scan.points):
            nearest = scan.points[old.nearest(scan.columns())]
            old = old.at(np.abs(old.points - nearest) > _SAME_POINT)
        parts = (np.concatenate(pair)[:_SUBMAP_POINTS] for pair in zip(scan, old, strict=True))
        self._submap, self._origin = Surfaces(*parts), self.pose
        self._columns = self._submap.columns()


def _agree(matched: SE2, measured: SE2) -> bool:
    return measured.between(matched).size < _SLIP * measured.size + _NOISE
