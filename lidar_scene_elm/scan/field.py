"""The field of view over time, and which way a lidar with a blind side is read."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.scan.blind import sectors
from lidar_scene_elm.scan.ring import RING_SIZE, front_of

_FRONT_COVERED, _WIDE = 170, 45  # degrees


class FieldOfView:
    """All that the headers have covered, so that a scan whose span shrinks faces no other way."""

    def __init__(self) -> None:
        self._covered = np.zeros(RING_SIZE, bool)
        self._last: tuple[np.ndarray | None, np.ndarray | None] = (None, None)
        self._facing = 0

    def facing(self, visible: np.ndarray, blind: np.ndarray) -> int:
        """A lidar that faces sideways or backwards is read as if the robot faced that way."""
        if visible is self._last[0] and blind is self._last[1]:
            return self._facing
        self._last, self._covered, self._facing = (visible, blind), self._covered | visible, 0
        start, width = max(
            sectors(~self._covered | blind), key=lambda each: each[1], default=(0, 0)
        )
        seen = (np.arange(RING_SIZE) - start) % RING_SIZE >= width
        lost_front = np.count_nonzero(front_of(seen)) < min(_FRONT_COVERED, RING_SIZE - width - 11)
        if width > _WIDE and lost_front:
            self._facing = round(start + (width - 1) / 2 + 90) % RING_SIZE
        return self._facing
