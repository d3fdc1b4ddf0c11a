"""Which neighbouring basins of free space are one place."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field

import numpy as np

from lidar_scene_elm.local_map.grid import CELL

# Metres and square metres.
SMALLEST_PLACE = 1.0
_SMALLEST_WITHOUT_A_DOOR = 3.0  # a smaller one is a nook of its neighbour
_NECK_SHARE, _WIDEST_NECK = 0.65, 4.0  # of the width of the narrower side, and outright
# A neck no wider than a door is cut sooner, if it is the only opening to a room of some size.
_DOOR_SIZED, _DOOR_SHARE, _ONE_OPENING, _SMALLEST_BEHIND_A_NECK = 1.4, 0.7, 2.0, 4.0
_SINGLE_DOOR = 1.1
_PASSABLE = 0.45  # a narrower way is a crack in a wall
_SMALLEST_OF_A_CLASS = 1.5  # that stands alone: a small flat's entry
_CLEAR_VOTE = 0.2  # of -1 to 1; beyond it on both sides, a change of class is a cut
_WIDEST_MOUTH = 2.0  # of a corridor into a room, as a share of the side of the smaller's square


@dataclass
class Border:
    width: float = 0.0  # of the widest way across
    length: float = 0.0


@dataclass
class Region:
    area: float
    width: float  # of the largest disc in it
    votes: float  # the sum over its area; above 0 for a corridor
    borders: dict[int, Border] = field(default_factory=dict)

    @property
    def vote(self) -> float:
        return self.votes / self.area


def merged(
    basins: np.ndarray, clearance: np.ndarray, votes: np.ndarray
) -> tuple[np.ndarray, dict[int, Region]]:
    """Each basin's region, and the regions. `votes` has the mean of each basin."""
    count = len(votes)
    areas = np.bincount(basins.ravel(), minlength=count) * CELL**2
    widths = np.zeros(count, np.float32)
    np.maximum.at(widths, basins[basins > 0], 2 * clearance[basins > 0])
    regions = {
        n: Region(areas[n], widths[n], votes[n] * areas[n]) for n in range(1, count) if areas[n]
    }
    for (first, second), border in _borders(basins, clearance).items():
        regions[first].borders[second] = regions[second].borders[first] = border

    owner = np.arange(count)

    def turn_of(one: int, other: int) -> tuple[bool, float, int, int]:
        """Within a class first, and the widest first, so that whole rooms are judged."""
        differ = (regions[one].vote > 0) != (regions[other].vote > 0)
        return differ, -regions[one].borders[other].width, one, other

    waiting = [turn_of(n, m) for n, each in regions.items() for m in each.borders if n < m]
    heapq.heapify(waiting)
    while waiting:
        _, _, kept, gone = heapq.heappop(waiting)
        if (
            kept in regions
            and gone in regions
            and not _is_cut(regions[kept], regions[gone], regions[kept].borders[gone])
        ):
            if len(regions[kept].borders) < len(regions[gone].borders):
                kept, gone = gone, kept
            _absorb(regions, kept, gone)
            owner[gone] = kept
            for other in regions[kept].borders:
                heapq.heappush(waiting, turn_of(kept, other))
    while (owner != owner[owner]).any():
        owner = owner[owner]
    return owner, regions


def _is_cut(one: Region, other: Region, border: Border) -> bool:
    smaller = min(one.area, other.area)
    low, high = sorted((one.vote, other.vote))
    classes_differ = low < -_CLEAR_VOTE and high > _CLEAR_VOTE and smaller > _SMALLEST_OF_A_CLASS
    if classes_differ and border.length < _WIDEST_MOUTH * smaller**0.5 + 1:
        return True
    if smaller < _SMALLEST_WITHOUT_A_DOOR:
        return False
    share = border.width / min(one.width, other.width)
    if low > 0 and border.width > _SINGLE_DOOR:  # a corridor may well narrow on its way
        return False
    if border.width > _DOOR_SIZED:
        return share < _NECK_SHARE and border.length < _WIDEST_NECK
    # Between furniture there is usually more than one way through.
    return (
        share < _DOOR_SHARE and border.length < _ONE_OPENING and smaller > _SMALLEST_BEHIND_A_NECK
    )


def _absorb(regions: dict[int, Region], kept: int, gone: int) -> None:
    region, other = regions[kept], regions.pop(gone)
    region.area, region.votes = region.area + other.area, region.votes + other.votes
    region.width = max(region.width, other.width)
    for number, border in other.borders.items():
        del regions[number].borders[gone]
        if number != kept:
            joint = regions[number].borders[kept] = region.borders.setdefault(number, Border())
            joint.width, joint.length = max(joint.width, border.width), joint.length + border.length


def _borders(basins: np.ndarray, clearance: np.ndarray) -> dict[tuple[int, int], Border]:
    borders: dict[tuple[int, int], Border] = {}
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        one, other = basins[here], basins[there]
        meet = (one != other) & (one > 0) & (other > 0)
        pairs = np.minimum(one[meet], other[meet]).astype(np.int64) << 32 | np.maximum(
            one[meet], other[meet]
        )
        keys, index, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        widths = np.zeros(len(keys), np.float32)
        np.maximum.at(widths, index, 2 * clearance[here][meet])
        for key, width, cells in zip(keys.tolist(), widths.tolist(), counts.tolist(), strict=True):
            border = borders.setdefault(divmod(key, 1 << 32), Border())
            border.width = max(border.width, width)
            border.length = border.length + (cells * CELL if width > _PASSABLE else 0.0)
    return borders
