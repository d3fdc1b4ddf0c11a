"""Map-to-map registration of one building, whatever the maps' frames."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.maps.morphology import widened
from lidar_scene_elm.maps.occupancy_grid import Layout, OccupancyGrid
from lidar_scene_elm.scan.se2 import SE2, wrapped

_FINEST, _MOST_CELLS = 0.05, 1400  # metres; along a side, so that a large floor is coarser
_COARSE, _MOST_COARSE_CELLS = 0.15, 300  # the same for the search
_ON_A_WALL, _OFF_ALL_WALLS = 0.1, 0.3  # metres within which a wall gains; beyond which it loses
_MOST_POINTS, _PADDING = 4000, 8  # of a map's walls; cells round it
_DIRECTIONS = 360  # bins in a half turn
_TURNS, _SHIFTS, _REFINED = 5, 2, 6  # that are tried; for each of them; in all
_NEGLIGIBLE_SHIFT = 0.15  # metres by which any wall moves
_SAME_METRES, _SAME_RADIANS = 0.6, 0.08  # between two registrations that are one
_AROUND, _CLEAR_GAIN = 4.5, 0.15  # metres of walls that place a point; what moving them must gain
_SEARCH_YAWS = np.radians(np.arange(-10, 11, 2))  # that are tried on a part of a map
_SEARCH_SHIFTS = np.add.outer(np.arange(-16, 17), 1j * np.arange(-16, 17)).ravel() * 0.1

SAME_BUILDING, LEAD = 0.55, 0.08
"""The score that a registration needs, and by how much it must beat every other."""


class Registration(NamedTuple):
    score: float  # 1 if all walls of the smaller map lie on walls, and no wall on open floor
    move: SE2  # from the first map's frame to the second's

    def __str__(self) -> str:
        shift, degrees = self.move.xy, round(math.degrees(wrapped(self.move.yaw)), 1) + 0.0
        return f"turned by {degrees:.1f}° and shifted by x {shift.real:.2f}, y {shift.imag:.2f}"


class Walls:
    """The faces of a map's walls as points, and a likelihood field for another map's walls."""

    def __init__(self, grid: OccupancyGrid) -> None:
        free = grid.free
        box = (ndimage.find_objects(widened(free, 3).view(np.uint8)) or [np.s_[:1, :1]])[0]
        free, walls = free[box], grid.walls[box]
        faces = widened(free, 3) & (walls if walls.any() else ~free)
        step = max(round(_FINEST / grid.layout.resolution), -(-max(free.shape) // _MOST_CELLS), 1)
        self._faces, self._free = _pooled(faces, step), _pooled(free, step)
        cell, corner = step * grid.layout.resolution, grid.layout.of_window(box).origin
        self.layout = Layout(cell, corner - _PADDING * cell * (1 + 1j))
        points = self.layout.some_points(self._faces)
        self.points, self.metres = points[:: len(points) // _MOST_POINTS + 1], len(points) * cell
        self.distances = (ndimage.distance_transform_edt(~self._faces) * cell).astype(np.float32)
        gains = np.interp(self.distances, (max(_ON_A_WALL, cell), _OFF_ALL_WALLS + cell), (1, -1))
        self.likelihood_field = np.where(self._free, gains, np.maximum(gains, 0)).astype(np.float32)

    @cached_property
    def orientation_histogram(self) -> np.ndarray:
        """How much wall runs in each direction."""
        up, right = np.gradient(ndimage.gaussian_filter(self._faces.astype(np.float32), 1.5))
        twice = (right + 1j * up) ** 2
        twice = sum(
            ndimage.uniform_filter(a, 11) * b for a, b in ((twice.real, 1), (twice.imag, 1j))
        )
        at_walls = np.asarray(twice)[self._faces]
        bins = np.round(np.angle(at_walls) / math.tau * _DIRECTIONS).astype(np.intp) % _DIRECTIONS
        counts = np.bincount(bins, np.abs(at_walls), _DIRECTIONS)
        return np.asarray(ndimage.gaussian_filter1d(counts, 1.5, mode="wrap"))

    def likelihood_of(self, points: np.ndarray) -> float:
        return (
            float(self.layout.sample(self.likelihood_field, points).mean()) if len(points) else 0.0
        )


def _pooled(marked: np.ndarray, step: int) -> np.ndarray:
    for axis in (0, 1):
        marked = np.logical_or.reduceat(marked, np.arange(0, marked.shape[axis], step), axis)
    return np.pad(marked, _PADDING)


def _score_of(one: Walls, other: Walls, move: SE2) -> float:
    """A map may be part of the other, so both ways count against the smaller one's walls."""
    gained = other.likelihood_of(move(one.points)) * one.metres
    regained = one.likelihood_of(move.inverse()(other.points)) * other.metres
    return min((gained + regained) / max(2 * min(one.metres, other.metres), 1e-9), 1.0)


def registrations(one: Walls, other: Walls) -> list[Registration]:
    """Those that fit about as well as the best, which is the first. Empty for another building."""
    if not (len(one.points) and len(other.points)):
        return []
    found: list[Registration] = []
    for registration in sorted(
        (_refined(one, other, move) for move in _guesses(one, other)), key=lambda p: -p.score
    ):
        if not any(_is_same(registration.move, each.move, one.points.mean()) for each in found):
            found.append(registration)
    best = found[0].score
    return [each for each in found if each.score > best - LEAD] if best >= SAME_BUILDING else []


