"""A labelled drive through a floor: the scans and odometry that a robot would record."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.scan.messages import Odometry, Scan
from lidar_scene_elm.sim.floor import Floor
from lidar_scene_elm.sim.lidar import Lidar, RayCaster, add_faults, add_legs
from lidar_scene_elm.sim.route import drive, plan_path

LIDAR_FRAME = "laser"
_SPEED = 0.5
_START_STAMP = 1_700_000_000.0
_SCANS_AT_ONCE = 128


class TourStep(NamedTuple):
    """One scan of a tour."""

    odometry: Odometry
    scan: Scan
    label: str
    position: complex  # the true one, on the floor


class Tour:
    """A drive of about that many metres, among people, with odometry that drifts."""

    def __init__(self, floor: Floor, lidar: Lidar, rng: np.random.Generator, metres: float) -> None:
        self._floor, self._lidar, self._rng = floor, lidar, rng
        self._path = plan_path(floor, rng, metres)
        self._positions, self._headings = drive(self._path, rng, _SPEED, 1 / lidar.rate)
        names = (*floor.classes, UNKNOWN)
        self.labels = [names[place] for place in floor.places[floor.cells_at(self._positions)]]

    def __iter__(self) -> Iterator[TourStep]:
        lidar, rng, positions, headings = self._lidar, self._rng, self._positions, self._headings
        drifted, drifted_headings = _drift(positions, headings, rng)
        legs = _people(self._path, positions, lidar.rate, rng)
        caster, angles = RayCaster(self._floor), lidar.angles
        geometry = (float(angles[0]), math.radians(lidar.step), 0.05, lidar.max_range)
        for start in range(0, len(positions), _SCANS_AT_ONCE):
            part = slice(start, start + _SCANS_AT_ONCE)
            bearings = headings[part, None] + angles
            ranges = caster.cast(positions[part], bearings, lidar.max_range)
            for track, radius in legs:
                add_legs(ranges, bearings, track[part] - positions[part], radius)
            for index, row in enumerate(add_faults(ranges, lidar, rng), start):
                stamp, place = _START_STAMP + index / lidar.rate, complex(drifted[index])
                yield TourStep(
                    Odometry(stamp, place.real, place.imag, float(drifted_headings[index])),
                    Scan(stamp, *geometry, row, LIDAR_FRAME),
                    self.labels[index],
                    complex(positions[index]),
                )


def _drift(
    positions: np.ndarray, headings: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    steps = np.diff(positions, prepend=positions[0])
    metres, turns = np.abs(steps), np.diff(headings, prepend=headings[0])
    bias = metres * rng.normal(0, 0.01) + turns * rng.normal(0, 0.015)
    jitter = rng.normal(0, 0.008, len(steps)) * np.sqrt(metres + np.abs(turns))
    error = np.cumsum(bias + jitter)
    return np.cumsum(steps * rng.normal(1, 0.015) * np.exp(1j * error)), headings + error


def _people(
    path: np.ndarray, positions: np.ndarray, rate: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, float]]:
    """The track and radius of each leg. People use the robot's path, which is known to be free."""
    seconds = np.arange(len(positions)) / rate
    tracks = []
    for _ in range(rng.choice([0, 2, 6], p=[0.35, 0.4, 0.25])):
        cells_per_second = rng.choice([-9, 0, 9]) * rng.uniform(0.6, 1.2)
        cells = (rng.uniform(0, len(path)) + cells_per_second * seconds).astype(np.intp)
        tracks.append(path[cells % len(path)] + complex(*rng.normal(0, 0.25, 2)))
    if rng.random() < 0.25:  # someone who follows the robot
        tracks.append(np.roll(positions, math.ceil(rng.uniform(2, 5) * rate)))
    stance = 0.11 * np.exp(1j * seconds * 2.3)
    return [
        (track + side * stance, rng.uniform(0.05, 0.09)) for track in tracks for side in (-1, 1)
    ]
