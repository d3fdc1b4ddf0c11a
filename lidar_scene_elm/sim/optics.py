"""What surfaces, light and a crooked mount do to a real lidar's beams."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lidar_scene_elm.sim.building import SOLID, Building

_PATCHES = 97  # along a side of the pattern of finishes, which then repeats
_NORMAL_CELLS = 5  # over which a surface's direction is averaged
_JUMP = 0.2  # metres between neighbouring beams at an edge
_VEIL_METRES, _STRAY_METRES = 1.8, (0.12, 1.3)  # how deep a veil hangs; where stray light seems
_FARTHEST_FLOOR = 8.0  # metres; a flatter beam does not come back from it
_MIRROR_WIDTH, _MIRROR_REACH = (0.4, 1.6), 8.0  # metres


class Optics(NamedTuple):
    """One lidar in one building. The defaults lose nothing."""

    reach: float = math.inf  # metres from which an average wall, met head-on, returns too little
    gloss: float = math.pi  # radians from head-on, beyond which a beam glances off an average wall
    dark_share: float = 0.0  # of the surfaces
    dark_reach: float = 0.0  # metres within which those still return
    patch: float = 1.0  # metres of surface that have one finish
    flicker: float = 0.1  # the relative spread of those limits from beam to beam
    edge_loss: float = 0.0  # the chance that a beam beside an edge returns nothing
    veil: float = 0.0  # the chance that it reads something between the edge and the background
    tilt: complex = 0j  # towards the robot's lowest bearing; its size is the slope over the height
    sun: complex = 0j  # towards it; its size is the share of those beams that stray
    skew: float = 0.0  # seconds from the first beam to the last, negative if that one comes first
    mirrors: int = 0


CHEAP = Optics(9.0, 1.15, 0.2, 0.5, 0.9, 0.15, 0.5, 0.1, 0j, 0j, 0.15)
"""A triangulating lidar in a lived-in home. It loses about a third of its beams."""


def random_optics(rng: np.random.Generator) -> Optics:
    """From a survey lidar among white walls to one that loses two beams in three."""

    def sometimes(chance: float, low: float, high: float, otherwise: float = 0.0) -> float:
        return float(rng.uniform(low, high)) if rng.random() < chance else otherwise

    def any_way() -> complex:
        return cmath.rect(1, rng.uniform(0, math.tau))

    cheap = float(rng.choice([0.0, 0.35, 0.85], p=[0.25, 0.35, 0.4]))  # the chance of each loss
    return Optics(
        reach=sometimes(cheap, 4.0, 14.0, math.inf),
        gloss=sometimes(cheap, 0.85, 1.45, math.pi),
        dark_share=sometimes(cheap, 0.05, 0.42),
        dark_reach=rng.uniform(0, 1.2),
        patch=rng.uniform(0.3, 1.6),
        flicker=rng.uniform(0.02, 0.25),
        edge_loss=sometimes(cheap, 0.2, 1.0),
        veil=sometimes(0.22, 0.1, 1.0),
        tilt=sometimes(0.17, 0.12, 0.5) * (any_way() if rng.random() < 0.7 else 1),
        sun=sometimes(0.15, 0.01, 0.15) * any_way(),
        skew=sometimes(0.25, -0.2, 0.2),
        mirrors=round(sometimes(0.2, 0.5, 3.5)),
    )


class Surfaces:
    """A building's finishes. They stay where they are, so waiting brings no lost beam back."""

    def __init__(
        self, floor: Building, optics: Optics, path: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._floor, self._optics, self._rng = floor, optics, rng
        solid = floor.materials == SOLID
        self._density = ndimage.uniform_filter(solid.astype(np.float32), _NORMAL_CELLS)
        self._finishes = rng.random((2, _PATCHES, _PATCHES), np.float32)
        self._pattern = cmath.rect(1 / optics.patch, rng.uniform(0, math.tau))
        self.caster = floor.ray_caster()
        self._mirrors = [self._mirror_near(each) for each in rng.choice(path, optics.mirrors)]

    def reflect(self, ranges: np.ndarray, bearings: np.ndarray, positions: np.ndarray) -> None:
        """Lengthen the beams that meet a mirror by their way on from it."""
        beams = np.exp(1j * bearings)
        for middle, normal, width in filter(None, self._mirrors):
            ends = (positions[:, None] + np.minimum(ranges, 1e3) * beams - middle) / normal
            hit = (abs(ends.real) < 0.08) & (abs(ends.imag) < width / 2)
            hit &= (beams / normal).real < 0
            starts = middle + normal * (0.06 + 1j * ends.imag[hit])
            starts = self._floor.points_of(*self._floor.cells_at(starts))  # so none lies outside
            onwards = np.angle(-(beams[hit] / normal).conj() * normal)[:, None]
            ranges[hit] += self.caster.cast(starts, onwards, _MIRROR_REACH)[:, 0]

    def measured(
        self, ranges: np.ndarray, bearings: np.ndarray, positions: np.ndarray, headings: np.ndarray
    ) -> np.ndarray:
        """What comes back of the true ranges [scans, beams]; infinite where nothing does."""
        optics, rng, beams = self._optics, self._rng, np.exp(1j * bearings.astype(np.float32))
        metres = np.minimum(ranges, 100)
        lost = self._too_faint(metres, beams, positions)
        nearest = ndimage.minimum_filter1d(metres, 3, axis=1)
        behind, chances = metres - nearest, rng.random(ranges.shape)
        at_an_edge = behind > _JUMP + 0.05 * nearest
        veiled = at_an_edge & (behind < _VEIL_METRES) & (chances > 1 - optics.veil)
        ranges = np.where(veiled, nearest + behind * rng.random(ranges.shape), ranges)
        lost |= at_an_edge & (chances < optics.edge_loss) & ~veiled
        if optics.tilt:
            rocking = rng.normal(1, optics.flicker / 2, (len(ranges), 1))
            dips = (
                rocking * (beams * np.exp(-1j * headings)[:, None] * optics.tilt.conjugate()).real
            )
            floor = 1 / np.maximum(dips, 1e-3)
            on_the_floor = (floor < metres) & (floor < _FARTHEST_FLOOR)
            ranges, lost = np.where(on_the_floor, floor, ranges), lost & ~on_the_floor
        ranges = np.where(lost, math.inf, ranges)
        if optics.sun:
            lit = (beams / optics.sun).real * abs(optics.sun) > math.sqrt(0.5)
            strays = lit & (rng.random(ranges.shape) < abs(optics.sun))
            ranges[strays] = np.minimum(ranges[strays], rng.uniform(*_STRAY_METRES, strays.sum()))
        return ranges

    def _too_faint(
        self, metres: np.ndarray, beams: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        optics, ends = self._optics, positions[:, None] + metres * beams
        patches = ends * self._pattern
        rows, columns = (
            np.floor(a).astype(np.intp) % _PATCHES for a in (patches.imag, patches.real)
        )
        shade, matt = self._finishes[:, rows, columns]
        normals = self._normals(ends)
        facing = np.where(abs(normals) > 0.1, abs((normals * beams.conj()).real), 1)
        facing = np.minimum(facing / np.where(abs(normals) > 0.1, abs(normals), 1), 1)
        luck = 1 + optics.flicker * self._rng.standard_normal(metres.shape, np.float32)
        reach = optics.reach * (0.5 + shade) * np.sqrt(facing + 0.01)
        reach = np.where(shade < optics.dark_share, optics.dark_reach, reach)
        glances = np.arccos(facing) * (1 + luck) / 2 > optics.gloss * (0.85 + 0.3 * matt)
        return np.asarray(glances | (metres * luck > reach))

    def _normals(self, points: np.ndarray) -> np.ndarray:
        """Out of the surface. They are short on what is small, and zero on people."""
        step = 2 * self._floor.resolution
        left, right, below, above = (
            self._density[self._floor.cells_at(points + each * step)] for each in (-1, 1, -1j, 1j)
        )
        return np.asarray(left - right + 1j * (below - above))

    def _mirror_near(self, spot: complex) -> tuple[complex, complex, float] | None:
        """Its middle, normal and width, on whatever a beam from that spot meets."""
        bearing = self._rng.uniform(0, math.tau)
        metres = self.caster.cast(np.array([spot]), np.array([[bearing]]), _MIRROR_REACH)[0, 0]
        middle = spot + cmath.rect(min(metres, _MIRROR_REACH), bearing)
        normal = complex(self._normals(np.array(middle)))
        if metres > _MIRROR_REACH or abs(normal) < 0.3:
            return None
        return middle, normal / abs(normal), self._rng.uniform(*_MIRROR_WIDTH)
