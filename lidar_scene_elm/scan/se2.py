"""SE(2) poses. Points are complex numbers, in metres."""

from __future__ import annotations

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

AT_REST = 0.02
"""Metres and radians together: the noise of a parked robot's poses."""

LONGEST_STEP = 3.0
"""Metres between two poses. A longer one is a jump, since little of the old view is left."""


class SE2(NamedTuple):
    """A pose, or the step from one pose to another: a rotation by `yaw`, then a translation."""

    xy: complex = 0j
    yaw: float = 0.0

    def __call__(self, points: Any) -> Any:
        return points * cmath.rect(1, self.yaw) + self.xy

    def compose(self, step: SE2) -> SE2:
        """After a step that is given in this pose's own frame."""
        return SE2(self(step.xy), self.yaw + step.yaw)

    def between(self, other: SE2) -> SE2:
        shift = (other.xy - self.xy) * cmath.rect(1, -self.yaw)
        return SE2(shift, wrapped(other.yaw - self.yaw))

    def align_to(self, other: SE2) -> SE2:
        """The change of frame that makes this pose the other."""
        return other.compose(self.inverse())

    def inverse(self) -> SE2:
        return self.between(SE2())

    @property
    def size(self) -> float:
        """Metres and radians together."""
        return abs(self.xy) + abs(self.yaw)

    def times(self, factor: float) -> SE2:
        return SE2(self.xy * factor, self.yaw * factor)


def driven_along(places: np.ndarray) -> np.ndarray:
    """Metres up to each position. Unknown ones are NaN, and a jump counts little."""
    steps = np.nan_to_num(np.abs(np.diff(places, prepend=places[0])))
    return np.minimum(steps, LONGEST_STEP).cumsum()


def wrapped(angle: float) -> float:
    """The same angle within half a turn of zero."""
    return math.remainder(angle, math.tau)
