"""A bare room, a door, a straight corridor, a door and a room, in sizes that a seed draws."""

from collections import Counter

import numpy as np
import pytest

from lidar_scene_elm import Odometry, Pipeline, Scan
from lidar_scene_elm.sim.building import FREE, SOLID, Building

CELL, SCENES = 0.025, 24


def mistakes_in_a_scene(rng):
    width = np.exp(rng.uniform(np.log(0.8), np.log(4)))
    length, room = width * rng.uniform(5, 9), rng.uniform(3, 8, 2)
    door, depth = rng.uniform(0.6, min(width - 0.2, 1.6)), rng.uniform(0.1, 0.4)
    aside = rng.uniform(-1, 1) * (room[1] / 2 - door / 2 - 0.3)
    half = length / 2 + depth + room[0]
    ys, xs = np.meshgrid(
        np.arange(-9, 9, CELL), np.arange(-half - 1, half + 1, CELL), indexing="ij"
    )
    beyond = abs(xs) - length / 2
    free = np.select(
        [beyond < 0, beyond < depth, beyond < depth + room[0]],
        [abs(ys) < width / 2, abs(ys) < door / 2, abs(ys - aside) < room[1] / 2],
        False,
    )
    materials = np.where(free, FREE, SOLID).astype(np.uint8)
    way = np.arange(1 - half, half - 1, 0.1)
    degrees, reach = rng.choice([180, 270, 360]), rng.choice([4.0, 8.0, 20.0])
    angles = np.radians(np.arange(degrees) - degrees / 2 + 0.5)
    caster = Building(materials, materials, CELL, ("room",)).ray_caster()
    rows = caster.cast(way + half + 1 + 9j, np.tile(angles, (len(way), 1)), reach)
    pipeline, labels = Pipeline(), []
    for number, (x, ranges) in enumerate(
        zip(way, rows + rng.normal(0, 0.01, rows.shape), strict=True)
    ):
        pipeline.add(Odometry(number / 4, x, 0.0, 0.0))
        scan = Scan(number / 4, angles[0], np.radians(1), 0.1, reach, ranges)
        labels.append(pipeline.process(scan).label)
    labels, past = np.array(labels), abs(way) - length / 2 - depth / 2
    for name, scans in (("room", past > 1), ("corridor", past < -1)):
        if np.mean(labels[scans] == name) < 0.9:
            yield name
    for side in (way < 0, way > 0):
        if "doorway" not in labels[side & (abs(past) < 0.5)]:
            yield "door"


@pytest.mark.slow
@pytest.mark.accuracy
def test_plain_scenes_of_every_ordinary_size_are_right():
    rng = np.random.default_rng(0)
    mistakes = Counter(each for _ in range(SCENES) for each in mistakes_in_a_scene(rng))
    assert mistakes["room"] <= 6 and mistakes["corridor"] <= 2 and not mistakes["door"], mistakes
