"""The rows that the door ELM and the place ELM learn from, read by the frozen CNN."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from lidar_scene_elm.doors.candidates import Candidates, candidates_of
from lidar_scene_elm.learn import cnn
from lidar_scene_elm.learn.cnn import CNN
from lidar_scene_elm.learn.model import Sample
from lidar_scene_elm.local_map.window import Window
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.sim.site import CORRIDOR, ROOM
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.shipped.tours import windows_in
from lidar_scene_elm.training.yes_or_no import Recipe

DOOR_RECIPE = Recipe(neurons=1000, penalty_per_row=0.002, balance=0.0, buffer_rows=4000)
PLACE_RECIPE = Recipe(neurons=800, penalty_per_row=0.002, balance=0.7, buffer_rows=4000)

_CELLS, _SPREAD = 10, 6.0  # of a window; cells from its middle, where a robot asks most
_AT_THE_DOOR, _BESIDE_THE_DOOR = 0.2, 0.55  # metres from the wall's faces
_SQUARE_ENOUGH = 0.8  # the cosine between a candidate and its door
_UNCLEAR = -1


def rows_of_building(frozen: CNN, examples: Path) -> tuple[Sample, Sample]:
    """For the door ELM, and for the place ELM."""
    doors, spots, rng = [], [], np.random.default_rng(0)
    for levels, classes, true_doors in zip(*windows_in(examples), strict=True):
        feature_map = frozen.infer(Window(levels, SE2()))
        candidates = candidates_of(feature_map)
        labels = _are_doors(candidates, true_doors)
        doors.append(_sample(candidates.features, labels, labels != _UNCLEAR))
        cells = rng.normal(cnn.SIDE / 2, _SPREAD, (2, _CELLS)).clip(0, cnn.SIDE - 1)
        rows, columns = cells.astype(np.intp)
        kinds = classes[rows, columns]
        known = (kinds == ROOM) | (kinds == CORRIDOR)
        spots.append(_sample(feature_map.features(rows, columns), kinds == CORRIDOR, known))
    return joined(*doors), joined(*spots)


def _sample(rows: np.ndarray, labels: np.ndarray, kept: np.ndarray) -> Sample:
    return Sample(rows[kept].astype(np.float16), labels[kept].astype(np.intp))


def _are_doors(candidates: Candidates, doors: np.ndarray) -> np.ndarray:
    """1, 0 or _UNCLEAR, by the nearest true door."""
    middles, spans = candidates.middles, candidates.jambs[:, 0] - candidates.jambs[:, 1]
    middle, along, width, depth = doors[np.abs(doors[:, 0] - middles[:, None]).argmin(axis=1)].T
    offset, cosine = (middles - middle) / along, np.abs((spans / along).real) / np.abs(spans)
    from_the_wall = np.abs(offset.imag) - depth.real / 2
    between_jambs = np.abs(offset.real) < width.real / 2
    is_door = between_jambs & (from_the_wall < _AT_THE_DOOR) & (cosine > _SQUARE_ENOUGH)
    is_near = between_jambs & (from_the_wall < _BESIDE_THE_DOOR) & (cosine > 0.5)
    return np.select([is_door, is_near], [1, _UNCLEAR], 0)