def fit_near(one: Walls, other: Walls, move: SE2) -> Registration | None:
    """The best registration close to that move; the move itself if they hardly differ."""
    if not (len(one.points) and len(other.points)):
        return None
    better = _refined(one, other, move)
    apart = np.abs(better.move(one.points) - move(one.points)).max()
    if apart < _NEGLIGIBLE_SHIFT:
        better = Registration(max(better.score, _score_of(one, other, move)), move)
    return better if apart < _SAME_METRES and better.score >= SAME_BUILDING else None


def local_transform(one: Walls, other: Walls, move: SE2, point: complex) -> SE2:
    """By the walls round a point of the first map, where they show that a map is bent there."""
    points, pivot = thinned(one.points[np.abs(one.points - point) < _AROUND], 200), move(point)
    gain = other.likelihood_of(arms := move(points))
    if not len(points) or gain > 1 - _CLEAR_GAIN:
        return move
    turned = np.outer(np.exp(1j * _SEARCH_YAWS), arms - pivot) + pivot
    gains = other.layout.sample(
        other.likelihood_field, turned[:, None] + _SEARCH_SHIFTS[:, None]
    ).mean(axis=2)
    merits = gains - 0.03 * np.abs(_SEARCH_SHIFTS)  # along a corridor, the least is the likeliest
    turn, shift = np.unravel_index(merits.argmax(), merits.shape)
    if (
        gains[turn, shift] < max(gain + _CLEAR_GAIN, SAME_BUILDING)
        or abs(_SEARCH_SHIFTS[shift]) < _NEGLIGIBLE_SHIFT
    ):
        return move
    return (
        SE2(pivot)
        .align_to(SE2(pivot + complex(_SEARCH_SHIFTS[shift]), float(_SEARCH_YAWS[turn])))
        .compose(move)
    )


def _refined(one: Walls, other: Walls, move: SE2) -> Registration:
    """Gauss-Newton steps down the distances to the other's walls."""
    cell, pivot = other.layout.resolution, one.points.mean()
    for tolerance in np.geomspace(0.6, 0.28, 16):  # a finer one fits only a part of a bent map
        points = move(one.points)
        cells = other.layout.to_cells(points + np.array([[0], [cell], [1j * cell]])) - 0.5 - 0.5j
        here, right, above = ndimage.map_coordinates(
            other.distances, [cells.imag, cells.real], order=1, cval=9.0
        )
        slopes, arms = (right - here + 1j * (above - here)) / cell, points - move(pivot)
        rows = np.array([slopes.real, slopes.imag, (slopes * arms.conj()).imag])
        weighted = np.where(np.abs(slopes) < 2, rows, 0) / (1 + (here / tolerance) ** 2) ** 2
        x, y, turn = np.linalg.solve(weighted @ rows.T + np.eye(3), -weighted @ here).tolist()
        about = complex(move(pivot))
        move = SE2(about).align_to(SE2(about + complex(x, y), turn)).compose(move)
    return Registration(_score_of(one, other, move), move)


def _guesses(one: Walls, other: Walls) -> list[SE2]:
    """For each turn under which the walls run alike, one FFT tries every shift."""
    pivot = complex(one.points.mean())
    radius = float(np.abs(one.points - pivot).max())
    extent = max(max(other.likelihood_field.shape) * other.layout.resolution, 2 * radius)
    step = max(round(max(_COARSE, extent / _MOST_COARSE_CELLS) / other.layout.resolution), 1)
    cell = step * other.layout.resolution
    gains = ndimage.maximum_filter(other.likelihood_field, step)[
        step // 2 :: step, step // 2 :: step
    ]
    rim = math.ceil(radius / cell) + 1
    shape = tuple(fft.next_fast_len(side + 2 * rim, real=True) for side in gains.shape)
    spectrum, guesses = fft.rfft2(np.pad(gains, (rim, 0)), shape), []
    for turn in _likely_turns(one, other):
        cells = SE2(0j, turn)(one.points - pivot) / cell
        stencil = np.zeros(shape, np.float32)
        np.add.at(stencil, tuple(a.round().astype(np.intp) for a in (cells.imag, cells.real)), 1)
        sums = fft.irfft2(spectrum * fft.rfft2(stencil).conj(), shape)
        for _ in range(_SHIFTS):
            row, column = divmod(int(sums.argmax()), shape[1])
            middle = other.layout.origin + complex(column - rim + 0.5, row - rim + 0.5) * cell
            guesses.append((-float(sums[row, column]), SE2(pivot).align_to(SE2(middle, turn))))
            near = round(1 / cell) + 1
            sums[max(row - near, 0) : row + near, max(column - near, 0) : column + near] = -np.inf
    return [move for _, move in sorted(guesses, key=lambda each: each[0])[:_REFINED]]


def _likely_turns(one: Walls, other: Walls) -> list[float]:
    merits = fft.irfft(
        fft.rfft(other.orientation_histogram**0.5) * fft.rfft(one.orientation_histogram**0.5).conj()
    )
    peaks = np.flatnonzero((merits >= np.roll(merits, 1)) & (merits >= np.roll(merits, -1)))
    best = peaks[np.argsort(-merits[peaks])[:_TURNS]] * math.pi / _DIRECTIONS
    return [*best.tolist(), *(best - math.pi).tolist()]


def _is_same(move: SE2, other: SE2, at: complex) -> bool:
    near = abs(move(at) - other(at)) < _SAME_METRES
    return bool(near and abs(wrapped(move.yaw - other.yaw)) < _SAME_RADIANS)
