"""Gaps between walls, as far apart as a door is wide, and the door ELM's answers about them."""

from __future__ import annotations

from functools import cache

import numpy as np

from lidar_scene_elm.doors.candidates import Candidates, Detections
from lidar_scene_elm.doors.door import SAME_DIRECTION
from lidar_scene_elm.learn.model import Head
from lidar_scene_elm.legacy.gap_features import gap_features
from lidar_scene_elm.legacy.plan import FREE, Plan

_NARROWEST, _WIDEST = 0.5, 2.1  # metres: a little beyond the narrowest door, and a double one
_SEED_SPACING = 0.3  # metres, so that a seed falls into the narrowest gap
_ROUNDS = 3  # by then a seed has settled
_EMPTY_SHARE = 0.8  # of the circle over a gap
_SAME_MIDDLE = 0.3  # metres
_REACH = 2.5  # metres round the lidar in which gaps are judged
_MOST_GAPS = 12  # the nearest; among chair legs there are dozens, and each costs its features
_PRIOR = 1.0  # logits; the simulator sets more furniture like jambs than buildings do
_LARGEST_CORRECTION, _DEPTHS = 0.6, (0.05, 1.3)  # metres


def _find_gaps(plan: Plan, centre: complex, reach: float) -> np.ndarray:
    """The two ends [N, 2] of each gap whose middle is within `reach`, narrowest first.

    From a lattice of free seeds, it takes the nearest wall point and the nearest one on the other
    side, moves to their middle and repeats. That settles where the way is locally narrowest.
    """
    points = plan.wall_points(centre, reach + _WIDEST / 2)
    seeds = _lattice(reach)
    seeds = seeds[plan.states.take(plan.cells_at(seeds + np.complex128(centre))) == FREE]
    if len(points) < 2:
        return np.empty((0, 2), complex)
    terms = np.array([-2 * points.real, -2 * points.imag, np.abs(points) ** 2])
    for _ in range(_ROUNDS):
        ends = _pairs_round(seeds, points, terms)
        seeds = (ends[:, 0] + ends[:, 1]) / 2
    widths = np.abs(ends[:, 1] - ends[:, 0])
    clearances = np.abs(points[_rank(seeds, terms).argmin(axis=1)] - seeds)
    usable = (widths > _NARROWEST) & (widths < _WIDEST) & (clearances > _EMPTY_SHARE * widths / 2)
    usable &= np.abs(seeds) < reach
    ends = ends[usable][widths[usable].argsort(kind="stable")]
    return _distinct(ends).astype(complex) + centre


@cache
def _lattice(reach: float) -> np.ndarray:
    steps = np.arange(-reach, reach + _SEED_SPACING, _SEED_SPACING)
    seeds = (steps + 1j * steps[:, None]).astype(np.complex64)
    return seeds[np.abs(seeds) < reach]


def _xy(points: np.ndarray) -> np.ndarray:
    return points.view(np.float32).reshape(-1, 2)


def _rank(seeds: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """[seeds, points]: the squared distance, less the seed's own |s|²."""
    ranks = _xy(seeds) @ terms[:2]
    ranks += terms[2]
    return ranks


def _pairs_round(seeds: np.ndarray, points: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Each distinct pair of a seed's nearest point and the nearest on its other side."""
    ranks = _rank(seeds, terms)
    first = ranks.argmin(axis=1)
    towards = points[first] - seeds
    same_side = _xy(towards) @ terms[:2] < -2 * (towards * seeds.conj()).real[:, None]
    np.putmask(ranks, same_side, np.inf)
    second = ranks.argmin(axis=1)
    possible = np.abs(points[second] - points[first]) < 1.3 * _WIDEST
    pairs = np.minimum(first, second) * len(points) + np.maximum(first, second)
    return points[np.array(np.divmod(np.unique(pairs[possible]), len(points))).T.copy()]


def _distinct(ends: np.ndarray) -> np.ndarray:
    """Of gaps that are nearly the same, keep the first."""
    middles, spans = (ends[:, 0] + ends[:, 1]) / 2, ends[:, 1] - ends[:, 0]
    directions = spans / np.abs(spans)
    alike = np.abs(middles - middles[:, None]) < _SAME_MIDDLE
    alike &= np.abs((directions * directions.conj()[:, None]).real) > SAME_DIRECTION
    dropped, kept = np.zeros(len(ends), bool), []
    for number in range(len(ends)):
        if not dropped[number]:
            kept.append(number)
            dropped |= alike[number]
    return ends[kept]


def judge_gaps(elm: Head, plan: Plan, lidar: complex) -> Detections:
    """The outputs are a score, each jamb's shift along, then through the gap, and the depth."""
    ends = _find_gaps(plan, lidar, _REACH)
    distances = np.abs((ends[:, 0] + ends[:, 1]) / 2 - lidar)
    nearest = distances.argsort()[:_MOST_GAPS]
    reach = distances[nearest[-1]] if len(ends) > _MOST_GAPS else _REACH
    features, gaps = gap_features(plan, ends[nearest], lidar)
    outputs = elm.outputs(features).astype(float)
    shifts = np.clip(outputs[:, 1:5], -_LARGEST_CORRECTION, _LARGEST_CORRECTION)
    logits = outputs[:, 0] * elm.inverse_temperature + _PRIOR
    shifts[logits < 0] = 0  # it has learnt the shapes of doors only
    half_widths = gaps.width[:, None] * (0.5, -0.5)
    along = half_widths + np.clip(shifts[:, :2], -gaps.width[:, None] / 3, gaps.width[:, None] / 3)
    jambs = gaps.to_plan(along + 1j * shifts[:, 2:])
    return Detections(Candidates(features, jambs, np.clip(outputs[:, 5], *_DEPTHS)), logits, reach)
