"""What makes a lived-in building, and a real robot's view of it, less tidy than a plan."""

from __future__ import annotations

import cmath
import itertools
import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from lidar_scene_elm.base.labels import DOORWAY
from lidar_scene_elm.sim.building import DARK, FREE, GLASS, SOLID, UNLABELLED, Box, Building

# Lengths are in metres. A pair is a range to draw from.
_BUMPS_PER_METRE, _BUMP_SIZE = (0, 1.2), (0.06, 0.3)
_HOLES_PER_METRE, _HOLE_SIZE = (0, 0.25), (0.1, 0.5)
_THINGS_PER_DOOR, _THING_SIZE, _FROM_THE_JAMB = (0, 3), (0.06, 0.45), 0.45
_ROBOT_NEEDS, _IN_VIEW = 0.27, 4.0
_SMALLEST_PIECE = 0.3  # m²; a door's leaf is smaller
_ON_LEGS_SHARE, _BLACK_SHARE = (-0.2, 0.6), (-0.15, 0.2)  # of the pieces; none, if below zero
_FLANKED_SHARE, _CUPBOARD = (-0.1, 0.35), ((0.3, 1.4), (0.25, 0.8))  # of the jambs; along, across
_WAY_PAST = 0.65  # that a cupboard leaves free before it
_CORNER_CELLS, _CORNER_SHARE = 5, 0.4  # a square round a corner has so little of the piece
_ASKEW_CHANCE, _SHEAR, _LARGEST_ASKEW = 0.25, 0.45, 400  # the last in m²; offices bend already


def lived_in(floor: Building, rng: np.random.Generator) -> Building:
    """A copy with sofas that the beam passes under, black ones, and perhaps slanting walls."""
    floor = _with_cupboards_at_doors(floor, rng)
    furniture = (floor.materials == SOLID) & (floor.places != UNLABELLED)
    pieces, count = ndimage.label(furniture)
    on_legs = rng.uniform(*_ON_LEGS_SHARE)
    black = rng.uniform(*_BLACK_SHARE)
    lots = rng.random(count + 1)
    kinds = np.select([lots < on_legs, lots > 1 - black], [GLASS, DARK], SOLID).astype(np.uint8)
    kinds[np.bincount(pieces.ravel()) * floor.resolution**2 < _SMALLEST_PIECE] = SOLID
    legs = ndimage.uniform_filter(furniture.astype(np.float32), _CORNER_CELLS) < _CORNER_SHARE
    floor = replace(floor, materials=np.where(furniture & ~legs, kinds[pieces], floor.materials))
    is_small = floor.materials.size * floor.resolution**2 < _LARGEST_ASKEW
    return _askew(floor, rng) if is_small and rng.random() < _ASKEW_CHANCE else floor


def _with_cupboards_at_doors(floor: Building, rng: np.random.Generator) -> Building:
    """They make a door a short tunnel."""
    floor, share = replace(floor, materials=floor.materials.copy()), rng.uniform(*_FLANKED_SHARE)
    doorway = floor.classes.index(DOORWAY)
    for door, jamb, side in itertools.product(floor.doors, (-1, 1), (-1, 1)):
        if rng.random() < share:
            length, depth = (rng.uniform(*each) for each in _CUPBOARD)
            along = jamb * (door.length / 2 + rng.uniform(0.05, 0.25) + length / 2)
            box = Box(
                door.at(along, side * (door.width + depth) / 2), door.direction, length, depth
            )
            way = Box(box.at(0, side * (depth + _WAY_PAST) / 2), door.direction, length, _WAY_PAST)
            cells, before = floor.cells_in(box), floor.cells_in(way)
            at_a_door = any((floor.places[each] == doorway).any() for each in (cells, before))
            if not at_a_door and (floor.materials[before] == FREE).all():
                floor.materials[cells] = SOLID
    return floor


def _askew(floor: Building, rng: np.random.Generator) -> Building:
    """Sheared along x, beyond a line across it."""
    height, width = floor.materials.shape
    bend, shear = rng.uniform(-0.2, 0.8) * height, rng.uniform(-_SHEAR, _SHEAR)
    shifts = np.round(shear * np.maximum(np.arange(height) - bend, 0)).astype(np.intp)
    shifts -= shifts.min()
    cells = np.arange(height)[:, None], np.arange(width) + shifts[:, None]
    shape = (height, width + shifts.max())
    materials, places = np.full(shape, SOLID, np.uint8), np.full(shape, UNLABELLED, np.int8)
    materials[cells], places[cells] = floor.materials, floor.places

    def moved(door: Box) -> Box:
        jambs = np.array([door.at(side * door.length / 2, 0) for side in (-1, 1)])
        one, other = jambs + shifts[floor.cells_at(jambs)[0]] * floor.resolution
        length = abs(other - one)
        return Box((one + other) / 2, (other - one) / length, length, door.width)

    return replace(floor, materials=materials, places=places, doors=tuple(map(moved, floor.doors)))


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
