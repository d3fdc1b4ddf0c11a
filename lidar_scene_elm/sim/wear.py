"""What makes a lived-in building, and a real robot's view of it, less tidy than a plan."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from lidar_scene_elm.sim.building import DARK, FREE, GLASS, SOLID, Box, Building

# Lengths are in metres. A pair is a range to draw from.
_BUMPS_PER_METRE, _BUMP_SIZE = (0, 1.2), (0.06, 0.3)
_HOLES_PER_METRE, _HOLE_SIZE = (0, 0.25), (0.1, 0.5)
_THINGS_PER_DOOR, _THING_SIZE, _FROM_THE_JAMB = (0, 3), (0.06, 0.45), 0.45
_ROBOT_NEEDS, _IN_VIEW = 0.27, 4.0


def untidy(floor: Building, path: np.ndarray, rng: np.random.Generator) -> Building:
    """A copy with bumps and unseen spots on its surfaces, and things beside its doors."""
    floor = replace(floor, materials=floor.materials.copy())
    solid = floor.materials == SOLID
    rows, columns = (solid & ndimage.binary_dilation(~solid)).nonzero()
    surface = (columns + 1j * rows) * floor.resolution
    surface = surface[np.abs(surface[:, None] - path[::30]).min(axis=1) < _IN_VIEW]

    def spots(per_metre: tuple[float, float]) -> np.ndarray:
        return rng.choice(surface, int(len(surface) * floor.resolution * rng.uniform(*per_metre)))

    def put(spot: complex, sizes: tuple[float, float]) -> None:
        box = Box(spot, cmath.rect(1, rng.uniform(0, math.tau)), *rng.uniform(*sizes, 2))
        if np.abs(path - spot).min() > _ROBOT_NEEDS + max(box.length, box.width) / 2:
            floor.materials[floor.cells_in(box)] = SOLID

    for spot in spots(_HOLES_PER_METRE):
        cells = floor.cells_in(Box(spot, 1, *rng.uniform(*_HOLE_SIZE, 2)))
        old = floor.materials[cells]
        floor.materials[cells] = np.where(old == FREE, FREE, rng.choice([DARK, GLASS]))
    for spot in spots(_BUMPS_PER_METRE):
        put(spot, _BUMP_SIZE)
    things = rng.uniform(*_THINGS_PER_DOOR)
    for door in floor.doors:
        for side in rng.choice([-1, 1], rng.poisson(things)):
            along, across = np.abs(rng.normal(0, _FROM_THE_JAMB, 2))
            across = (door.width / 2 + 0.1 + across) * (1 if rng.random() < 0.8 else -1)
            put(door.at(side * (door.length / 2 + along), across), _THING_SIZE)
    return floor
