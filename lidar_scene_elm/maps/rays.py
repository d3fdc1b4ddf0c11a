"""Beams, traced through a grid."""

import math

import numpy as np

from lidar_scene_elm.maps.morphology import clearance

_LONGEST_STRIDE, _SHORTEST_STRIDE, _MEAN_OVERSHOOT = 30, 0.45, 0.2  # cells


_STRIDES_AT_ONCE = 6  # before finished beams are sorted out


class RayCaster:
    """Traces beams through a grid, in strides as long as the free space allows."""

    def __init__(self, solid: np.ndarray, dark: np.ndarray, resolution: float) -> None:
        """A `dark` cell stops a beam and returns nothing, as the rim round the grid does."""
        dark = np.pad(dark, 2, constant_values=True)
        opaque = np.pad(solid, 2) | dark
        strides = np.maximum(clearance(opaque, _LONGEST_STRIDE) - 1.0, _SHORTEST_STRIDE)
        self._strides = np.where(opaque, 0, strides).astype(np.float32).ravel()
        self._dark, self._width, self._resolution = dark.ravel(), dark.shape[1], resolution

    def cast(self, positions: np.ndarray, bearings: np.ndarray, max_range: float) -> np.ndarray:
        """Ranges for each position's row of bearings; infinite where nothing returns."""
        origins = np.repeat(positions / self._resolution + (2 + 2j), bearings.shape[1])
        x, y = origins.real.astype(np.float32), origins.imag.astype(np.float32)
        angles = bearings.astype(np.float32).ravel()
        dx, dy = np.cos(angles), np.sin(angles)
        ranges = np.full(bearings.size, math.inf, np.float32)
        beams: np.ndarray = np.arange(bearings.size)
        travelled: np.ndarray = np.zeros(bearings.size, np.float32)
        while len(beams):
            # Beams that have arrived stay put, so they are weeded out only now and then.
            for _ in range(_STRIDES_AT_ONCE):
                cells = (y + dy * travelled).astype(np.int32) * self._width
                cells += (x + dx * travelled).astype(np.int32)
                strides = self._strides.take(cells)
                travelled += strides
            returned = (strides == 0) & ~self._dark.take(cells)
            ranges[beams[returned]] = (travelled[returned] - _MEAN_OVERSHOOT) * self._resolution
            going = np.flatnonzero((strides > 0) & (travelled < max_range / self._resolution))
            beams, travelled, x, y, dx, dy = (
                a.take(going) for a in (beams, travelled, x, y, dx, dy)
            )
        return ranges.reshape(bearings.shape)
