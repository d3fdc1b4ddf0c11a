"""The feature set `geometric`: walls, ranges, the narrowest gap and the free space of a ring.

Everything is measured in the wall frame (walls.py), so turning or mirroring a scene changes the
features only where it tips a rounding or a tie. Shapes are in brackets, with N for the rings of
the batch. One scan costs what its numpy calls cost, whatever their size, so work is gathered into
few calls with tables that are built once. test/plain_features.py has the same as plain loops.

Stored models depend on every value here. A change is a new feature set in inputs.py.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.ring import FAR, FRONT_SIZE, RING_SIZE
from lidar_scene_elm.scan.walls import (
    DEGREES,
    UNIT,
    row_starts,
    straight_segments,
    wall_distances,
    wall_frame,
)


class FeatureGroup(NamedTuple):
    name: str
    size: int
    unit: str
    definition: str


FEATURE_GROUPS = (
    FeatureGroup("wall_directions", 12, "m", "Straight wall that faces each of twelve directions"),
    FeatureGroup("wall_distance", 4, "m", "To the longest wall on each side: +x, -x, +y, -y"),
    FeatureGroup("wall_spacing", 2, "m", "Between the opposite ones of those walls"),
    FeatureGroup("wall_length", 4, "m", "Of each of those walls"),
    FeatureGroup("wall_bands", 36, "m", "Straight wall on each side, in nine bands of distance"),
    FeatureGroup("askew_wall", 1, "m", "Straight wall that is square to neither axis"),
    FeatureGroup("sector_nearest", 24, "m", "The shortest range in each sector of 15°"),
    FeatureGroup("sector_farthest", 24, "m", "The longest range in each sector of 15°"),
    FeatureGroup("ranges", 15, "m", "Quantiles of the ranges"),
    FeatureGroup("steps", 9, "tenths", "Upper quantiles of the relative step to the next range"),
    FeatureGroup("chords", 8, "m", "Quantiles of a range plus the opposite one"),
    FeatureGroup("extent_x", 7, "m", "Quantiles of the points' x"),
    FeatureGroup("extent_y", 7, "m", "Quantiles of the points' y"),
    FeatureGroup("gap_clearance", 49, "m", "To the nearest point, from probes round the gap"),
    FeatureGroup("wall_clearance", 57, "m", "The same, from probes fixed in the wall frame"),
    FeatureGroup("gap_width", 2, "m", "Of the narrowest gap, as it is and capped at 0.8 m"),
    FeatureGroup("gap_offset", 2, "m", "From the lidar to its middle, along it and through it"),
    FeatureGroup("gap_direction", 2, "1", "Its cosine and sine in the wall frame, without sign"),
)
"""The columns, in order. The ELM reads arcsinh(3 × value)."""

FEATURE_COUNT = sum(group.size for group in FEATURE_GROUPS)


def geometric_features(rings: np.ndarray) -> np.ndarray:
    """A row of features for each row of cleaned ranges: [N, 360] gives [N, FEATURE_COUNT]."""
    lengths, normals = straight_segments(rings)
    order, axis, wall_directions = wall_frame(rings, lengths, normals)
    ranges = rings.take(order)
    sectors = ranges.take(_SECTORS, axis=1)  # [N, 15, 24]
    gap = narrowest_gap(ranges)
    probes = np.concatenate([gap.probes(), WALL_PROBES.repeat(len(rings), axis=0)], axis=1)
    columns = [
        wall_directions,
        wall_distances(ranges, lengths.take(order), normals.take(order) - axis),
        np.minimum.reduce(sectors, axis=1),
        np.maximum.reduce(sectors, axis=1),
        _quantiles(ranges),
        _clearances(ranges, probes),
        *gap.columns(),
    ]
    features = np.concatenate(columns, axis=1)
    features *= 3
    return np.arcsinh(features, out=features)  # linear near zero, logarithmic far away


def front_features(rings: np.ndarray) -> np.ndarray:
    """The same features, of the front vector alone."""
    return geometric_features(np.maximum(rings, _BLIND_REAR))


_BLIND_REAR = np.where(DEGREES < FRONT_SIZE, 0, FAR).astype(np.float32)
_SECTORS = np.roll(DEGREES, 7).reshape(24, 15).T
_AXES = np.array([UNIT.real, UNIT.imag])
_NEXT_AND_OPPOSITE = (DEGREES + np.array([[1], [180]])) % RING_SIZE

RANKS = {
    "ranges": [0, 12, 28, 50, 75, 100, 125, 150, 170, 200, 240, 280, 310, 335, 359],
    "steps": [180, 240, 280, 305, 320, 335, 345, 352, 357],
    "chords": [0, 20, 50, 100, 180, 260, 320, 359],
    "extent_x": [4, 20, 60, 180, 300, 340, 355],
    "extent_y": [4, 20, 60, 180, 300, 340, 355],
}
"""Which of 360 sorted values each group of quantiles reads."""

_FLAT_RANKS = np.concatenate([n * RING_SIZE + np.array(r) for n, r in enumerate(RANKS.values())])


def _quantiles(ranges: np.ndarray) -> np.ndarray:
    """The groups of RANKS, with one sort for all: [N, 360] gives [N, 46]."""
    measures = np.empty((len(ranges), len(RANKS), RING_SIZE), np.float32)
    steps, steps_and_chords, extents = measures[:, 1], measures[:, 1:3], measures[:, 3:]
    own, next_and_opposite = ranges[:, None], ranges.take(_NEXT_AND_OPPOSITE, axis=1)
    measures[:, 0] = ranges
    np.add(next_and_opposite, own, out=steps_and_chords)  # a step is divided by that sum
    np.divide(20 * np.abs(next_and_opposite[:, 0] - ranges), steps, out=steps)
    np.multiply(np.where(own < FAR, own, 0), _AXES, out=extents)
    measures.sort()
    return measures.reshape(len(ranges), -1).take(_FLAT_RANKS, axis=1)


def _grid(xs: list[float], ys: list[float]) -> np.ndarray:
    return np.array([complex(x, y) for x in xs for y in ys], np.complex64)


# A probe is a spot whose distance to the nearest point is measured.
GAP_PROBES = _grid([-1.5, -0.9, -0.45, 0, 0.45, 0.9, 1.5], [-1.2, -0.7, -0.3, 0, 0.3, 0.7, 1.2])
WALL_PROBES = np.concatenate(
    [
        _grid([-1.0, -0.45, 0, 0.45, 1.0], [-1.0, -0.45, 0.45, 1.0]),
        _grid([-2.4, -1.4, -0.6, 0.2, 1.0], [-3.2, -2.0, 2.0, 3.2, 5.0]),
        _grid([-3.5, -2.3, 1.8, 2.8], [-0.8, 0, 0.8]),
    ]
)[None]
_FARTHEST_PROBE_READING = 1.8  # metres; beyond it all space is alike
_ACROSS_THE_GAP = np.arange(100, 261)  # degrees from the nearest point


class NarrowestGap(NamedTuple):
    """Each field is [N, 1]. In a doorway this gap joins the jambs."""

    width: np.ndarray
    direction: np.ndarray  # complex, in the wall frame
    middle: np.ndarray  # complex: seen from the lidar, along the gap and through it

    def probes(self) -> np.ndarray:
        """[N, 49] in the wall frame, mirrored so that the lidar is always on the same side."""
        grid = np.where(self.middle.imag < 0, GAP_PROBES, GAP_PROBES.conj())
        return (self.middle + grid) * self.direction

    def columns(self) -> list[np.ndarray]:
        offset_and_direction = np.concatenate([self.middle, self.direction], 1).view(np.float32)
        return [self.width, np.minimum(self.width, 0.8), np.minimum(abs(offset_and_direction), 1)]


def narrowest_gap(ranges: np.ndarray) -> NarrowestGap:
    """The shortest span from the nearest point to the far side of the lidar."""
    points, starts = ranges * UNIT, row_starts(len(ranges), RING_SIZE)
    nearest = ranges.argmin(axis=1)[:, None]
    near_end = points.take(nearest + starts)
    spans = points.take((nearest + _ACROSS_THE_GAP) % RING_SIZE + starts) - near_end  # [N, 161]
    shortest = np.abs(spans).argmin(axis=1)[:, None]
    span = spans.take(shortest + row_starts(len(ranges), len(_ACROSS_THE_GAP)))
    width = np.abs(span)
    direction = span / width
    return NarrowestGap(width, direction, near_end / direction + width / 2)


def _clearances(ranges: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """How far each probe q [N, P] is from the nearest point p: |p - q|² = |p|² - 2 p·q + |q|²."""
    points = np.empty((len(ranges), 3, RING_SIZE), np.float32)  # -2 x, -2 y, |p|²
    np.multiply(ranges[:, None], -2 * _AXES, out=points[:, :2])
    np.multiply(ranges, ranges, out=points[:, 2])
    places = np.ones((len(ranges), 3, probes.shape[1]), np.float32)  # x, y, 1
    places[:, 0], places[:, 1] = probes.real, probes.imag
    squares = np.minimum.reduce(points.transpose(0, 2, 1) @ places, axis=1) + np.abs(probes) ** 2
    return np.sqrt(np.minimum(np.abs(squares), _FARTHEST_PROBE_READING**2))
