"""How early door_distance told of the doors that a robot passed, and how often it cried wolf."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.world.motion import driven_along

WARNING_METRES, IN_TIME_METRES, FAR_METRES = 1.5, 0.7, 2.0  # see `Announcements`
_AT_THE_DOOR = 0.2  # metres before the middle; past that a door is no longer ahead


class Approach(NamedTuple):
    """One scan."""

    in_doorway: bool  # truly
    position: complex | None
    door_distance: float


class Announcements(NamedTuple):
    """Distances are metres of driving to the middle of a passage."""

    ahead: list[float]  # for each passage, since when door_distance had been finite
    in_time: int  # passages with door_distance under WARNING_METRES at IN_TIME_METRES
    needless_share: float  # of the scans over FAR_METRES from any passage, those with it under


def announcements(stretches: Iterable[Sequence[Approach]]) -> Announcements:
    ahead, in_time, needless = [], 0, []
    for stretch in stretches:
        places = np.array([np.nan if s.position is None else s.position for s in stretch], complex)
        driven = driven_along(places)
        distances = np.array([scan.door_distance for scan in stretch])
        far = np.ones(len(stretch), bool)
        for first, last in _passages(stretch):
            middle = (driven[first] + driven[last]) / 2
            far &= (driven < driven[first] - FAR_METRES) | (driven > driven[last] + FAR_METRES)
            before = max(driven.searchsorted(middle - IN_TIME_METRES, "right") - 1, 0)
            in_time += bool(distances[before] < WARNING_METRES)
            since = end = driven.searchsorted(middle - _AT_THE_DOOR)
            while since and distances[since - 1] < np.inf:
                since -= 1
            ahead.append(round(float(middle - driven[since]), 2) if since < end else 0.0)
        needless += (distances[far] < WARNING_METRES).tolist()
    return Announcements(ahead, in_time, float(np.mean(needless or [0])))


def _passages(stretch: Sequence[Approach]) -> Iterable[tuple[int, int]]:
    for in_doorway, run in itertools.groupby(range(len(stretch)), lambda n: stretch[n].in_doorway):
        if in_doorway:
            scans = list(run)
            yield scans[0], scans[-1]
