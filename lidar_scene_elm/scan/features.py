"""Geometric features of cleaned rings, which do not change when a scene is turned or mirrored.

Every function takes a batch. One scan costs what its numpy calls cost, whatever their size, so
work is gathered into few calls with tables that are built once.

Stored models depend on every value here. A change is a new feature set beside this one.
"""

from __future__ import annotations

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


def _grid(xs: list[float], ys: list[float]) -> np.ndarray:
    return np.array([complex(x, y) for x in xs for y in ys], np.complex64)


_SECTORS = np.roll(DEGREES, 7).reshape(24, 15).T
_NEXT_AND_OPPOSITE = (DEGREES + np.array([[1], [180]])) % RING_SIZE
_RANKS = np.concatenate(
    [
        row * RING_SIZE + np.array(ranks)
        for row, ranks in enumerate(
            [
                [0, 12, 28, 50, 75, 100, 125, 150, 170, 200, 240, 280, 310, 335, 359],  # ranges
                [180, 240, 280, 305, 320, 335, 345, 352, 357],  # steps between neighbours
                [0, 20, 50, 100, 180, 260, 320, 359],  # chords through the lidar
                [4, 20, 60, 180, 300, 340, 355],  # across the walls
                [4, 20, 60, 180, 300, 340, 355],  # along the walls
            ]
        )
    ]
)
_AXES = np.array([UNIT.real, UNIT.imag])
_ACROSS_THE_GAP = np.arange(100, 261)
_GAP_PROBES = _grid([-1.5, -0.9, -0.45, 0, 0.45, 0.9, 1.5], [-1.2, -0.7, -0.3, 0, 0.3, 0.7, 1.2])
_WALL_PROBES = np.concatenate(
    [
        _grid([-1.0, -0.45, 0, 0.45, 1.0], [-1.0, -0.45, 0.45, 1.0]),
        _grid([-2.4, -1.4, -0.6, 0.2, 1.0], [-3.2, -2.0, 2.0, 3.2, 5.0]),
        _grid([-3.5, -2.3, 1.8, 2.8], [-0.8, 0, 0.8]),
    ]
)[None]
_FARTHEST_PROBE_READING = 1.8
_BLIND_REAR = np.where(DEGREES < FRONT_SIZE, 0, FAR).astype(np.float32)


def geometric_features(rings: np.ndarray) -> np.ndarray:
    """A row of features for each row of 360 cleaned ranges."""
    lengths, normals = straight_segments(rings)
    order, axis, squareness = wall_frame(rings, lengths, normals)
    ranges = rings.take(order)
    sectors = ranges.take(_SECTORS, axis=1)
    gap, gap_probes = _narrowest_gap(ranges)
    probes = np.concatenate([gap_probes, _WALL_PROBES.repeat(len(rings), axis=0)], axis=1)
    columns = [
        squareness,
        wall_distances(ranges, lengths.take(order), normals.take(order) - axis),
        np.minimum.reduce(sectors, axis=1),
        np.maximum.reduce(sectors, axis=1),
        _quantiles(ranges),
        _clearances(ranges, probes),
        *gap,
    ]
    features = np.concatenate(columns, axis=1)
    features *= 3
    return np.arcsinh(features, out=features)  # linear near zero, logarithmic far away


def front_features(rings: np.ndarray) -> np.ndarray:
    """The same features, of the front vector alone."""
    return geometric_features(np.maximum(rings, _BLIND_REAR))


def _quantiles(ranges: np.ndarray) -> np.ndarray:
    own = ranges[:, None]
    planes = np.empty((len(ranges), 5, RING_SIZE), np.float32)
    planes[:, 0] = ranges
    others = ranges.take(_NEXT_AND_OPPOSITE, axis=1)
    np.add(others, own, out=planes[:, 1:3])
    np.divide(20 * np.abs(others[:, 0] - ranges), planes[:, 1], out=planes[:, 1])
    np.multiply(own * (own < FAR), _AXES, out=planes[:, 3:])
    planes.sort()
    return planes.reshape(len(ranges), -1).take(_RANKS, axis=1)


def _narrowest_gap(ranges: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Describe the gap from the nearest point to the far side, and lay a grid of probes on it.

    In a doorway this gap joins the jambs, and space opens on both sides of it.
    """
    points, starts = ranges * UNIT, row_starts(len(ranges), RING_SIZE)
    nearest = ranges.argmin(axis=1)[:, None]
    first = points.take(nearest + starts)
    spans = points.take((nearest + _ACROSS_THE_GAP) % RING_SIZE + starts) - first
    shortest = np.abs(spans).argmin(axis=1)[:, None]
    span = spans.take(shortest + row_starts(len(ranges), len(_ACROSS_THE_GAP)))
    width = np.abs(span)
    direction = span / width
    middle = first / direction + width / 2  # seen from the lidar, along and through the gap
    grid = np.where(middle.imag < 0, _GAP_PROBES, _GAP_PROBES.conj())
    offsets = np.abs(np.concatenate([middle, direction], axis=1).view(np.float32))
    return [width, np.minimum(width, 0.8), np.minimum(offsets, 1)], (middle + grid) * direction


def _clearances(ranges: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """How far each probe is from the nearest point: |p - q|² = |p|² - 2 p·q + |q|²."""
    points = np.empty((len(ranges), 3, RING_SIZE), np.float32)
    np.multiply(ranges[:, None], -2 * _AXES, out=points[:, :2])
    np.multiply(ranges, ranges, out=points[:, 2])
    places = np.ones((len(ranges), 3, probes.shape[1]), np.float32)
    places[:, 0], places[:, 1] = probes.real, probes.imag
    squares = np.minimum.reduce(points.transpose(0, 2, 1) @ places, axis=1) + np.abs(probes) ** 2
    return np.sqrt(np.minimum(np.abs(squares), _FARTHEST_PROBE_READING**2))


FEATURE_COUNT = geometric_features(np.ones((1, RING_SIZE), np.float32)).shape[1]
