"""The trail of earlier releases, which also marks the doors passed, and needs no ROS."""

from __future__ import annotations

from collections import deque

from lidar_scene_elm.base.labels import DOORWAY

MAX_STEPS, MAX_DOORS = 1500, 200
_STEP_METRES = 0.2
_SAME_DOOR_METRES = 0.7


class Trail:
    def __init__(self) -> None:
        self.steps: deque[tuple[complex, str]] = deque(maxlen=MAX_STEPS)
        self.doors: deque[complex] = deque(maxlen=MAX_DOORS)
        self._door_entered_at: complex | None = None

    def add(self, position: complex, label: str) -> None:
        if not self.steps or abs(position - self.steps[-1][0]) >= _STEP_METRES:
            self.steps.append((position, label))
        if label == DOORWAY and self._door_entered_at is None:
            self._door_entered_at = position
        elif label != DOORWAY and self._door_entered_at is not None:
            middle, self._door_entered_at = (self._door_entered_at + position) / 2, None
            if all(abs(middle - door) > _SAME_DOOR_METRES for door in self.doors):
                self.doors.append(middle)
