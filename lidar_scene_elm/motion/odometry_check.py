"""What is wrong with the odometry, in a user's words. It only watches, and changes no pose."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from lidar_scene_elm.motion.matcher import Increment
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Sweep

_KEPT, _HEADINGS_KEPT = 30, 1500  # increments, which cover some metres; one for each scan of those
_NEEDED = 5  # increments that tell of the same fault, so that one slip names none
_WRONG_OF_KEPT = 12  # then it is a fault, though no cause fits
_MIN_MOTION, _LONGEST = 0.12, 0.6  # metres or radians of an increment; a longer match can be wrong
_AGREEING_SHARE, _RATIO_SPREAD = 0.7, 0.25  # of the ratios lie so near to their median
_HARMLESS_RATIO, _HARMLESS_TURN = 1.15, math.radians(20)  # as worn tyres and a hasty mount give
_FROZEN_SHARE = 0.1  # of the other source's motion
_HARMLESS_DELAYS = (-0.51, 0.16)  # seconds; a sweep takes time, and may be stamped at its end
_DELAYS = np.arange(-30, 31) * 0.05  # seconds that are tried
_EXPLAINED_BY_DELAY = 0.45  # what may be left of the error
_SLOW_PERIOD = 0.3  # seconds between poses, in which a robot can start and end a turn

_DELAY = "delay"
_FAULTS_OF_TURNS = (_DELAY, "mirrored", "turn", "unexplained")
_FROZEN = (
    "odometry stands still while the scans move: check that the wheels' encoders count, "
    "unless the robot is being carried"
)
_UNEXPLAINED = (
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


class OdometryCheck:
    def __init__(self) -> None:
        self._faults: dict[str, str] = {}  # by kind; each keeps the words that it first had
        self._slow, self._count = "", 0
        self._increments: deque[Increment] = deque(maxlen=_KEPT)
        self._headings: deque[tuple[float, float]] = deque(maxlen=_HEADINGS_KEPT)

    def faults(self) -> list[str]:
        return [self._slow] if self._slow else list(self._faults.values())

    def watch(self, sweep: Sweep, heading: float, period: float, new: Increment | None) -> None:
        """Call this for every scan. `heading` and `period` are the odometry's."""
        if period < _SLOW_PERIOD:
            self._slow = ""
        elif period > 1.6 * sweep.elapsed and len(self._headings) > _NEEDED and not self._slow:
            rate = f"{1 / period:.1f} Hz"
            self._slow = f"odometry comes at only {rate}, too slow for the scans: raise its rate"
        if self._headings and sweep.stamp <= self._headings[-1][0]:
            self._headings.clear()
        self._headings.append((sweep.stamp, heading))
        if new and abs(new.scans.xy) < _LONGEST:
            self._increments.append(new)
            self._count += 1
            if self._count % _NEEDED == 0:  # a diagnosis costs as much as a match
                self._diagnose(list(self._increments))

    def _diagnose(self, steps: list[Increment]) -> None:
        found = _faults_of(steps, self._headings)
        wrong = sum(not (step.agrees or step.degenerate) for step in steps)
        if not (found or self._faults) and wrong >= _WRONG_OF_KEPT:
            found = {"unexplained": _UNEXPLAINED}
        # A delay can look like a wrong ratio for a while, and the other way round.
        if not self._faults or (_DELAY in found) == (_DELAY in self._faults):
            self._faults = found | self._faults
        driven, turning = map(len, _informative(steps))
        if not found and wrong < _NEEDED < driven:  # only turns can disprove a fault of turns
            unproven = () if turning > _NEEDED else _FAULTS_OF_TURNS
            self._faults = {kind: text for kind, text in self._faults.items() if kind in unproven}


def stands_still(step: SE2, other: SE2) -> bool:
    return step.size < _FROZEN_SHARE * other.size


