"""A labelled drive through a floor: the scans and odometry that a robot would record."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.scan.messages import Odometry, Scan
from lidar_scene_elm.sim import people
from lidar_scene_elm.sim.building import Building
from lidar_scene_elm.sim.door_plays import opening_late, planned
from lidar_scene_elm.sim.lidar import Lidar, add_faults, add_legs, random_lidar
from lidar_scene_elm.sim.optics import Optics, Surfaces, random_optics
from lidar_scene_elm.sim.route import drive, plan_path
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.wear import lived_in, untidy

LIDAR_FRAME = "laser"
_SPEED = 0.5  # m/s, as of a service robot
_START_STAMP = 1_700_000_000.0
_SCANS_AT_ONCE = 128
_RADIANS_PER_METRE, _SCALE_ERROR, _JITTER = 0.01, 0.015, 0.008  # spreads of the odometry's drift
_RANGE_MIN = 0.05
_CROWDED_CHANCE, _DRIFTS = 0.5, (0.2, 2.4)
_LATE_DOORS, _CLEAN_OPTICS_CHANCE = (-0.6, 0.4), 0.12  # the share is none, if below zero


class TourStep(NamedTuple):
    """One scan of a tour."""

    odometry: Odometry
    scan: Scan
    label: str
    position: complex  # the true one, on the floor


class Tour:
    """A drive of about that many metres, among people, with odometry that drifts."""

    def __init__(
        self,
        floor: Building,
        lidar: Lidar,
        rng: np.random.Generator,
        metres: float,
        *,
        crowded: bool = False,
        turned: float = 0.0,
        door_plays: int = 0,
        late_doors: float = 0.0,
        optics: Optics | None = None,
        drift: float = 1.0,
    ) -> None:
        """`crowded` adds clutter, people who stand beside the way, and someone who walks along.

        `turned` is the angle of the odometry's frame to the floor's. At `door_plays` doors, the
        robot waits while they shut and open. A share `late_doors` opens only as it arrives.
        Without `optics`, every wall returns. `drift` multiplies the odometry's errors.
        """
        self.floor, self._lidar, self._rng = floor, lidar, rng
        self.turned, self._optics, self._drift = turned, optics, drift
        self._path = plan_path(floor, rng, metres)
        self.positions, self.headings = drive(self._path, rng, _SPEED, 1 / lidar.rate)
        repeats, self.plays = planned(floor, self.positions, lidar.rate, door_plays)
        self.positions = self.positions.repeat(repeats)
        self.headings = self.headings.repeat(repeats)
        self.late_doors = opening_late(floor, self.positions, late_doors, rng)
        self._escort = []
        if crowded:
            floor = untidy(floor, self._path, rng)
            self.floor = people.with_bystanders(floor, self._path, rng)
            self._escort = people.escort(self.positions, self.headings, lidar.rate, rng)
        names = (*floor.classes, UNKNOWN)
        self.labels = [names[place] for place in floor.places[floor.cells_at(self.positions)]]

    def __iter__(self) -> Iterator[TourStep]:
        lidar, rng, positions, headings = self._lidar, self._rng, self.positions, self.headings
        drifted, drifted_headings = _drifted(positions, headings, rng, self._drift)
        if self.turned:
            drifted = drifted * np.exp(1j * self.turned)
            drifted_headings = drifted_headings + self.turned
        legs = people.walkers(self._path, positions, lidar.rate, rng) + self._escort
        legs += [leg for play in self.plays for leg in play.legs(len(positions))]
        optics, angles = self._optics, lidar.angles
        surfaces = Surfaces(self.floor, optics, self._path, rng) if optics else None
        caster = surfaces.caster if surfaces else self.floor.ray_caster()
        # How far the robot turns from the middle of a scan to each beam.
        skews = np.gradient(headings) * lidar.rate * (optics.skew if optics else 0)
        geometry = (float(angles[0]), math.radians(lidar.step), _RANGE_MIN, lidar.max_range)
        for start in range(0, len(positions), _SCANS_AT_ONCE):
            part = slice(start, start + _SCANS_AT_ONCE)
            bearings = headings[part, None] + angles * (1 + skews[part, None] / math.tau)
            ranges = caster.cast(positions[part], bearings, lidar.max_range)
            if surfaces:
                surfaces.reflect(ranges, bearings, positions[part])
            for play in (*self.plays, *self.late_doors):
                play.add_leaf(ranges, bearings, positions[part], start)
            for track, radius in legs:
                add_legs(ranges, bearings, track[part] - positions[part], radius)
            if surfaces:
                ranges = surfaces.measured(ranges, bearings, positions[part], headings[part])
            for index, row in enumerate(add_faults(ranges, lidar, rng), start):
                stamp, place = _START_STAMP + index / lidar.rate, complex(drifted[index])
                yield TourStep(
                    Odometry(stamp, place.real, place.imag, float(drifted_headings[index])),
                    Scan(stamp, *geometry, row, LIDAR_FRAME),
                    self.labels[index],
                    complex(positions[index]),
                )


def random_tour(rng: np.random.Generator, metres: float) -> Tour:
    """Any building, lidar, optics and odometry. Half of its frames are turned against the walls."""
    return Tour(
        lived_in(random_building(rng), rng),
        random_lidar(rng),
        rng,
        metres,
        crowded=rng.random() < _CROWDED_CHANCE,
        turned=rng.uniform(0, math.tau) * rng.integers(2),
        late_doors=max(rng.uniform(*_LATE_DOORS), 0),
        optics=None if rng.random() < _CLEAN_OPTICS_CHANCE else random_optics(rng),
        drift=rng.uniform(*_DRIFTS),
    )


def _drifted(
    positions: np.ndarray, headings: np.ndarray, rng: np.random.Generator, factor: float
) -> tuple[np.ndarray, np.ndarray]:
    steps = np.diff(positions, prepend=positions[0])
    metres, turns = np.abs(steps), np.diff(headings, prepend=headings[0])
    bias = metres * rng.normal(0, _RADIANS_PER_METRE) + turns * rng.normal(0, _SCALE_ERROR)
    jitter = rng.normal(0, _JITTER, len(steps)) * np.sqrt(metres + np.abs(turns))
    error = factor * np.cumsum(bias + jitter)
    return np.cumsum(steps * rng.normal(1, _SCALE_ERROR) * np.exp(1j * error)), headings + error
