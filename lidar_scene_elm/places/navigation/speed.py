"""How fast a robot may go, in percent of its top speed: by class, and slower towards a door."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, UNKNOWN, normalised
from lidar_scene_elm.base.settings import Settings, setting

PERCENT = (1, 100)  # to Nav2, 0 means no limit
RISE = 20.0  # percent a second; a label has a second or two to catch up behind a door
_LONGEST_STEP = 1.0  # seconds that count, so that no pause ends in a leap


@dataclass(frozen=True)
class SpeedSettings(Settings):
    room_percent: float = setting(60.0, "Speed in a room.", PERCENT)
    doorway_percent: float = setting(30.0, "Speed in a doorway, and just before it.", PERCENT)
    corridor_percent: float = setting(100.0, "Speed in a corridor.", PERCENT)
    other_percents: str = setting("", "Speeds of your own classes, as in lift=20, lobby=50.")
    careful_percent: float = setting(25.0, "Speed where the class is unknown or has none.", PERCENT)
    door_metres: float = setting(0.7, "This near to a door, the doorway's speed holds.", (0, 5))
    ramp_metres: float = setting(0.8, "Over this distance before that, the speed falls.", (0, 5))

    def __post_init__(self) -> None:
        super().__post_init__()
        self._percents  # noqa: B018  (refuses a bad other_percents now)

    def percent_of(self, kind: str) -> float:
        return self._percents.get(kind, self.careful_percent)

    def before_a_door(self, percent: Any, metres: Any) -> Any:
        """Of numbers or arrays. A door never raises a speed."""
        share = np.clip((metres - self.door_metres) / max(self.ramp_metres, 1e-9), 0, 1)
        return np.minimum(percent, self.doorway_percent + share * (percent - self.doorway_percent))

    def wanted(self, label: str, door_distance: float, mask_percent: float | None = None) -> float:
        """`mask_percent` is the speed mask's value at the robot, which stands for the label's."""
        percent = self.percent_of(label)
        if mask_percent is not None:
            percent = min(mask_percent, percent if label in (DOORWAY, UNKNOWN) else math.inf)
        is_near = door_distance < math.inf
        return float(self.before_a_door(percent, door_distance) if is_near else percent)

    @cached_property
    def _percents(self) -> dict[str, float]:
        own = {}
        for part in filter(str.strip, re.split("[,;]", self.other_percents)):
            match = re.fullmatch(r"([^=]+)=\s*(\d+(?:\.\d*)?)\s*%?\s*", part)
            if not match or not PERCENT[0] <= float(match[2]) <= PERCENT[1]:
                form = "look like lift=20, lobby=50, with speeds from 1 to 100"
                raise InputError(f"other_percents must {form}, not {part.strip()!r}")
            own[normalised(match[1])] = float(match[2])
        usual = self.room_percent, self.doorway_percent, self.corridor_percent
        return dict(zip((ROOM, DOORWAY, CORRIDOR), usual, strict=True)) | own


class SpeedLimiter:
    """The limit over time. It falls at once and rises gently, and no unknown ever raises it."""

    def __init__(self, settings: SpeedSettings, rise: float = RISE) -> None:
        self.settings, self.rise = settings, rise
        self._percent, self._time = settings.careful_percent, -math.inf

    def limit(
        self,
        now: float,
        label: str,
        door_distance: float,
        mask_percent: float | None = None,
        *,
        is_unsure: bool = False,
    ) -> float:
        settings, seconds = self.settings, min(max(now - self._time, 0), _LONGEST_STEP)
        wanted = settings.wanted(label, door_distance, mask_percent)
        if is_unsure or label == UNKNOWN or not door_distance >= 0:
            wanted = min(wanted, settings.careful_percent, self._percent)
        self._percent, self._time = min(wanted, self._percent + self.rise * seconds), now
        return round(self._percent, 1)
