"""The straight walls in a batch of rings, and the wall frame that they define.

In the wall frame, +x faces the nearer of the two main walls and +y the longer view along them.
Shapes are in brackets, with N for the rings of the batch. test/plain_features.py has the same
definitions as plain loops.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from lidar_scene_elm.scan.ring import FAR, RING_SIZE

DEGREES = np.arange(RING_SIZE)
UNIT = np.exp(1j * np.radians(DEGREES)).astype(np.complex64)
_HALF_TURN = 180


def _bell(distances: np.ndarray, width: float) -> np.ndarray:
    # Tails are cut, because products with denormal numbers are very slow.
    return np.exp(-0.5 * (distances / width) ** 2).round(4).astype(np.float32)


@lru_cache(maxsize=32)
def row_starts(rows: int, width: int) -> np.ndarray:
    """Add this column to per-row indices to `take` from a whole batch."""
    return np.arange(rows)[:, None] * width


def _histograms(bins: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """The weights [N, 360], summed by bin in each row: [N, size]."""
    flat = (bins + row_starts(len(bins), size)).ravel()
    return np.bincount(flat, weights.ravel(), len(bins) * size).astype(np.float32).reshape(-1, size)


# Straight surfaces

_REACH = 4  # degrees to each side of a point, over which its surface must be straight
_TRIANGLE = (DEGREES + np.array([[-_REACH], [0], [_REACH], [-_REACH]])) % RING_SIZE  # closed
_TRIANGLE_UNITS = UNIT[_TRIANGLE]
_MOST_DETOUR = 1.02  # the way through the middle point, over the direct way
_MOST_LOPSIDED = 0.8  # drops range jumps, whose three points also lie nearly on a line
_LONGEST_CHORD = 1.5  # metres, so that one far wall does not outvote the rest


def straight_segments(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each degree, the metres of straight surface there and its normal, 0..179 degrees.

    A surface is straight where the triangle of a point and its two neighbours is flat.
    [N, 360] gives [N, 360] twice.
    """
    corner_ranges = rings.take(_TRIANGLE, axis=1)  # [N, 4, 360]
    corners = corner_ranges * _TRIANGLE_UNITS
    sides = corners[:, 1:] - corners[:, :3]  # [N, 3, 360]
    lengths = np.abs(sides)
    before, after, chord = lengths[:, 0], lengths[:, 1], lengths[:, 2]
    straight = before + after < _MOST_DETOUR * chord
    straight &= np.maximum(before, after) < _MOST_LOPSIDED * chord
    straight &= np.maximum.reduce(corner_ranges, axis=1) < FAR
    chord_angles = np.arctan2(sides[:, 2].imag, sides[:, 2].real)
    # Three quarter turns give a positive normal, and the half rounds it.
    normals = (chord_angles * (180 / np.pi) + 270.5).astype(np.intp) % _HALF_TURN
    return np.minimum(chord, _LONGEST_CHORD) * straight / (2 * _REACH), normals


# The wall frame

_AXIS_STEP = 2  # degrees between the directions that are voted on
_VOTE_WIDTH = 4  # degrees


def _direction_votes() -> np.ndarray:
    """[180, 90]. A wall votes for directions near its own, and by half for those square to it."""
    normals, directions = DEGREES[:_HALF_TURN, None], DEGREES[:_HALF_TURN:_AXIS_STEP]
    apart = np.abs((normals - directions + 90) % _HALF_TURN - 90)
    return _bell(apart, _VOTE_WIDTH) + _bell(90 - apart, _VOTE_WIDTH) / 2


_VOTES = _direction_votes()
_VOTES_READ_AT = np.array([0, 10, 20, 44, 70, 80, 90, 100, 110, 136, 160, 170])
_FLIPS = np.array([DEGREES, -DEGREES, _HALF_TURN - DEGREES, _HALF_TURN + DEGREES]) % RING_SIZE
_NEAR_WALL_AND_LONG_VIEW = np.ascontiguousarray((UNIT.imag - UNIT.real)[_FLIPS].T)  # [360, 4]


