"""A ring as points on surfaces, and laying it onto earlier ones by point-to-line ICP."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.ring import DIRECTIONS
from lidar_scene_elm.scan.se2 import SE2, wrapped

_REACH = 12.0  # metres; further out, a degree of the ring is wider than a wall is thick
_SPACING = 0.1  # metres of surface that are averaged into a point, so near walls weigh no more
_NOISE = 0.08  # metres that neighbours on one surface may be apart, however near they are
_GRAZING = 5.0  # times the arc between them, as on a wall that the beams meet at 11°
# Else a corridor's walls, where they pass out of range, are joined by a wall that moves along.
_MOST_LOST, _LONGEST_LINK = 3, 0.7  # degrees that a surface bridges; metres between its points
_SMALLEST_THING = 0.3  # metres across; a smaller one may be a leg that walks
_METRES_PER_FACING = 0.3  # what a difference of 60° in facing counts in `nearest`

# Metres off its line at which a pair counts half, round by round: wide to find, narrow to be exact.
_TOLERANCES = (0.25, 0.12, 0.06, 0.04, 0.04, 0.04, 0.04, 0.04)
_FARTHEST_PAIR = 0.7  # metres; a guess that is further off needs another start
_SETTLED = 0.006  # metres and radians of change in a round, which is below the noise
_ON_THE_LINE, _NEAR_THE_POINT = 0.07, 0.4  # metres, for an inlier
_DAMPING, _TURN_DAMPING = 0.05, 0.2  # in points, so that the system can always be solved
_ACROSS = 0.5  # the cosine from which a surface stands across a direction, not along it by noise
_LEAST_ACROSS = 1.2  # points on such surfaces, for a match to say anything of that direction
_TURN_BINS, _TURNS_TRIED = 90, 4  # a room has four likely turns
_BINS_TURNED = (np.arange(_TURN_BINS)[:, None] + np.arange(_TURN_BINS)) % _TURN_BINS


class Surfaces(NamedTuple):
    points: np.ndarray
    normals: np.ndarray  # unit vectors towards the side from which each point was seen

    @classmethod
    def of(cls, ring: np.ndarray) -> Surfaces:
        degrees = (ring < _REACH).nonzero()[0]
        if len(degrees) < 3:
            return NOTHING
        ranges = ring[degrees]
        points = ranges * DIRECTIONS[degrees]
        steps = np.abs(points[1:] - points[:-1])
        apart = degrees[1:] - degrees[:-1]
        arcs = np.minimum(ranges[1:], ranges[:-1]) * np.where(apart > _MOST_LOST, 1, apart)
        breaks = steps > np.minimum(_NOISE + arcs * (_GRAZING * math.pi / 180), _LONGEST_LINK)
        along = np.concatenate([[0], (steps / _SPACING + breaks).cumsum()]).astype(np.intp)
        firsts = np.concatenate([[True], along[1:] != along[:-1]]).nonzero()[0]
        means = np.add.reduceat(points, firsts) / np.add.reduceat(_ONES[: len(points)], firsts)

        things = np.concatenate([[0], breaks.cumsum()])[firsts]
        links = np.where(things[1:] == things[:-1], means[1:] - means[:-1], 0)
        tangents = np.zeros(len(means), np.complex64)
        tangents[1:] = links
        tangents[:-1] += links
        lengths = np.abs(tangents)
        large = np.bincount(things, lengths)[things] > 2 * _SMALLEST_THING
        large &= lengths > 0
        return cls(means[large], tangents[large] * (1j / lengths[large]))

    def at(self, chosen: np.ndarray | slice) -> Surfaces:
        return Surfaces(self.points[chosen], self.normals[chosen])

    def moved(self, by: SE2) -> Surfaces:
        turn = cmath.rect(1, by.yaw)
        return Surfaces(self.points * turn + complex(by.xy), self.normals * turn)

    def rows(self) -> np.ndarray:
        """[points, 5]: x, y, the weighted normal and 1."""
        rows = np.ones((len(self.points), 6), np.float32)
        pairs = rows.view(np.complex64)
        pairs[:, 0], pairs[:, 1] = self.points, self.normals * _METRES_PER_FACING
        return rows[:, :5]

    def columns(self) -> np.ndarray:
        """[5, points]. Another's `rows` times these rank this one's points by their distance."""
        columns = np.ascontiguousarray(-2 * self.rows().T)
        columns[4] = np.abs(self.points) ** 2
        return columns

    def nearest(self, columns: np.ndarray) -> np.ndarray:
        """Facing counts too, so that the two faces of a thin wall are never paired."""
        return np.asarray((self.rows() @ columns).argmin(axis=1))


NOTHING = Surfaces(np.empty(0, np.complex64), np.empty(0, np.complex64))
_ONES = np.ones(len(DIRECTIONS), np.float32)


class Alignment(NamedTuple):
    pose: SE2
    inlier_ratio: float  # the share of the points that lie on an earlier surface
    degenerate: bool  # in one direction, as along a bare corridor; there the pose is the guess


def align(scan: Surfaces, known: Surfaces, columns: np.ndarray, guess: SE2) -> Alignment:
    """The pose of `scan` among the `known` surfaces, whose `columns` are given."""
    pose, system, rounds = guess, np.empty((4, len(scan.points)), np.float32), 0
    while rounds < len(_TOLERANCES):
        moved = scan.moved(pose)
        paired = known.at(moved.nearest(columns))
        facing, apart = paired.normals.conj(), moved.points - paired.points
        off, distances = (apart * facing).real, np.abs(apart)
        weights = (distances < _FARTHEST_PAIR) / (1 + (off / _TOLERANCES[rounds]) ** 2) ** 2
        system[0], system[1] = paired.normals.real, paired.normals.imag
        system[2], system[3] = ((pose.xy - moved.points) * facing).imag, -off
        sums = (system[:3] * weights) @ system.T
        x, y, turn = _damped_step(sums.tolist())
        pose, rounds = SE2(pose.xy + complex(x, y), pose.yaw + turn), rounds + 1
        if abs(x) + abs(y) + abs(turn) < _SETTLED * (1 if rounds > 2 else 5):
            if rounds > 2:
                break
            rounds = 2

    alike = (moved.normals * facing).real > _ACROSS
    inliers = (np.abs(off) < _ON_THE_LINE) & (distances < _NEAR_THE_POINT) & alike
    weakest = cmath.rect(1, math.atan2(2 * sums[0, 1], sums[0, 0] - sums[1, 1]) / 2) * 1j
    across = np.abs(((moved.normals + paired.normals) / weakest).real) > 2 * _ACROSS
    if degenerate := bool(weights @ (across & inliers) < _LEAST_ACROSS):
        slid = ((pose.xy - guess.xy) / weakest).real
        pose = SE2(pose.xy - slid * weakest, pose.yaw)
    return Alignment(pose, np.count_nonzero(inliers) / len(inliers), degenerate)


def _damped_step(sums: list[list[float]]) -> tuple[float, float, float]:
    """Solve three normal equations by elimination, which is much faster than calling LAPACK."""
    (xx, xy, xt, x), (_, yy, yt, y), (_, _, tt, t) = sums
    xx, yy, tt = xx + _DAMPING, yy + _DAMPING, tt + _TURN_DAMPING
    yy, yt, y = yy - xy * xy / xx, yt - xy * xt / xx, y - xy * x / xx
    turn = (t - xt * x / xx - yt * y / yy) / (tt - xt * xt / xx - yt * yt / yy)
    y = (y - yt * turn) / yy
    return (x - xy * y - xt * turn) / xx, y, turn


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
