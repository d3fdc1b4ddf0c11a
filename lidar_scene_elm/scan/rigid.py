"""Rigid motions on the floor. Points are complex numbers, in metres."""

from __future__ import annotations

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

AT_REST = 0.02
"""Metres and radians together: the noise of a parked robot's poses."""

LONGEST_STEP = 3.0
"""Metres between two poses. A longer one is a jump, since little of the old view is left."""


class Rigid(NamedTuple):
    """A pose, or the step from one pose to another: turn about the origin, then shift."""

    shift: complex = 0j
    turn: float = 0.0

    def __call__(self, points: Any) -> Any:
        return points * cmath.rect(1, self.turn) + self.shift

    def then(self, step: Rigid) -> Rigid:
        """After a step that is given in this pose's own frame."""
        return Rigid(self(step.shift), self.turn + step.turn)

    def step_to(self, other: Rigid) -> Rigid:
        shift = (other.shift - self.shift) * cmath.rect(1, -self.turn)
        return Rigid(shift, wrapped(other.turn - self.turn))

    def onto(self, other: Rigid) -> Rigid:
        """The change of frame that makes this pose the other."""
        return other.then(self.inverse())

    def inverse(self) -> Rigid:
        return self.step_to(Rigid())

    @property
    def size(self) -> float:
        """Metres and radians together."""
        return abs(self.shift) + abs(self.turn)

    def times(self, factor: float) -> Rigid:
        return Rigid(self.shift * factor, self.turn * factor)


def driven_along(places: np.ndarray) -> np.ndarray:
    """Metres up to each position. Unknown ones are NaN, and a jump counts little."""
    steps = np.nan_to_num(np.abs(np.diff(places, prepend=places[0])))
    return np.minimum(steps, LONGEST_STEP).cumsum()


def wrapped(angle: float) -> float:
    """The same angle within half a turn of zero."""
    return math.remainder(angle, math.tau)
