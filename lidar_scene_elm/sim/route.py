"""Where a robot drives on a floor, and when."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.morphology import clearance
from lidar_scene_elm.sim.building import FREE, UNLABELLED, Building

# Lengths are in metres. A pair is the range from which each tour draws its own value.
_PLANNING_CELL = 0.12
_ROBOT_RADIUS = 0.2  # a small robot's, which passes a narrow door
_ROOM_TO_STOP, _TIGHT, _COMFORTABLE = 0.3, 0.4, 0.9  # clearances
_SHYNESS, _FEAR_OF_TIGHT_SPOTS, _WHIM = (0.3, 4), (0, 40), (0, 1.5)  # costs, beside 1 for distance
_WHIM_CELLS = 12  # the side of a patch that the driver likes or avoids for no reason
_UNLABELLED_COST = 4  # keeps tours where they can be scored
_SQUARE_METRES_PER_GOAL, _GOALS_KEPT = 5.0, (0.4, 1)
_MEAN_STEP = 1.15  # cells, since some steps are diagonal
_ROUNDING_OF_CORNERS = np.array([1, 2, 3, 4, 3, 2, 1]) / 16

_WOBBLE, _WOBBLE_STEPS = (0, 0.6), 12  # radians of noise in the heading, and its averaging
_SPIN_CHANCE, _PAUSE_CHANCE = 0.002, 0.004  # at each step; a spin goes either way
_MEAN_PAUSE_SECONDS = 2
_RADIANS_PER_METRE = 1.8  # how fast the robot turns, beside how fast it drives


def plan_path(floor: Building, rng: np.random.Generator, metres: float) -> np.ndarray:
    """A smooth path of about that length, from goal to nearest goal across the floor."""
    stride = max(1, round(_PLANNING_CELL / floor.resolution))
    cell = stride * floor.resolution
    limit = math.ceil(_COMFORTABLE / floor.resolution)
    space = clearance(floor.materials != FREE, limit)[::stride, ::stride] * floor.resolution
    space = np.pad(space, 1)
    labelled = np.pad(floor.places[::stride, ::stride] != UNLABELLED, 1)
    passable = space >= _ROBOT_RADIUS + floor.resolution / 2
    stops = _largest_connected(labelled & (space > _ROOM_TO_STOP), passable)
    graph = _moves(_costs(space, rng) * np.where(labelled, 1, _UNLABELLED_COST), passable)

    cells, goals = [int(rng.choice(stops))], stops[:0]
    while len(cells) * cell * _MEAN_STEP < metres and len(stops) > 1:
        if not len(goals):
            count = len(stops) * cell**2 / _SQUARE_METRES_PER_GOAL * rng.uniform(*_GOALS_KEPT)
            goals = rng.choice(stops, 2 + round(count))
        cells += _way_to_nearest(graph, cells[-1], goals)
        goals = goals[goals != cells[-1]]
    rows, columns = np.divmod(np.array(cells), space.shape[1])
    points = (columns - 1 + 1j * (rows - 1)) * cell + (0.5 + 0.5j) * floor.resolution
    padded = np.pad(points, len(_ROUNDING_OF_CORNERS) // 2, mode="edge")
    return np.convolve(padded, _ROUNDING_OF_CORNERS, "valid")


def _costs(space: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What it costs this tour's driver to cross each cell."""
    shyness = rng.uniform(*_SHYNESS)
    patches = rng.random([side // _WHIM_CELLS + 1 for side in space.shape])
    whims = np.kron(patches, np.ones((_WHIM_CELLS, _WHIM_CELLS)))
    cost = 1 + shyness * (1 - space / _COMFORTABLE) ** 2
    cost += rng.uniform(*_FEAR_OF_TIGHT_SPOTS) * np.maximum(_TIGHT - space, 0)
    return cost + rng.uniform(*_WHIM) * whims[: space.shape[0], : space.shape[1]]


def _largest_connected(stops: np.ndarray, passable: np.ndarray) -> np.ndarray:
    """The flat indices of the most stops that can all be reached from one another."""
    stops = stops & passable
    if np.count_nonzero(stops) < 2:
        raise InputError("the map has no labelled free space that a robot fits into")
    parts, _ = ndimage.label(passable, np.ones((3, 3)))
    return np.flatnonzero(stops & (parts == np.bincount(parts[stops]).argmax()))


def _moves(cost: np.ndarray, passable: np.ndarray) -> sparse.csr_matrix:
    """The cost of each step to one of eight neighbours. The rim must be impassable."""
    steps = np.array([complex(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])
    starts = np.flatnonzero(passable)[:, None]
    ends = starts + (steps.imag * cost.shape[1] + steps.real).astype(np.intp)
    allowed = passable.take(ends)
    prices = (cost.take(ends) * np.abs(steps))[allowed]
    pairs = np.broadcast_to(starts, ends.shape)[allowed], ends[allowed]
    return sparse.csr_matrix((prices, pairs), shape=(cost.size, cost.size))


def _way_to_nearest(graph: sparse.csr_matrix, start: int, goals: np.ndarray) -> list[int]:
    """The cells after `start`. The search widens until it meets a goal, which is usually near."""
    limit = 64.0
    while True:
        costs, came_from = dijkstra(graph, indices=start, return_predecessors=True, limit=limit)
        if costs[goals].min() < math.inf:
            break
        limit *= 3
    way = [int(goals[costs[goals].argmin()])]
    while way[-1] != start:
        way.append(int(came_from[way[-1]]))
    return way[-2::-1]


def drive(
    path: np.ndarray, rng: np.random.Generator, speed: float, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and headings every `period` seconds. The robot slows to turn, and looks round."""
    steps = np.diff(path)
    moving = np.abs(steps) > 1e-6
    steps, path = steps[moving], path[1:][moving]
    if len(steps) < 2:
        raise InputError("the map's free space is too small to drive in")
    noise = rng.normal(0, rng.uniform(*_WOBBLE), len(steps) + _WOBBLE_STEPS - 1)
    wobble = np.convolve(noise, np.ones(_WOBBLE_STEPS) / _WOBBLE_STEPS, "valid")
    chances = [_SPIN_CHANCE, 1 - 2 * _SPIN_CHANCE, _SPIN_CHANCE]
    spins = rng.choice([-math.tau, 0, math.tau], len(steps), p=chances)
    headings = np.unwrap(np.angle(steps)) + wobble + np.cumsum(spins)
    turns = np.abs(np.diff(headings, prepend=headings[0]))
    pauses = rng.exponential(_MEAN_PAUSE_SECONDS, len(steps))
    pauses *= rng.random(len(steps)) < _PAUSE_CHANCE
    times = np.cumsum(np.maximum(np.abs(steps), turns / _RADIANS_PER_METRE) / speed + pauses)
    moments = np.arange(times[0], times[-1], period)
    return np.interp(moments, times, path), np.interp(moments, times, headings)
