"""The way from place to place: which doors it passes, and a short order for several."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Collection, Sequence

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.morphology import narrowed
from lidar_scene_elm.places.navigation.localisation import ROBOT_RADIUS
from lidar_scene_elm.places.places import Places, touching

Step = tuple[Door | None, int]
"""The door, or None for an opening, and the id of the place before it."""


class Routes:
    """Lengths are those of straight lines from door to door, and on to the last place's pose."""

    def __init__(self, places: Places) -> None:
        self._poses = poses = {
            number: complex(*place.pose[:2]) for number, place in places.by_id.items()
        }
        doors = [(sides, door) for door, sides in places.passages]
        openings = {frozenset(pair) for pair in touching(places.ids)} - {
            frozenset(s) for s, _ in doors
        }
        openings |= {frozenset(pair) for pair in _beside_the_doors(places)}
        self._adjacency: dict[int, list[tuple[int, complex, Door | None]]] = {n: [] for n in poses}
        for (one, other), door in [*doors, *((tuple(pair), None) for pair in openings)]:
            via = door.position if door else (poses[one] + poses[other]) / 2
            self._adjacency[one].append((other, via, door))
            self._adjacency[other].append((one, via, door))

    def first_shut(self, start: int, end: int, shut: Collection[int]) -> tuple[Door, int] | None:
        """The door that bars the way, and the place before it, unless there is a way round."""
        if end in self._from(start, shut):
            return None
        return next((each for each in self.doors(start, end) if each[0].id in shut), None)

    def doors(self, start: int, end: int) -> list[tuple[Door, int]]:
        """Those of the shortest way, each with the place before it."""
        steps = self._from(start, ()).get(end, (0.0, []))[1]
        return [(door, side) for door, side in steps if door]

    def nearer(self, start: int, ends: Sequence[int]) -> int:
        ways = self._from(start, ())
        return min(ends, key=lambda end: ways[end][0] if end in ways else math.inf)

    def short_tour(self, start: int, ends: Collection[int]) -> list[int]:
        """By the nearest neighbour, improved by 2-opt."""
        ways = {number: self._from(number, ()) for number in {start, *ends}}

        def metres(one: int, other: int) -> float:
            return ways[one][other][0] if other in ways[one] else 1e6

        order, left = [start], list(ends)
        while left:
            order.append(min(left, key=lambda number: metres(order[-1], number)))
            left.remove(order[-1])
        for first, last in itertools.combinations(range(1, len(order)), 2):
            before, after = order[first - 1], order[last + 1 : last + 2]
            was = metres(before, order[first]) + sum(metres(order[last], each) for each in after)
            if (
                metres(before, order[last]) + sum(metres(order[first], each) for each in after)
                < was
            ):
                order[first : last + 1] = order[last : first - 1 : -1]
        return order[1:]

    def _from(self, start: int, shut: Collection[int]) -> dict[int, tuple[float, list[Step]]]:
        found: dict[int, tuple[float, list[Step]]] = {}
        ties = itertools.count()
        waiting: list[tuple[float, int, int, complex, list[Step]]] = []
        if start in self._poses:
            waiting.append((0.0, next(ties), start, self._poses[start], []))
        while waiting:
            metres, _, here, entry, steps = heapq.heappop(waiting)
            if here not in found:
                found[here] = metres + abs(self._poses[here] - entry), steps
                for there, via, door in self._adjacency[here]:
                    if not (door and door.id in shut):
                        longer, way = metres + abs(via - entry), [*steps, (door, here)]
                        heapq.heappush(waiting, (longer, next(ties), there, via, way))
        return found


def _beside_the_doors(places: Places) -> set[tuple[int, int]]:
    """The places that a robot can pass between with every door shut."""
    floor = places.ids > 0 if places.free is None else places.free
    ids = places.ids * narrowed(floor, 2 * round(ROBOT_RADIUS / places.layout.resolution) + 1)
    for door, window, offsets, _ in places.round_doors(0.0):
        ids[window][abs(offsets) < door.width] = 0
    return touching(ids)
