"""Gaps as the door ELM meets them on a simulated tour, with what they truly are."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lidar_scene_elm.doors.features import GapFrames, gap_features
from lidar_scene_elm.doors.gaps import find_gaps
from lidar_scene_elm.doors.judge import REACH, nearby_gaps
from lidar_scene_elm.learn.model import UNTRAINED
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.sim.floor import FREE, GLASS, Box, Floor
from lidar_scene_elm.sim.tour import Tour
from lidar_scene_elm.training.recipe import SIMULATED_LIDAR
from lidar_scene_elm.training.scene.fitting import joined
from lidar_scene_elm.world.grid import SIZE
from lidar_scene_elm.world.grid_updater import GridUpdater
from lidar_scene_elm.world.plan import CELL, Plan

UNCLEAR = -1
_AT_THE_DOOR, _BESIDE_THE_DOOR = 0.2, 0.55  # metres from the wall's faces
_SQUARE_ENOUGH = 0.8  # the cosine between a gap and its door
_FILLS_THE_DOOR = 0.45  # a double door with one leaf shut is half as wide
_MOST_SHAKE = (0.025, 0.025, 0.025)  # of x, y and yaw, as when scans and poses are a little apart
_PLAN_METRES = 0.65  # plans that lie closer are near copies
_RESTART_CHANCE = 0.006  # at each scan, so that the ELM also meets a grid that has just begun


class GapExamples(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # 1 for a door, 0 for another gap, or UNCLEAR
    shapes: np.ndarray  # of a door: the five last outputs of the door ELM

    def at(self, chosen: np.ndarray) -> GapExamples:
        return GapExamples(*(each[chosen] for each in self))


def gaps_on_tour(tour: Tour, doors: Sequence[Box], rng: np.random.Generator) -> GapExamples:
    pipeline, parts = Pipeline(UNTRAINED, SIMULATED_LIDAR), []
    world, shake = pipeline.world, rng.random() * np.array(_MOST_SHAKE)
    world.grid = GridUpdater(_PLAN_METRES)
    for step, heading in zip(tour, tour.headings, strict=True):
        x, y, yaw = step.odometry[1:4] + shake * rng.normal(size=3)
        pipeline.add(step.odometry._replace(x=x, y=y, yaw=yaw))
        if rng.random() < _RESTART_CHANCE:
            world.grid.clear()
        pipeline.process(step.scan)
        if world.plan and world.motion:
            pose = world.motion.pose
            rows, frames, _ = nearby_gaps(world.plan, pose.position)
            turn = cmath.rect(1, pose.heading - heading)
            drifted = _moved(doors, step.position, turn, pose.position)
            parts.append(GapExamples(rows.astype(np.float16), *truth(frames, drifted)))
    return together(parts)


def gaps_on_plan(floor: Floor, spots: np.ndarray, rng: np.random.Generator) -> GapExamples:
    """The gaps round some spots as a finished map shows them, turned by any angle."""
    turn = cmath.rect(1, rng.uniform(0, math.tau))
    steps = (np.arange(SIZE) + 0.5 - SIZE / 2) * CELL
    parts = []
    for spot in spots:
        materials = floor.materials[floor.cells_at(spot + (steps + 1j * steps[:, None]) / turn)]
        free = (materials == FREE) | (materials == GLASS)
        faces = ~free & ndimage.binary_dilation(free)
        plan = Plan.of(faces, free, -SIZE * CELL / 2 * (1 + 1j))
        features, frames = gap_features(
            plan, find_gaps(plan, 0j, REACH), complex(*rng.normal(size=2))
        )
        doors = _moved(floor.doors, spot, turn, 0j)
        parts.append(GapExamples(features.astype(np.float16), *truth(frames, doors)))
    return together(parts)


def _moved(doors: Sequence[Box], pivot: complex, turn: complex, to: complex) -> list[Box]:
    return [
        Box(to + (d.centre - pivot) * turn, d.direction * turn, d.length, d.width) for d in doors
    ]


def together(parts: Sequence[GapExamples]) -> GapExamples:
    return joined(*parts)


def truth(gaps: GapFrames, doors: Sequence[Box]) -> tuple[np.ndarray, np.ndarray]:
    """Each gap's label and shape, by the nearest door."""
    if not doors:
        return np.zeros(len(gaps.width), np.int8), np.zeros((len(gaps.width), 5), np.float32)
    table = np.array([(d.centre, d.direction, d.length, d.width) for d in doors])
    centre, direction, opening, wall = table[np.abs(table[:, 0] - gaps.middle[:, None]).argmin(1)].T
    opening, wall = opening.real, wall.real
    offset, cosine = (gaps.middle - centre) / direction, (gaps.along / direction).real
    from_the_wall = np.abs(offset.imag) - wall / 2
    between_jambs = np.abs(offset.real) < opening / 2
    is_door = between_jambs & (from_the_wall < _AT_THE_DOOR) & (np.abs(cosine) > _SQUARE_ENOUGH)
    is_door &= (gaps.width > _FILLS_THE_DOOR * opening) & (gaps.width < opening + 0.35)
    is_near = between_jambs & (from_the_wall < _BESIDE_THE_DOOR) & (np.abs(cosine) > 0.5)

    half_span = direction * np.sign(cosine) * opening / 2
    jambs = gaps.to_local(centre[:, None] + half_span[:, None] * (1, -1))
    corrections = jambs - gaps.width[:, None] * (0.5, -0.5)
    shapes = np.column_stack([corrections.real, corrections.imag, wall]).astype(np.float32)
    return np.select([is_door, is_near], [1, UNCLEAR], 0).astype(np.int8), shapes
