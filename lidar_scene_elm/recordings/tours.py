"""Simulated tours as recordings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lidar_scene_elm.base.cores import counted, in_parallel
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import BASE_FRAME, write_bag
from lidar_scene_elm.scan.messages import StaticTransform
from lidar_scene_elm.sim.building import Building
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.optics import CHEAP
from lidar_scene_elm.sim.styles import STYLES, random_building
from lidar_scene_elm.sim.tour import LIDAR_FRAME, Tour, TourStep

_LEAST_AREA = 25.0  # m² that a robot can reach
_ODOMETRY_LEAD = 0.001  # seconds, so that a pose is read before its scan


@dataclass(frozen=True)
class TourSettings(Settings):
    seed: int = setting(0, "Seed of the building and of the route.", (0, 2**32 - 1))
    metres: float = setting(200.0, "About how far to drive.", (5, 20_000))
    style: str | None = setting(None, "The kind of building.", kind=str, choices=tuple(STYLES))
    crowded: bool = setting(
        False, "Add clutter, people who stand, and perhaps one who walks along."
    )
    cheap_optics: bool = setting(
        False, "Lose beams on dark and glossy surfaces, as a cheap lidar does."
    )
    door_plays: int = setting(0, "Doors that shut and open while the robot waits.", (0, 1000))


def write_tour(
    path: Path, settings: TourSettings, lidar: Lidar, floor: Building | None = None
) -> dict[str, int]:
    """Write a tour of `floor` or of a random building as a bag; return its scans by class."""
    rng = np.random.default_rng(settings.seed)
    tour = Tour(
        floor or _worth_a_tour(rng, settings.style),
        lidar,
        rng,
        settings.metres,
        crowded=settings.crowded,
        door_plays=settings.door_plays,
        optics=CHEAP if settings.cheap_optics else None,
    )
    write_bag(path, tour_entries(counted(tour, len(tour.labels), "scans")))
    return dict(Counter(tour.labels))


def _worth_a_tour(rng: np.random.Generator, style: str | None) -> Building:
    """Shut doors may leave a robot only a corner of a small flat."""
    while True:
        building = random_building(rng, style)
        if map_of_building(building).free.sum() * building.resolution**2 > _LEAST_AREA:
            return building


def write_tours(
    tours: Sequence[tuple[Path, TourSettings]], lidar: Lidar, floor: Building | None, workers: int
) -> list[dict[str, int]]:
    return list(in_parallel(partial(_write_one, lidar, floor), tours, workers))


def _write_one(
    lidar: Lidar, floor: Building | None, tour: tuple[Path, TourSettings]
) -> dict[str, int]:
    return write_tour(*tour, lidar, floor)


def tour_entries(steps: Iterable[TourStep]) -> Iterator[Entry]:
    """A tour as a robot would have recorded it. Times are the stamps."""
    mount = StaticTransform(BASE_FRAME, LIDAR_FRAME, (0.0, 0.0, 0.2), (0.0, 0.0, 0.0, 1.0))
    for number, step in enumerate(steps):
        if number == 0:
            yield Entry(step.scan.stamp - 2 * _ODOMETRY_LEAD, mount)
        yield Entry(step.scan.stamp - _ODOMETRY_LEAD, step.odometry)
        yield Entry(step.scan.stamp, step.scan, step.label)
