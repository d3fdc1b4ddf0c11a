"""A door, and where a robot is in relation to it. Points are complex numbers, in metres."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from lidar_scene_elm.scan.se2 import SE2

SAME_DOOR, SAME_DIRECTION = 0.5, 0.75
"""Metres, and a cosine, within which two sightings or two maps show one door."""

_BAND, _BEYOND_THE_WALL = 0.35, 0.25  # a doorway reaches this far from the line, or from the wall
_BESIDE_THE_JAMB, _BLUR = 0.15, 0.04  # metres of doorway past a jamb, and of its soft edge
# The course may pass this far beside a jamb, and must cross the threshold at least this steeply.
_AIM, _ACROSS = math.radians(25), math.radians(25)


def confidence_of(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


class Door(NamedTuple):
    id: int
    jambs: tuple[complex, complex]  # right, then left, as seen along `yaw`
    confidence: float = 1.0
    depth: float = 0.1  # of the wall

    @property
    def position(self) -> complex:
        return (self.jambs[0] + self.jambs[1]) / 2

    @property
    def width(self) -> float:
        return abs(self.jambs[1] - self.jambs[0])

    @property
    def through(self) -> complex:
        """The unit vector of the way through."""
        return (self.jambs[1] - self.jambs[0]) / self.width * -1j

    @property
    def yaw(self) -> float:
        return cmath.phase(self.through)

    @property
    def band(self) -> float:
        """How far the doorway reaches on each side of the line between the jambs."""
        return max(_BAND, self.depth / 2 + _BEYOND_THE_WALL)

    def moved(self, by: Callable[[Any], Any] | SE2) -> Door:
        return self._replace(jambs=(by(self.jambs[0]), by(self.jambs[1])))

    def offset(self, point: Any) -> Any:
        """From the middle: through + i sideways. Of a point, or of an array of them."""
        return (point - self.position) / self.through

    def in_doorway(self, offset: Any) -> Any:
        beside = self.width / 2 + _BESIDE_THE_JAMB
        return (abs(offset.real) < self.band) & (abs(offset.imag) < beside)

    def holds(self, point: complex, further: float = 0.0) -> float:
        """The probability that the point is in the doorway, if this is a door."""
        offset = self.offset(point)
        outside = max(
            abs(offset.real) - self.band - further,
            abs(offset.imag) - self.width / 2 - _BESIDE_THE_JAMB,
        )
        return 0.5 - math.tanh(outside / (2 * _BLUR)) / 2

    def distance_ahead(self, point: complex, course: complex) -> float:
        """Metres to the middle, or infinity unless the course leads roughly through the door."""
        offset, course = self.offset(point), course / self.through
        towards = course.real if offset.real < 0 else -course.real
        bearings = [cmath.phase((1j * side * self.width / 2 - offset) / course) for side in (-1, 1)]
        aimed = min(bearings) < _AIM and max(bearings) > -_AIM
        before_it = (-offset / course).real > 0 or abs(offset) < self.width / 2
        return abs(offset) if aimed and before_it and towards > math.sin(_ACROSS) else math.inf
