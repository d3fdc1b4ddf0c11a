"""What is wrong with a robot's odometry, by how it differs from the scans, in a user's words."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.rigid import Rigid

# A leg tells of distances, or of turns, if it has this much of them.
_TELLING_METRES, _TELLING_RADIANS = 0.12, 0.12
_LEGS_NEEDED = 5  # that tell of the same fault, so that one slip names none
_AGREEING_SHARE = 0.7  # of the telling legs, whose ratio is near the median
_RATIO_SPREAD = 0.25  # of the median, for "near"
_HARMLESS_RATIO, _HARMLESS_TURN = 1.15, math.radians(20)  # as worn tyres and a hasty mount give
_AT_REST = 0.1  # of the scans' motion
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
    "odometry disagrees with the scans in no regular way: check for slipping wheels, and the "
    "lidar's position in TF"
)
_SWAPPED = (
    "odometry turns left where the scans turn right: the left and right wheels are swapped, or "
    "the scan is mirrored, which mount_upside_down corrects"
)
_BACKWARDS = (
    "odometry goes backwards where the scans go forwards: the wheels count the wrong way, or the "
    "scan is turned by 180°, which mount_yaw_deg corrects"
)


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
            "check the wheel radius"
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
    return leg.odometry.size < _AT_REST * leg.scans.size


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