def wall_frame(
    rings: np.ndarray, lengths: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn and flip each ring into its wall frame.

    Returns the indices that `take` the rings there [N, 360], the main walls' normal in degrees
    [N, 1], and the votes for twelve directions in that frame [N, 12].
    """
    starts = row_starts(len(rings), RING_SIZE)
    votes = _histograms(normals, lengths, _HALF_TURN) @ _VOTES  # [N, 90]
    axis = _AXIS_STEP * votes.argmax(axis=1)[:, None]
    turned = (axis + DEGREES) % RING_SIZE + starts
    flip_merits = np.log(rings.take(turned)) @ _NEAR_WALL_AND_LONG_VIEW  # [N, 4]
    order = turned.take(_FLIPS.take(flip_merits.argmax(axis=1), axis=0) + starts)
    read_at = order.take(_VOTES_READ_AT, axis=1) % _HALF_TURN // _AXIS_STEP
    return order, axis, votes.take(read_at + row_starts(len(rings), votes.shape[1]))


# Walls by side and distance. The sides are +x, -x, +y and -y, and a fifth holds the askew walls.

_SIDES, _BINS, _BINS_PER_METRE, _PEAK_BINS = 4, 101, 10, 60
_SQUARE_WITHIN = 12  # degrees
_OFF_X = np.abs((DEGREES + 90) % _HALF_TURN - 90)
# These three tables turn a normal and a bearing into a bin: a wall faces x, faces y, or is askew.
_FACING = RING_SIZE * np.select([_OFF_X < _SQUARE_WITHIN, _OFF_X > 90 - _SQUARE_WITHIN], [0, 1], 2)
_BINS_PER_RANGE = _BINS_PER_METRE * np.abs(np.concatenate([UNIT.real, UNIT.imag, 0 * UNIT.real]))
_FIRST_BIN = _BINS * np.concatenate([UNIT.real < 0, 2 + (UNIT.imag < 0), np.full(RING_SIZE, 4)])
_BAND_EDGES = [4, 7, 10, 14, 19, 25, 33, 45]  # bins
_PEAK_WIDTH = 1.2  # bins
_PEAKS_AND_BANDS = np.hstack(
    [
        _bell(np.arange(_BINS)[:, None] - np.arange(_PEAK_BINS), _PEAK_WIDTH),
        np.eye(9, dtype=np.float32)[np.searchsorted(_BAND_EDGES, np.arange(_BINS), "right")],
    ]
)
_PEAK_METRES = (np.arange(_PEAK_BINS, dtype=np.float32) + 0.5) / _BINS_PER_METRE


def wall_distances(ranges: np.ndarray, lengths: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """On each side: the strongest wall, and the metres of wall by distance.

    The arguments [N, 360] are in the wall frame. The result [N, 47] holds the feature groups
    wall_distance to askew_wall.
    """
    cases = _FACING.take(normals) + DEGREES
    bins = (ranges * _BINS_PER_RANGE.take(cases)).astype(np.intp) + _FIRST_BIN.take(cases)
    metres_of_wall = _histograms(bins, lengths, (_SIDES + 1) * _BINS).reshape(-1, _SIDES + 1, _BINS)
    summed = metres_of_wall @ _PEAKS_AND_BANDS  # [N, 5, 60 + 9]
    peaks, bands = summed[:, :_SIDES, :_PEAK_BINS], summed[:, :, _PEAK_BINS:]
    wall_distance = _PEAK_METRES.take(peaks.argmax(axis=2))
    wall_spacing = wall_distance[:, ::2] + wall_distance[:, 1::2]
    wall_length = np.maximum.reduce(peaks, axis=2)
    wall_bands = bands[:, :_SIDES].reshape(len(ranges), -1)
    askew_wall = bands[:, _SIDES, :1]
    return np.concatenate([wall_distance, wall_spacing, wall_length, wall_bands, askew_wall], 1)
