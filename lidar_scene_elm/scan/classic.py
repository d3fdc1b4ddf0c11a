"""The classic recipe's three preparations of uncleaned front vectors."""

from __future__ import annotations

import numpy as np

from lidar_scene_elm.scan.ring import FRONT_SIZE, NO_RETURN

NO_RETURN_METRES = 80.0
"""What the SICK lidars of the study's time report for no return."""

OUTLIER_METRES = 32.0
_NEIGHBOURS_EACH_SIDE = 5


def raw(front: np.ndarray) -> np.ndarray:
    return np.where(front < NO_RETURN, front, np.float32(NO_RETURN_METRES))


def neighbour_mean(front: np.ndarray) -> np.ndarray:
    """Replace each outlier by the mean of its original neighbours, outliers among them."""
    ranges = raw(front)
    return np.where(ranges > OUTLIER_METRES, ranges @ _MEANS, ranges)


def normalised(front: np.ndarray) -> np.ndarray:
    """Scale 0..32 m to 0..1."""
    return np.minimum(front, OUTLIER_METRES) / OUTLIER_METRES


def _neighbour_weights() -> np.ndarray:
    weights = np.zeros((FRONT_SIZE, FRONT_SIZE), np.float32)
    for position in range(1, FRONT_SIZE - 1):
        reach = min(_NEIGHBOURS_EACH_SIDE, position, FRONT_SIZE - 1 - position)
        weights[position - reach : position + reach + 1, position] = 1 / (2 * reach)
    np.fill_diagonal(weights, 0)
    weights[[1, 2], 0] = weights[[-3, -2], -1] = 1 / 2
    return weights


_MEANS = _neighbour_weights()
PREPARATIONS = {"raw": raw, "neighbour_mean": neighbour_mean, "normalised": normalised}
