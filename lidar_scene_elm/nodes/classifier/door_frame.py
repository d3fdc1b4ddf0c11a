"""The frame in which doors and the trail go out."""

from __future__ import annotations

from collections.abc import Sequence

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.register import KnownDoor
from lidar_scene_elm.scan.sweep import Observation, Sweep


class DoorFrame:
    """The odometry's while the poses come from it. Else the scan's, as TF knows no other."""

    def __init__(self) -> None:
        self.name = ""  # until there is a pose
        self._sweep: Sweep | None = None  # the last with a pose, if the frame is the scan's

    @property
    def moves(self) -> bool:
        return self._sweep is not None

    @property
    def up(self) -> int:
        return self._sweep.mount.handedness if self._sweep else 1

    def follow(self, seen: Observation, lidar_frame: str) -> None:
        if seen.position is not None:
            self.name = (seen.odometry_frame or lidar_frame).lstrip("/")
            self._sweep = None if seen.odometry_frame else seen.sweep

    def point(self, point: complex) -> complex:
        return self._sweep.in_own_frame(point) if self._sweep else point

    def doors(self, doors: Sequence[Door | KnownDoor]) -> list[KnownDoor]:
        known = list(map(KnownDoor.of, doors))
        return (
            [each._replace(door=self._door(each.door)) for each in known] if self._sweep else known
        )

    def _door(self, door: Door) -> Door:
        """Seen from below, left and right change places."""
        right, left = map(self.point, door.jambs[:: self.up])
        return door._replace(jambs=(right, left))
