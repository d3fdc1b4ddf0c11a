"""Whether the odometry agrees with the scans, and what is wrong with it in a user's words."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.motion.matcher import Match
from lidar_scene_elm.scan.rigid import Rigid

# A leg tells of distances, or of turns, if it has this much of them.
_TELLING_METRES, _TELLING_RADIANS = 0.12, 0.12
_LEGS_NEEDED = 5  # that tell of the same fault, so that one slip names none
_AGREEING_SHARE = 0.7  # of the telling legs, whose ratio is near the median
_RATIO_SPREAD = 0.25  # of the median, for "near"
_HARMLESS_RATIO, _HARMLESS_TURN = 1.15, math.radians(20)  # as worn tyres and a hasty mount give
_FROZEN_SHARE = 0.1  # of the scans' motion
_HARMLESS_DELAY = 0.16  # seconds; a sweep itself lasts 0.1 to 0.2 s
_HARMLESS_LEAD = 0.51  # seconds; many drivers stamp a scan only once all of it has arrived
_DELAYS = np.arange(-30, 31) * 0.05  # seconds that are tried
_EXPLAINED_BY_DELAY = 0.45  # what may be left of the error

DELAY = "delay"
FROZEN = (
    "odometry stands still while the scans move: check that the wheels' encoders count, "
    "unless the robot is being carried"
)
UNEXPLAINED = (
    "odometry disagrees with the scans in no regular way: the wheels may slip, or the lidar may be "
    "tilted or not where TF says"
)
_SWAPPED = (
    "odometry turns left where the scans turn right: the left and right wheels are swapped, or "
    "the scan is mirrored, which mount_upside_down corrects"
)
_BACKWARDS = (
    "odometry goes backwards where the scans go forwards: the wheels count the wrong way, or the "
    "scan is turned by 180°, which mount_yaw_deg corrects"
)

LEG_SIZE = 0.25
"""Metres and radians together: well above the noise of a match, and soon driven."""

_LONGEST_STEP, _LEAST_EXPLAINED = 0.6, 0.6  # metres and share; other matches can be wrong
_LONGEST_LEG_SECONDS = 10.0  # a parked robot's odometry may creep, which does no harm
_AT_REST = 0.01  # metres and radians of odometry
_LEGS_KEPT = 30  # some metres of driving, with a turn or two
_HEADINGS_KEPT = 1500  # one for each scan of those legs

# Two accounts of a leg differ if they are further apart than good odometry and a match ever are.
_NOISE = 0.05  # metres, and radians
_SHARE = 0.25  # of the leg's size: slip, and a lidar that is not quite where TF says
_SKEW_SECONDS = 0.12  # by which honest stamps can be off, at the leg's speed

_LEGS_PER_DIAGNOSIS = 4  # while all agree; it costs as much as a match
_FIRST_LEGS = 8  # are watched scan by scan, since most faults are there from the start
_RECENT_LEGS, _WRONG_OF_RECENT = 4, 3  # then the scans take over, before the cause is known
_WRONG_OF_KEPT = 12  # then it is a fault, though no cause fits
_LEGS_TO_RECOVER, _LEGS_AFTER_A_SLIP = 20, 6  # that agree in a row, with and without a known fault


class Leg(NamedTuple):
    """A short stretch of the lidar's way, as each source tells it."""

    start: float  # stamps
    end: float
    scans: Rigid
    odometry: Rigid
    blind: bool  # the scans could not tell how far

    @property
    def tells_distance(self) -> bool:
        return abs(self.scans.shift) > _TELLING_METRES and not self.blind

    @property
    def tells_turn(self) -> bool:
        return abs(self.scans.turn) > _TELLING_RADIANS


def too_slow(period: float) -> str:
    return f"odometry comes at only {1 / period:.1f} Hz, too slow for the scans: raise its rate"


