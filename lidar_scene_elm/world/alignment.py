"""Laying one scan's surfaces onto earlier ones: point-to-line ICP, and turns to start it from."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.rigid import Rigid, wrapped
from lidar_scene_elm.world.surfaces import Surfaces

# Metres off its line at which a pair counts half, round by round: wide to find, narrow to be exact.
_TOLERANCES = (0.25, 0.12, 0.06, 0.04, 0.04, 0.04, 0.04, 0.04)
_FARTHEST_PAIR = 0.7  # metres; a guess that is further off needs another start
_SETTLED = 0.006  # metres and radians of change in a round, which is below the noise
_ON_THE_LINE, _NEAR_THE_POINT = 0.07, 0.4  # metres, for a point that is explained
_DAMPING = np.diag([0.05, 0.05, 0.2])  # in points, so that the system can always be solved
_ACROSS = 0.5  # the cosine from which a surface stands across a direction, not along it by noise
_LEAST_ACROSS = 1.2  # points on such surfaces, for a match to say anything of that direction
_TURN_BINS, _TURNS_TRIED = 90, 4  # a room has four likely turns
_BINS_TURNED = (np.arange(_TURN_BINS)[:, None] + np.arange(_TURN_BINS)) % _TURN_BINS


class Alignment(NamedTuple):
    pose: Rigid
    explained: float  # the share of the points that lie on an earlier surface
    blind: bool  # in one direction, as along a bare corridor; there the pose is the guess


def align(scan: Surfaces, known: Surfaces, columns: np.ndarray, guess: Rigid) -> Alignment:
    """The pose of `scan` among the `known` surfaces, whose `columns` are given."""
    pose, system, rounds = guess, np.empty((4, len(scan.points)), np.float32), 0
    while rounds < len(_TOLERANCES):
        moved = scan.moved(pose)
        paired = known.at(moved.nearest(columns))
        facing, apart = paired.normals.conj(), moved.points - paired.points
        off, distances = (apart * facing).real, np.abs(apart)
        weights = (distances < _FARTHEST_PAIR) / (1 + (off / _TOLERANCES[rounds]) ** 2) ** 2
        system[0], system[1] = paired.normals.real, paired.normals.imag
        system[2], system[3] = ((pose.shift - moved.points) * facing).imag, -off
        sums = (system[:3] * weights) @ system.T
        x, y, turn = np.linalg.solve(sums[:, :3] + _DAMPING, sums[:, 3]).tolist()
        pose, rounds = Rigid(pose.shift + complex(x, y), pose.turn + turn), rounds + 1
        if abs(x) + abs(y) + abs(turn) < _SETTLED * (1 if rounds > 2 else 5):
            if rounds > 2:
                break
            rounds = 2

    alike = (moved.normals * facing).real > _ACROSS
    explained = (np.abs(off) < _ON_THE_LINE) & (distances < _NEAR_THE_POINT) & alike
    weakest = cmath.rect(1, math.atan2(2 * sums[0, 1], sums[0, 0] - sums[1, 1]) / 2) * 1j
    across = np.abs(((moved.normals + paired.normals) / weakest).real) > 2 * _ACROSS
    if blind := bool(weights @ (across & explained) < _LEAST_ACROSS):
        slid = ((pose.shift - guess.shift) / weakest).real
        pose = Rigid(pose.shift - slid * weakest, pose.turn)
    return Alignment(pose, np.count_nonzero(explained) / len(explained), blind)


def likely_turns(scan: Surfaces, known: Surfaces) -> list[float]:
    """The turns of `scan` under which its surfaces face as the known ones do, the best first."""
    ours, theirs = _facings(scan), _facings(known)
    merits = theirs[_BINS_TURNED] @ ours
    merits += (np.roll(merits, 1) + np.roll(merits, -1)) / 2
    peaks = np.flatnonzero((merits >= np.roll(merits, 1)) & (merits > np.roll(merits, -1)))
    best = peaks[np.argsort(-merits[peaks])[:_TURNS_TRIED]]
    return [wrapped(each * math.tau / _TURN_BINS) for each in best.tolist()]


def _facings(surfaces: Surfaces) -> np.ndarray:
    bins = (np.angle(surfaces.normals) * (_TURN_BINS / math.tau) + _TURN_BINS).astype(np.intp)
    return np.sqrt(np.bincount(bins % _TURN_BINS, minlength=_TURN_BINS))
