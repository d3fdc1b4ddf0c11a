"""The lidar's pose from its scans alone. It matches locally, and closes no loop."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.motion.icp import NOTHING, Alignment, Surfaces, align, likely_turns
from lidar_scene_elm.scan.resample import changed_ranges
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.sweep import Sweep

# Shares of a scan's points that earlier surfaces explain.
_GOOD, _LEAST = 0.72, 0.3  # no other start is tried; below the least, there is no match
_FALL = 0.15  # below the last match's share, which a wrong turn in a corridor can cause
_LEAD = 0.08  # by which another start must beat the guess, since rooms are nearly symmetric
_FEWEST_POINTS, _MOST_POINTS = 10, 130  # of a scan; more cost time and add no accuracy

# The known surfaces.
_RENEW_METRES, _RENEW_RADIANS = 0.35, 0.35  # each renewal adds a little drift
_MOST_KNOWN = 450  # points, which hold the last few metres
_SAME_POINT = 0.15  # metres within which a new point replaces an old one

# What an indoor robot, or a hand, can do.
_TOP_SPEED, _TOP_TURN_RATE = 2.0, 8.0  # m/s and rad/s
_SPEED_SECONDS = 0.15  # over which the speed is averaged
_COASTING_METRES = 3.0  # along a bare corridor; after that the robot may as well have stopped
_PATIENCE_SECONDS = 0.7  # without a match, as while someone stands before the lidar
_SLOW_SECONDS, _LEAST_WHEN_SLOW = 1.0, 0.62  # after so long, only a large overlap tells
_LONGEST_GUESS = 3.0  # seconds for which a speed is carried on

# A parked lidar needs no matching.
_SAME_RANGE, _CHANGED_SHARE = 0.04, 0.12  # metres of noise; of the degrees, as by one passer-by
_FEW_CHANGED, _PARKED_SECONDS = 0.02, 0.4  # more may be a corridor's end; then between matches
_CREEP = 0.04  # m/s and rad/s together


class Match(NamedTuple):
    pose: Rigid  # with the robot's heading, in a frame of its own
    explained: float
    blind: bool


class ScanMatcher:
    """`predicted` is where the lidar should be by its last speed, and `match` where it is."""

    def __init__(self) -> None:
        self.starts = 0  # how often it has begun anew
        self.forget()

    def forget(self) -> None:
        self.last = Match(Rigid(), 1.0, False)
        self._known, self._columns = NOTHING, NOTHING.columns()
        self._origin = Rigid()  # of the known surfaces, which keeps their numbers small
        self.velocity, self._coasted, self._ring = Rigid(), 0.0, Sweep(0).ring
        self.seconds = self._failing = 0.0  # since the last pose, and since the first failure
        self._unmatched = math.inf  # seconds; a parked lidar keeps its pose without a match

    def wait(self, seconds: float) -> None:
        self.seconds += seconds
        self._unmatched += seconds

    def predicted(self) -> Rigid:
        return self.last.pose.then(self.velocity.times(min(self.seconds, _LONGEST_GUESS)))

    def match(
        self, sweep: Sweep, step: Rigid | None = None, hint: Rigid | None = None
    ) -> Match | None:
        """`step` is the motion since the last match, where something else knows it well.

        A `hint` is the same from a source that may be wrong. It gives
        None if the scan fits nowhere. Then the matcher soon starts anew, from its last pose.
        """
        if self._is_parked(sweep, step):
            self.velocity, self.seconds = Rigid(), 0.0
            return self.last
        scan = Surfaces.of(sweep.ring)
        scan = scan.moved(Rigid(0j, sweep.facing)) if sweep.facing else scan
        found = self._best(scan, step, hint)
        if not found:
            self._failing = self._failing or self.seconds
            waited = self.seconds - self._failing
            if not len(self._known.points) or self.seconds + waited > _PATIENCE_SECONDS:
                self._start(scan, sweep)
            return None
        match = Match(self._origin.then(found.pose), found.explained, found.blind)
        self._follow(match)
        self._ring, (shift, turn) = sweep.ring, found.pose
        if abs(shift) > _RENEW_METRES or abs(turn) > _RENEW_RADIANS or found.explained < _GOOD:
            self._renew(scan, found.pose)
        return match

    def _is_parked(self, sweep: Sweep, step: Rigid | None) -> bool:
        velocity = step.times(1 / max(self.seconds, 1e-3)) if step else self.velocity
        if velocity.size > _CREEP:
            return False
        changed, compared = changed_ranges(self._ring, sweep.ring, _SAME_RANGE)
        share = _CHANGED_SHARE if self._unmatched < _PARKED_SECONDS else _FEW_CHANGED
        return changed < share * compared

    def _best(self, scan: Surfaces, step: Rigid | None, hint: Rigid | None) -> Alignment | None:
        if min(len(scan.points), len(self._known.points)) < _FEWEST_POINTS:
            return None
        scan = scan.at(np.s_[:: -(-len(scan.points) // _MOST_POINTS)])
        last, own = (self._origin.step_to(each) for each in (self.last.pose, self.predicted()))
        first = align(scan, self._known, self._columns, last.then(step) if step else own)
        if first.explained >= max(_GOOD, self.last.explained - _FALL):
            return first
        halfway = (last.shift + own.shift) / 2
        guesses = [Rigid(halfway, turn) for turn in likely_turns(scan, self._known)]
        if is_slow := self.seconds > _SLOW_SECONDS:
            guesses += [last, last.then(hint)] if hint else [last]
        guesses = [each for each in (*guesses, own) if self._is_within_reach(last, each)]
        best, needed = first, first.explained + _LEAD
        for other in (align(scan, self._known, self._columns, each) for each in guesses):
            if other.explained > needed and self._is_within_reach(last, other.pose):
                best, needed = other, other.explained
        return (
            best
            if best.explained >= (_LEAST_WHEN_SLOW if is_slow and not step else _LEAST)
            else None
        )

    def _is_within_reach(self, last: Rigid, pose: Rigid) -> bool:
        shift, turn = last.step_to(pose)
        seconds = self.seconds + 0.05
        return abs(shift) < _TOP_SPEED * seconds and abs(turn) < _TOP_TURN_RATE * seconds

    def _follow(self, match: Match) -> None:
        step = self.last.pose.step_to(match.pose)
        self._coasted = self._coasted + abs(step.shift) if match.blind else 0.0
        old, new = self.velocity, step.times(1 / max(self.seconds, 1e-3))
        kept = math.exp(-self.seconds / _SPEED_SECONDS)
        speed = new.shift + kept * (old.shift - new.shift)
        turn_rate = new.turn + kept * (old.turn - new.turn)
        self.velocity = Rigid(speed * (self._coasted < _COASTING_METRES), turn_rate)
        self.last, self.seconds, self._failing, self._unmatched = match, 0.0, 0.0, 0.0

    def _start(self, scan: Surfaces, sweep: Sweep) -> None:
        pose = self.last.pose
        self.forget()
        self.last, self._origin, self._ring = Match(pose, 1.0, False), pose, sweep.ring
        self._known, self._columns, self.starts = scan, scan.columns(), self.starts + 1

    def _renew(self, scan: Surfaces, pose: Rigid) -> None:
        """Make this scan the origin, and keep of the older points those that it does not show."""
        old = self._known.moved(pose.inverse())
        old = old.at(np.abs(old.points - scan.points[old.nearest(scan.columns())]) > _SAME_POINT)
        self._known = Surfaces(
            *(np.concatenate(p)[:_MOST_KNOWN] for p in zip(scan, old, strict=True))
        )
        self._origin, self._columns = self._origin.then(pose), self._known.columns()
