"""Where a robot drives on a floor, and when."""

from __future__ import annotations

import heapq
import math

import numpy as np

from lidar_scene_elm.errors import InputError
from lidar_scene_elm.sim.floor import FREE, UNLABELLED, Floor, clearance

_PLANNING_CELL = 0.12
_ROBOT_RADIUS = 0.2
_COMFORTABLE = 0.9
_SQUARE_METRES_PER_GOAL = 5.0


def plan_path(floor: Floor, rng: np.random.Generator, metres: float) -> np.ndarray:
    """A smooth path of about that length, from goal to nearest goal across the floor."""
    stride = max(1, round(_PLANNING_CELL / floor.resolution))
    cell = stride * floor.resolution
    limit = math.ceil(_COMFORTABLE / floor.resolution)
    space = clearance(floor.materials != FREE, limit)[::stride, ::stride] * floor.resolution
    space = np.pad(space, 1)
    shyness = rng.uniform(0.3, 4)
    lumps = np.kron(rng.random([side // 12 + 1 for side in space.shape]), np.ones((12, 12)))
    cost = 1 + shyness * (1 - space / _COMFORTABLE) ** 2
    cost += rng.uniform(0, 40) * np.maximum(0.4 - space, 0)
    cost += rng.uniform(0, 1.5) * lumps[: space.shape[0], : space.shape[1]]
    cost[space < _ROBOT_RADIUS + floor.resolution / 2] = math.inf
    labelled = np.pad(floor.places[::stride, ::stride] != UNLABELLED, 1)
    cost[~labelled] *= 4
    stops = np.flatnonzero(labelled & (space > 0.3))
    if len(stops) < 2:
        raise InputError("the map has no labelled free space that a robot fits into")

    planner = _Planner(cost)
    stops = planner.largest_connected(stops)
    cells = [int(rng.choice(stops))]
    goals: set[int] = set()
    while len(cells) * cell * 1.15 < metres and len(stops) > 1:
        if not goals:
            count = 2 + round(len(stops) * cell**2 / _SQUARE_METRES_PER_GOAL * rng.uniform(0.4, 1))
            goals = set(rng.choice(stops, count).tolist())
        cells += planner.to_nearest(cells[-1], goals)
        goals.discard(cells[-1])
    rows, columns = np.divmod(np.array(cells), space.shape[1])
    points = (columns - 1 + 1j * (rows - 1)) * cell + (0.5 + 0.5j) * floor.resolution
    return np.convolve(
        np.pad(points, 3, mode="edge"), np.array([1, 2, 3, 4, 3, 2, 1]) / 16, "valid"
    )


class _Planner:
    """Dijkstra's search on a grid of costs with an impassable rim."""

    def __init__(self, cost: np.ndarray) -> None:
        self._cost: list[float] = cost.ravel().tolist()
        width = cost.shape[1]
        self._moves = [
            (down * width + right, math.hypot(down, right))
            for down in (-1, 0, 1)
            for right in (-1, 0, 1)
            if down or right
        ]

    def largest_connected(self, cells: np.ndarray) -> np.ndarray:
        """The most of these cells that can all be reached from one another."""
        largest = cells[:0]
        while len(cells) > len(largest):
            reached = np.isin(cells, self._flood(int(cells[len(cells) // 2])))
            largest, cells = max(largest, cells[reached], key=len), cells[~reached]
        return largest

    def _flood(self, start: int) -> list[int]:
        found, cells = {start}, [start]
        for cell in cells:
            for move, _ in self._moves:
                if cell + move not in found and self._cost[cell + move] < math.inf:
                    found.add(cell + move)
                    cells.append(cell + move)
        return cells

    def to_nearest(self, start: int, goals: set[int]) -> list[int]:
        cost, best, came_from = self._cost, {start: 0.0}, {}
        queue = [(0.0, start)]
        while queue[0][1] not in goals:
            so_far, cell = heapq.heappop(queue)
            if so_far > best[cell]:
                continue
            for move, length in self._moves:
                neighbour = cell + move
                total = so_far + length * cost[neighbour]
                if total < best.get(neighbour, math.inf):
                    best[neighbour], came_from[neighbour] = total, cell
                    heapq.heappush(queue, (total, neighbour))
        path = [queue[0][1]]
        while path[-1] != start:
            path.append(came_from[path[-1]])
        return path[-2::-1]


def drive(
    path: np.ndarray, rng: np.random.Generator, speed: float, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and headings every `period` seconds. The robot slows to turn, and looks round."""
    steps = np.diff(path)
    moving = np.abs(steps) > 1e-6
    steps, path = steps[moving], path[1:][moving]
    if len(steps) < 2:
        raise InputError("the map's free space is too small to drive in")
    wobble = np.convolve(
        rng.normal(0, rng.uniform(0, 0.6), len(steps) + 11), np.ones(12) / 12, "valid"
    )
    headings = np.unwrap(np.angle(steps)) + wobble
    spins = rng.choice([-math.tau, 0, math.tau], len(steps), p=[0.002, 0.996, 0.002])
    headings += np.cumsum(spins)
    turns = np.abs(np.diff(headings, prepend=headings[0]))
    pauses = rng.exponential(2, len(steps)) * (rng.random(len(steps)) < 0.004)
    times = np.cumsum(np.maximum(np.abs(steps) / speed, turns / (1.8 * speed)) + pauses)
    moments = np.arange(times[0], times[-1], period)
    return np.interp(moments, times, path), np.interp(moments, times, headings)
