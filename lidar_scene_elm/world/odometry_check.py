"""Whether the odometry agrees with the scans, leg by leg."""

from __future__ import annotations

from collections import deque

from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.world import faults
from lidar_scene_elm.world.faults import Leg, is_frozen
from lidar_scene_elm.world.matcher import Match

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
        found = faults.faults_of(list(self._legs), self._headings)
        if not (found or self.faults) and sum(self._wrong) >= _WRONG_OF_KEPT:
            found = {"unexplained": faults.UNEXPLAINED}
        # A delay can look like a wrong ratio for a while, and the other way round.
        if not self.faults or (faults.DELAY in found) == (faults.DELAY in self.faults):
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
