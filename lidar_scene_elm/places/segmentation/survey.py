"""The CNN's feature maps all over a map, and what the door ELM and the place ELM say in each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lidar_scene_elm.doors.candidates import Candidates, candidates_of, logits_of
from lidar_scene_elm.learn import cnn
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.local_map.grid import CELL
from lidar_scene_elm.local_map.window import window_of
from lidar_scene_elm.places.segmentation.cleaning import RIM, CleanMap
from lidar_scene_elm.scan.se2 import SE2

_STRIDE = 72  # cells between windows, so that about four have their say on each spot
_ASKED = np.s_[1 : cnn.SIDE : 2]  # the place ELM judges a quarter of a window's cells
_HALF = cnn.SIDE * cnn.CELL / 2


class Survey(NamedTuple):
    """Points are in the clean map's own frame."""

    windows: list[SE2]
    candidates: Candidates  # without their features
    door_logits: np.ndarray
    door_weights: np.ndarray
    spots: np.ndarray
    votes: np.ndarray  # complex: from -1 for a room to 1 for a corridor, + i; times its weight


def weight_of(offsets: np.ndarray) -> np.ndarray:
    """A window knows most about its middle."""
    return np.asarray(np.maximum(1 - np.maximum(abs(offsets.real), abs(offsets.imag)) / _HALF, 0))


def surveyed(canvas: CleanMap, model: Model) -> Survey:
    assert model.cnn
    assert model.door
    assert model.place
    rows, columns = np.mgrid[_ASKED, _ASKED].reshape(2, -1)
    offsets, windows, parts = cnn.CENTRES[rows, columns], [], []
    for centre in _centres(canvas.open):
        feature_map = model.cnn.infer(window_of(canvas.evidence, -RIM * CELL * (1 + 1j), centre))
        found, spots = candidates_of(feature_map), feature_map.pose(offsets)
        on_floor = canvas.free[
            (spots.imag / CELL).astype(np.intp), (spots.real / CELL).astype(np.intp)
        ]
        margins = logits_of(model.place, feature_map.features(rows[on_floor], columns[on_floor]))
        votes = (np.tanh(margins / 2) + 1j) * weight_of(offsets[on_floor])
        detections = (
            logits_of(model.door, found.features),
            weight_of(feature_map.pose.inverse()(found.middles)),
        )
        parts.append((found.features[:, :0], *found[1:], *detections, spots[on_floor], votes))
        windows.append(feature_map.pose)
    whole = [np.concatenate(each) for each in zip(*parts, strict=True)]
    return Survey(windows, Candidates(*whole[:3]), *whole[3:])


def _centres(floor: np.ndarray) -> list[complex]:
    """The middle of the floor's extent in each tile that has some."""
    centres = []
    for bottom in range(0, floor.shape[0], _STRIDE):
        for left in range(0, floor.shape[1], _STRIDE):
            tile = floor[bottom : bottom + _STRIDE, left : left + _STRIDE]
            if tile.any():
                row, column = (np.flatnonzero(tile.any(axis))[[0, -1]].mean() for axis in (1, 0))
                centres.append(complex(left + column, bottom + row) * CELL)
    return centres
