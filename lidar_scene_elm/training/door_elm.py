"""The shipped door ELM: the simulated gaps that it learns from, and how it is fitted."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lidar_scene_elm.doors.features import GapFrames, gap_features
from lidar_scene_elm.doors.judge import REACH, find_gaps, nearby_gaps
from lidar_scene_elm.learn.elm import ELM
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.learn.model import UNTRAINED, Head, Sample
from lidar_scene_elm.local_map.grid import SIZE
from lidar_scene_elm.local_map.keyframes import Keyframes
from lidar_scene_elm.local_map.plan import CELL, Plan
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.sim.building import FREE, GLASS, Box, Building
from lidar_scene_elm.sim.tour import Tour, random_tour
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.recipe import SIMULATED_LIDAR
from lidar_scene_elm.training.yes_or_no import Recipe, fit_yes_or_no

UNCLEAR = -1
_AT_THE_DOOR, _BESIDE_THE_DOOR = 0.2, 0.55  # metres from the wall's faces
_SQUARE_ENOUGH = 0.8  # the cosine between a gap and its door
_FILLS_THE_DOOR = 0.45  # a double door with one leaf shut is half as wide
_MOST_SHAKE = (0.025, 0.025, 0.025)  # of x, y and yaw, as when scans and poses are a little apart
_PLAN_METRES = 0.65  # plans that lie closer are near copies
_RESTART_CHANCE = 0.006  # at each scan, so that the ELM also meets a grid that has just begun

_METRES_PER_BUILDING, _RATE, _CROWDED_CHANCE, _MAPPED_SPOTS = 50, (2, 3.5), 0.7, 6  # rate in Hz
_OTHERS_KEPT = 0.45  # of the gaps that are no door
# The doubt is 0.4 logits: with homes among the buildings, the judge's prior for a door is too kind.
_RECIPE = Recipe(neurons=6000, penalty_per_row=0.008, balance=0.0, buffer_rows=4000, doubt=0.11)
_SHAPE_PENALTY, _SHAPE_ROWS = 200.0, 60_000  # jambs are a smooth function, so both can be modest


class GapExamples(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # 1 for a door, 0 for another gap, or UNCLEAR
    shapes: np.ndarray  # of a door: the five last outputs of the door ELM

    def at(self, chosen: np.ndarray) -> GapExamples:
        return GapExamples(*(each[chosen] for each in self))


def gaps_on_tour(tour: Tour, doors: Sequence[Box], rng: np.random.Generator) -> GapExamples:
    pipeline, parts = Pipeline(UNTRAINED, SIMULATED_LIDAR), []
    local_map, shake = pipeline.local_map, rng.random() * np.array(_MOST_SHAKE)
    local_map.grid = Keyframes(_PLAN_METRES)
    for step, heading in zip(tour, tour.headings, strict=True):
        x, y, yaw = step.odometry[1:4] + shake * rng.normal(size=3)
        pipeline.add(step.odometry._replace(x=x, y=y, yaw=yaw))
        if rng.random() < _RESTART_CHANCE:
            local_map.grid.clear()
        pipeline.process(step.scan)
        if local_map.plan and local_map.motion:
            pose = local_map.motion.pose
            rows, frames, _ = nearby_gaps(local_map.plan, pose.position)
            turn = cmath.rect(1, pose.heading - heading)
            drifted = _moved(doors, step.position, turn, pose.position)
            parts.append(GapExamples(rows.astype(np.float16), *truth(frames, drifted)))
    return joined(*parts)


def gaps_on_plan(floor: Building, spots: np.ndarray, rng: np.random.Generator) -> GapExamples:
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
    return joined(*parts)


def _moved(doors: Sequence[Box], pivot: complex, turn: complex, to: complex) -> list[Box]:
    return [
        Box(to + (d.centre - pivot) * turn, d.direction * turn, d.length, d.width) for d in doors
    ]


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


def gaps_of_building(seed: int, number: int) -> GapExamples:
    rng = np.random.default_rng([seed, number, 2])  # no `simulate --seed` gives these buildings
    floor, tour = random_tour(rng, _METRES_PER_BUILDING, _RATE, _CROWDED_CHANCE)
    driven = gaps_on_tour(tour, floor.doors, rng)
    driven = driven.at(rng.random(len(driven.labels)) < np.where(driven.labels, 1, _OTHERS_KEPT))
    gaps = joined(driven, gaps_on_plan(floor, thinned(tour.positions, _MAPPED_SPOTS), rng))
    return gaps.at(gaps.labels != UNCLEAR)


def fit_door_elm(gaps: GapExamples, seed: int) -> Head:
    scorer = fit_yes_or_no(Sample(gaps.rows, gaps.labels), _RECIPE, seed, "door ELM")
    doors = gaps.at(thinned(np.flatnonzero(gaps.labels), _SHAPE_ROWS))
    shaper = ELM(regularisation=_SHAPE_PENALTY, hidden=scorer.hidden).fit(doors.rows, doors.shapes)
    weights = np.column_stack([scorer.output_weights, shaper.output_weights]).astype(np.float32)
    return replace(scorer, output_weights=weights)