def _informative(steps: Sequence[Increment]) -> tuple[list[Increment], list[Increment]]:
    """Those that tell of distances, and those that tell of turns."""
    moving = [step for step in steps if not stands_still(step.odometry, step.scans)]
    driven = [
        step for step in moving if abs(step.scans.xy) > _MIN_MOTION / 2 and not step.degenerate
    ]
    return driven, [step for step in moving if abs(step.scans.yaw) > _MIN_MOTION]


def _faults_of(
    steps: Sequence[Increment], headings: Sequence[tuple[float, float]]
) -> dict[str, str]:
    """By kind, those that the steps prove. `headings` are the odometry's, with their stamps."""
    if all(stands_still(step.odometry, step.scans) for step in steps[-_NEEDED:]):
        return {"frozen": _FROZEN}
    driven, turning = _informative(steps)
    shift = _consensus([_chord(step.odometry) / _chord(step.scans) for step in driven])
    turn = _consensus([step.odometry.yaw / step.scans.yaw for step in turning]).real
    wrong_turns = sum(abs(step.odometry.yaw - step.scans.yaw) > _MIN_MOTION / 2 for step in steps)
    if turn > 0 and wrong_turns >= _NEEDED and (delay := _delay(steps, headings)):
        when = "behind" if delay > 0 else "ahead of"
        text = f"odometry is {abs(delay):.1f} s {when} the scans: check the stamps of both drivers"
        return {_DELAY: text}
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
        faults["mirrored"] = _SWAPPED
    # A wrong radius scales the turns as it does the distances, so those must be known first.
    by_the_radius = "distance" in faults and not _is_off(abs(turn / shift))
    if _is_off(abs(turn)) and not by_the_radius and len(driven) > _NEEDED:
        faults["turn"] = (
            f"odometry counts {abs(turn):.1f} times the turns that the scans show: "
            "check the wheel separation (the wheel base, in some drivers)"
        )
    return faults


def _chord(step: SE2) -> complex:
    """As seen from the middle of the arc, where a wrong turn does not bend it."""
    return step.xy * cmath.rect(1, -step.yaw / 2)


def _consensus(ratios: Sequence[complex]) -> complex:
    """What most of them are near to, or else 1."""
    if len(ratios) < _NEEDED:
        return 1
    values = np.array(ratios, complex)
    median = complex(np.median(values.real), np.median(values.imag))
    near = np.abs(values - median) < _RATIO_SPREAD * abs(median)
    steady = near.mean() >= _AGREEING_SHARE and near.sum() >= _NEEDED
    return complex(values[near].mean()) if steady else 1


def _is_off(ratio: float) -> bool:
    return not 1 / _HARMLESS_RATIO < ratio < _HARMLESS_RATIO


def _delay(steps: Sequence[Increment], headings: Sequence[tuple[float, float]]) -> float:
    """The seconds by which the odometry's turns follow the scans', if that explains them."""
    stamps, angles = np.array(headings).T
    done = [
        step for step in steps if stamps[0] < step.start and step.end + _DELAYS[-1] < stamps[-1]
    ]
    times = np.array([(step.start, step.end) for step in done]).reshape(-1, 2)
    turns = np.array([step.scans.yaw for step in done])
    shifted = np.interp(times + _DELAYS[:, None, None], stamps, np.unwrap(angles))
    errors = np.abs(shifted[..., 1] - shifted[..., 0] - turns)  # [delays, steps]
    at_once, best = errors[len(_DELAYS) // 2], errors.sum(axis=1).argmin()
    mended = np.count_nonzero(at_once - errors[best] > _MIN_MOTION / 2)
    unexplained = min(at_once.sum(), np.abs(turns).sum() / 2)
    explains = errors[best].sum() < _EXPLAINED_BY_DELAY * unexplained and mended >= _NEEDED
    is_usual = _HARMLESS_DELAYS[0] < _DELAYS[best] < _HARMLESS_DELAYS[1]
    return float(_DELAYS[best]) if explains and not is_usual else 0.0
