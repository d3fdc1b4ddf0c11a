"""The straight walls in a batch of rings, and the frame that they define."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from lidar_scene_elm.scan.ring import FAR, RING_SIZE

DEGREES = np.arange(RING_SIZE)
UNIT = np.exp(1j * np.radians(DEGREES)).astype(np.complex64)

_REACH = 4  # degrees to each side of a point, over which its surface must be straight
_TRIPLES = (DEGREES + np.array([[-_REACH], [0], [_REACH], [-_REACH]])) % RING_SIZE
_TRIPLE_UNITS = UNIT[_TRIPLES]
_HALF_TURN = 180


def _bell(distances: np.ndarray, width: float) -> np.ndarray:
    # Tails are cut, because products with denormal numbers are very slow.
    return np.exp(-0.5 * (distances / width) ** 2).round(4).astype(np.float32)


def _direction_votes() -> np.ndarray:
    """A wall votes for directions near its own, and by half for those square to it."""
    apart = np.abs((DEGREES[:_HALF_TURN, None] - DEGREES[:_HALF_TURN:2] + 90) % _HALF_TURN - 90)
    return _bell(apart, 4) + _bell(90 - apart, 4) / 2


_VOTES = _direction_votes()
_VOTES_READ_AT = np.array([0, 10, 20, 44, 70, 80, 90, 100, 110, 136, 160, 170])
_FLIPS = np.array([DEGREES, -DEGREES, _HALF_TURN - DEGREES, _HALF_TURN + DEGREES]) % RING_SIZE
_NEAR_WALL_AND_LONG_VIEW = np.ascontiguousarray((UNIT.imag - UNIT.real)[_FLIPS].T)

# Walls are sorted into the four sides of the wall frame, and a fifth for the askew.
_BINS, _BINS_PER_METRE, _PEAK_BINS = 101, 10, 60
_ASKEW = np.abs((DEGREES + 90) % _HALF_TURN - 90)
_KIND = RING_SIZE * np.where(_ASKEW < 12, 0, np.where(_ASKEW > 78, 1, 2))
_BIN_SCALE = _BINS_PER_METRE * np.abs(np.concatenate([UNIT.real, UNIT.imag, 0 * UNIT.real]))
_BIN_START = _BINS * np.concatenate([UNIT.real < 0, 2 + (UNIT.imag < 0), np.full(RING_SIZE, 4)])
_BAND_OF_BIN = np.searchsorted([4, 7, 10, 14, 19, 25, 33, 45], np.arange(_BINS), "right")
_PEAKS_AND_BANDS = np.hstack(
    [
        _bell(np.arange(_BINS)[:, None] - np.arange(_PEAK_BINS), 1.2),
        np.eye(9, dtype=np.float32)[_BAND_OF_BIN],
    ]
)
_PEAK_METRES = (np.arange(_PEAK_BINS, dtype=np.float32) + 0.5) / _BINS_PER_METRE


@lru_cache(maxsize=32)
def row_starts(rows: int, width: int) -> np.ndarray:
    """Add this column to per-row indices to `take` from a whole batch."""
    return np.arange(rows)[:, None] * width


def straight_segments(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each degree, the metres of straight surface there and its normal, 0..179 degrees."""
    triples = rings.take(_TRIPLES, axis=1)
    corners = triples * _TRIPLE_UNITS
    sides = corners[:, 1:] - corners[:, :3]
    lengths = np.abs(sides)
    before, after, chord = lengths[:, 0], lengths[:, 1], lengths[:, 2]
    # The second test drops range jumps, whose three points also lie nearly on a line.
    straight = (before + after < 1.02 * chord) & (np.maximum(before, after) < 0.8 * chord)
    straight &= np.maximum.reduce(triples, axis=1) < FAR
    angles = np.arctan2(sides[:, 2].imag, sides[:, 2].real)
    normals = (angles * (180 / np.pi) + 270.5).astype(np.intp) % _HALF_TURN
    return np.minimum(chord, 1.5) * straight / (2 * _REACH), normals


def wall_frame(
    rings: np.ndarray, lengths: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn and flip each ring, so that +x faces the nearer main wall and +y the longer view.

    Returns the indices that do so, the main walls' normal, and the votes for other directions.
    """
    starts = row_starts(len(rings), RING_SIZE)
    votes = _histograms(normals, lengths, _HALF_TURN) @ _VOTES
    axis = 2 * votes.argmax(axis=1)[:, None]
    turned = (axis + DEGREES) % RING_SIZE + starts
    flip = (np.log(rings.take(turned)) @ _NEAR_WALL_AND_LONG_VIEW).argmax(axis=1)
    order = turned.take(_FLIPS.take(flip, axis=0) + starts)
    read_at = order.take(_VOTES_READ_AT, axis=1) % _HALF_TURN // 2
    return order, axis, votes.take(read_at + row_starts(len(rings), _HALF_TURN // 2))


def wall_distances(ranges: np.ndarray, lengths: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """On each side in the wall frame: the strongest wall, and the metres of wall by distance."""
    kinds = _KIND.take(normals) + DEGREES
    bins = (ranges * _BIN_SCALE.take(kinds)).astype(np.intp) + _BIN_START.take(kinds)
    sides = _histograms(bins, lengths, 5 * _BINS).reshape(-1, 5, _BINS) @ _PEAKS_AND_BANDS
    peaks = sides[:, :4, :_PEAK_BINS]
    distances = _PEAK_METRES.take(peaks.argmax(axis=2))
    columns = [
        distances,
        distances[:, ::2] + distances[:, 1::2],
        np.maximum.reduce(peaks, axis=2),
        sides[:, :4, _PEAK_BINS:].reshape(len(ranges), -1),
        sides[:, 4, _PEAK_BINS, None],
    ]
    return np.concatenate(columns, axis=1)


def _histograms(bins: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    flat = (bins + row_starts(len(bins), size)).ravel()
    return np.bincount(flat, weights.ravel(), len(bins) * size).astype(np.float32).reshape(-1, size)