def faults_of(legs: Sequence[Leg], headings: Sequence[tuple[float, float]]) -> dict[str, str]:
    """By kind, those that the legs prove. `headings` are the odometry's, with their stamps."""
    if all(map(is_frozen, legs[-_LEGS_NEEDED:])):
        return {"frozen": FROZEN} if len(legs) >= _LEGS_NEEDED else {}
    moving = [leg for leg in legs if not is_frozen(leg)]
    driven = [leg for leg in moving if leg.tells_distance]
    turning = [leg for leg in moving if leg.tells_turn]
    shift = _steady([_chord(leg.odometry) / _chord(leg.scans) for leg in driven])
    turn = _steady([leg.odometry.turn / leg.scans.turn for leg in turning]).real
    if turn > 0 and (delay := _delay(legs, headings)):
        when = "behind" if delay > 0 else "ahead of"
        text = f"odometry is {abs(delay):.1f} s {when} the scans: check the stamps of both drivers"
        return {DELAY: text}
    faults = {}
    if abs(angle := cmath.phase(shift)) > math.pi - _HARMLESS_TURN:
        faults["direction"] = _BACKWARDS
    elif abs(angle) > _HARMLESS_TURN and turn > 0:  # a mirror turns every swerve too
        faults["direction"] = (
            f"odometry drives at {math.degrees(angle):.0f}° to the way that the scans show: the "
            f"scan is turned, so add {math.degrees(angle):.0f} to mount_yaw_deg, or the odometry "
            "is of a turned sensor that its child_frame_id does not name"
        )
    if _is_off(abs(shift)):
        faults["distance"] = (
            f"odometry counts {abs(shift):.1f} times the distance that the scans show: "
            "the wheel radius is wrong, or the lidar's ranges are biased, or it is tilted"
        )
    if turn < 0:
        faults["hand"] = _SWAPPED
    # A wrong radius scales the turns as it does the distances, so those must be known first.
    by_the_radius = "distance" in faults and not _is_off(abs(turn / shift))
    if _is_off(abs(turn)) and not by_the_radius and len(driven) > _LEGS_NEEDED:
        faults["turn"] = (
            f"odometry counts {abs(turn):.1f} times the turns that the scans show: "
            "check the wheel base, which is the distance between the wheels"
        )
    return faults


def is_frozen(leg: Leg) -> bool:
    return leg.odometry.size < _FROZEN_SHARE * leg.scans.size


def _chord(step: Rigid) -> complex:
    """As seen from the middle of the arc, where a wrong turn does not bend it."""
    return step.shift * cmath.rect(1, -step.turn / 2)


def _steady(ratios: Sequence[complex]) -> complex:
    """What most of them are near to, or else 1."""
    if len(ratios) < _LEGS_NEEDED:
        return 1
    values = np.array(ratios, complex)
    median = complex(np.median(values.real), np.median(values.imag))
    near = np.abs(values - median) < _RATIO_SPREAD * abs(median)
    steady = near.mean() >= _AGREEING_SHARE and near.sum() >= _LEGS_NEEDED
    return complex(values[near].mean()) if steady else 1


def _is_off(ratio: float) -> bool:
    return not 1 / _HARMLESS_RATIO < ratio < _HARMLESS_RATIO


