"""A ring as points on surfaces, which is the form in which scans are matched."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import DIRECTIONS

_REACH = 12.0  # metres; further out, a degree of the ring is wider than a wall is thick
_SPACING = 0.1  # metres of surface that are averaged into a point, so near walls weigh no more
_NOISE = 0.08  # metres that neighbours on one surface may be apart, however near they are
_GRAZING = 5.0  # times the arc between them, as on a wall that the beams meet at 11°
_SMALLEST_THING = 0.3  # metres across; a smaller one may be a leg that walks
_METRES_PER_FACING = 0.3  # what a difference of 60° in facing counts in `nearest`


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
        arcs = np.minimum(ranges[1:], ranges[:-1]) * np.minimum(degrees[1:] - degrees[:-1], 3)
        breaks = steps > _NOISE + arcs * (_GRAZING * math.pi / 180)
        along = np.concatenate([[0], (steps / _SPACING + breaks).cumsum()]).astype(np.intp)
        firsts = np.concatenate([[True], along[1:] != along[:-1]]).nonzero()[0]
        means = np.add.reduceat(points, firsts) / np.add.reduceat(_ONES[: len(points)], firsts)

        things = np.concatenate([[0], breaks.cumsum()])[firsts]
        links = (means[1:] - means[:-1]) * (things[1:] == things[:-1])
        tangents = np.zeros(len(means), np.complex64)
        tangents[1:] = links
        tangents[:-1] += links
        lengths = np.abs(tangents)
        large = np.bincount(things, lengths)[things] > 2 * _SMALLEST_THING
        large &= lengths > 0
        return cls(means[large], tangents[large] * (1j / lengths[large]))

    def at(self, chosen: np.ndarray | slice) -> Surfaces:
        return Surfaces(self.points[chosen], self.normals[chosen])

    def moved(self, by: Rigid) -> Surfaces:
        turn = cmath.rect(1, by.turn)
        return Surfaces(self.points * turn + complex(by.shift), self.normals * turn)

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
