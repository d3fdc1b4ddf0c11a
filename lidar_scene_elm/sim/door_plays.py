"""Doors that shut and open again, while the robot waits before them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.scan.se2 import driven_along
from lidar_scene_elm.sim.building import Box, Building
from lidar_scene_elm.sim.people import Disc

_WAITS_AT = 1.2  # metres of driving before the door
_OPENS_AT = (0.8, 1.8)  # metres from a door that opens as the robot arrives
_SQUARELY = 0.7  # the cosine within which the waiting robot is in front of it
_PHASE_SECONDS = 4.0  # of each: open, shut, open, and with someone in it
_FIRST_METRES = 1.0  # of a tour have no play
_LEG_RADIUS, _HALF_STANCE = 0.07, 0.12


class DoorPlay(NamedTuple):
    """The numbers are those of scans."""

    door: Box
    shut: int
    opened: int

    def legs(self, scans: int) -> list[Disc]:
        """Of someone who stands in the door for a while after it has opened."""
        numbers, phase = np.arange(scans), self.opened - self.shut
        away = np.where((numbers - self.opened) // phase == 1, 0, 1e3)
        return [(self.door.at(side * _HALF_STANCE, 0) + away, _LEG_RADIUS) for side in (-1, 1)]

    def add_leaf(
        self, ranges: np.ndarray, bearings: np.ndarray, at: np.ndarray, first: int
    ) -> None:
        """To the scans from number `first` on, which are taken `at` those positions."""
        rows = np.s_[max(self.shut - first, 0) : max(self.opened - first, 0)]
        add_leaf(ranges[rows], bearings[rows], at[rows], self.door)


def add_leaf(ranges: np.ndarray, bearings: np.ndarray, positions: np.ndarray, door: Box) -> None:
    lidars = ((positions - door.centre) / door.direction)[:, None]
    beams = np.exp(1j * bearings) / door.direction
    metres = -lidars.imag / np.where(np.abs(beams.imag) < 1e-9, 1e-9, beams.imag)
    hits = (metres > 0) & (np.abs(lidars.real + metres * beams.real) < door.length / 2 + 0.05)
    np.minimum(ranges, np.where(hits, metres, np.inf), out=ranges)


def opening_late(
    floor: Building, positions: np.ndarray, share: float, rng: np.random.Generator
) -> list[DoorPlay]:
    """That share of the doors on the way are shut until the robot has come up to them."""
    plays = []
    for door in floor.doors if share else ():
        has_arrived = np.abs(positions - door.centre) < rng.uniform(*_OPENS_AT)
        if has_arrived.any() and rng.random() < share:
            plays.append(DoorPlay(door, 0, int(has_arrived.argmax())))
    return plays


def planned(
    floor: Building, positions: np.ndarray, rate: float, count: int
) -> tuple[np.ndarray, list[DoorPlay]]:
    """How many scans the robot takes at each position, and plays at the first doors ahead."""
    driven = driven_along(positions)
    stops = {}
    for door in floor.doors if count else ():
        offsets = (positions - door.centre) / door.direction
        passes = (offsets.imag[1:] * offsets.imag[:-1] < 0) & (
            abs(offsets.real[1:]) < door.length / 2
        )
        for stop in driven.searchsorted(driven[1:][passes] - _WAITS_AT).tolist():
            ahead = abs(offsets[stop].imag) > _SQUARELY * max(abs(offsets[stop]), _WAITS_AT)
            if ahead and driven[stop] > _FIRST_METRES:
                stops[stop] = door
                break
    repeats, phase, plays = np.ones(len(positions), np.intp), round(_PHASE_SECONDS * rate), []
    for stop in sorted(stops)[:count]:
        start = int(repeats[:stop].sum())
        plays.append(DoorPlay(stops[stop], start + phase, start + 2 * phase))
        repeats[stop] = 4 * phase + 1
    return repeats, plays