def _delay(legs: Sequence[Leg], headings: Sequence[tuple[float, float]]) -> float:
    """The seconds by which the odometry's turns follow the scans', if that explains them."""
    stamps, angles = np.array(headings).T
    done = [leg for leg in legs if stamps[0] < leg.start and leg.end + _DELAYS[-1] < stamps[-1]]
    times = np.array([(leg.start, leg.end) for leg in done]).reshape(-1, 2)
    turns = np.array([leg.scans.turn for leg in done])
    shifted = np.interp(times + _DELAYS[:, None, None], stamps, np.unwrap(angles))
    errors = np.abs(shifted[..., 1] - shifted[..., 0] - turns)  # [delays, legs]
    at_once, best = errors[len(_DELAYS) // 2], errors.sum(axis=1).argmin()
    mended = np.count_nonzero(at_once - errors[best] > _TELLING_RADIANS / 2)
    unexplained = min(at_once.sum(), np.abs(turns).sum() / 2)
    explains = errors[best].sum() < _EXPLAINED_BY_DELAY * unexplained and mended >= _LEGS_NEEDED
    is_usual = -_HARMLESS_LEAD < _DELAYS[best] < _HARMLESS_DELAY
    return float(_DELAYS[best]) if explains and not is_usual else 0.0


class OdometryCheck:
    def __init__(self) -> None:
        self.agrees = True
        self.faults: dict[str, str] = {}  # by kind; each keeps the words that it first had
        self._legs: deque[Leg] = deque(maxlen=_LEGS_KEPT)
        self._wrong: deque[bool] = deque(maxlen=_LEGS_KEPT)
        self._headings: deque[tuple[float, float]] = deque(maxlen=_HEADINGS_KEPT)
        self._start: tuple[float, Rigid, Rigid] | None = None  # stamp, by scans, by odometry
        self._last, self._blind = Rigid(), False
        self._rest: tuple[Rigid, Rigid] | None = None  # both poses, since the odometry stands
        self.last_agreed, self.is_frozen = True, False
        self._undiagnosed = 0

    @property
    def is_watchful(self) -> bool:
        return len(self._legs) < _FIRST_LEGS or any(self._recent())

    def interrupt(self) -> None:
        """The next match starts a leg."""
        self._start = self._rest = None

    def hear(self, stamp: float, odometry: Rigid) -> None:
        """Call this for every scan."""
        if self._headings and stamp <= self._headings[-1][0]:
            self._headings.clear()
        self._headings.append((stamp, odometry.turn))

    def compare(self, stamp: float, match: Match, odometry: Rigid) -> bool:
        """True if a leg starts here."""
        step, self._last = abs(match.pose.shift - self._last.shift), match.pose
        is_sure = step < _LONGEST_STEP and match.explained > _LEAST_EXPLAINED
        self._check_the_rest(match.pose if is_sure else None, odometry)
        if self._start and is_sure:
            start, by_scans, by_odometry = self._start
            self._blind |= match.blind
            steps = by_scans.step_to(match.pose), by_odometry.step_to(odometry)
            if steps[0].size >= LEG_SIZE or steps[1].size >= 2 * LEG_SIZE:
                self._add(Leg(start, stamp, *steps, self._blind))
            elif stamp - start < _LONGEST_LEG_SECONDS:
                return False
        self._start, self._blind = (stamp, match.pose, odometry), False
        return True

    def _check_the_rest(self, by_scans: Rigid | None, odometry: Rigid) -> None:
        """Odometry can freeze in the middle of a leg, and then the scans cannot wait for two."""
        if not (by_scans and self._rest and self._rest[1].step_to(odometry).size < _AT_REST):
            self._rest = by_scans and (by_scans, odometry)
            self.is_frozen &= not by_scans
        elif self._rest[0].step_to(by_scans).size > LEG_SIZE:
            self.agrees = self.last_agreed = False
            self.is_frozen = True

    def _recent(self) -> list[bool]:
        return list(self._wrong)[-_RECENT_LEGS:]

    def _add(self, leg: Leg) -> None:
        self._legs.append(leg)
        self._wrong.append(_differ(leg))
        self.last_agreed = not self._wrong[-1]
        self._undiagnosed += 1
        all_is_well = self.agrees and not self.is_watchful and not is_frozen(leg)
        if all_is_well and self._undiagnosed < _LEGS_PER_DIAGNOSIS:
            return
        self._undiagnosed = 0
        found = faults_of(list(self._legs), self._headings)
        if not (found or self.faults) and sum(self._wrong) >= _WRONG_OF_KEPT:
            found = {"unexplained": UNEXPLAINED}
        # A delay can look like a wrong ratio for a while, and the other way round.
        if not self.faults or (DELAY in found) == (DELAY in self.faults):
            self.faults = found | self.faults
        if found or is_frozen(leg) or sum(self._recent()) >= _WRONG_OF_RECENT:
            self.agrees = False
        elif not self.agrees and self._has_recovered():
            self.agrees, self.faults = True, {}

    def _has_recovered(self) -> bool:
        count = _LEGS_TO_RECOVER if self.faults else _LEGS_AFTER_A_SLIP
        legs = list(self._legs)[-count:]
        driven = sum(leg.tells_distance for leg in legs)
        turned = sum(leg.tells_turn for leg in legs)
        return not any(list(self._wrong)[-count:]) and min(driven, turned) >= count // 3


def _differ(leg: Leg) -> bool:
    ours, theirs = leg.scans, leg.odometry
    skew = _SKEW_SECONDS / max(leg.end - leg.start, 2 * _SKEW_SECONDS)
    allowed = _NOISE + max(_SHARE, skew) * min(ours.size, theirs.size)
    too_far = abs(theirs.shift - ours.shift) > allowed and not leg.blind
    return too_far or abs(ours.step_to(theirs).turn) > allowed
