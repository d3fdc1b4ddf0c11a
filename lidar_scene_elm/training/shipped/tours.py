"""The examples of each simulated building, and a cache of them."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.learn.model import UNTRAINED
from lidar_scene_elm.local_map.grid import MOST_EVIDENCE
from lidar_scene_elm.local_map.window import window_of
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.recordings.playback import LabelledScan
from lidar_scene_elm.recordings.recording import Recording
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.scan.inputs import GEOMETRIC
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.sim.tour import Tour, random_tour
from lidar_scene_elm.training.examples import Source, encode
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.recipe import SIMULATED_LIDAR
from lidar_scene_elm.training.shipped.windows import Windows, labelled, of_the_map

_METRES = 45  # many short tours vary more than a few long ones
_LIVE_WINDOWS, _MAP_PIECES, _WINDOWS_PER_PIECE = 40, 3, 4
_SATURATED_CHANCE = 0.15  # that a live window is sure of all it shows, as an unfinished map is
_MOST_SHAKE = (0.025, 0.025, 0.03)  # of x, y and yaw, as when scans and poses are a little apart
_AT_A_DOOR, _DOOR_WEIGHT = 1.5, 2.5  # metres; how much likelier a window is there
_RESTART_CHANCE = 0.008  # at each scan, so that the CNN also meets a grid that has just begun
_SOURCES = ("sim/*.py", "scan/*.py", "local_map/*.py", "training/shipped/[tw]*.py")


def toured(folder: Path, seed: int, number: int) -> Path:
    """The file with that building's examples. It is made unless the same code has made it."""
    path = folder / f"{_digest_of_the_code()}_{seed}_{number}.npz"
    if not path.exists():
        windows, scans = _tour(_generator(seed, number))
        records, index, truths = encode(GEOMETRIC, dict(enumerate(scans)))
        arrays = {
            "records": records,
            "index": index,
            "truths": np.array(truths),
            **windows._asdict(),
        }
        np.savez_compressed(file := io.BytesIO(), **arrays)
        with replacing(path) as draft:
            draft.write_bytes(file.getvalue())
    return path


def source_of(seed: int, number: int) -> Source:
    return Source(f"building {number}", partial(_as_a_recording, seed, number), SIMULATED_LIDAR)


@contextmanager
def _as_a_recording(seed: int, number: int) -> Iterator[Recording]:
    tour = random_tour(_generator(seed, number), _METRES)
    yield Recording("tour", len(tour.labels), tour_entries(tour))


def _generator(seed: int, number: int) -> np.random.Generator:
    return np.random.default_rng([seed, number, 1])  # unlike any of `simulate`


def windows_in(path: Path) -> Windows:
    with np.load(path) as file:
        return Windows(*(file[name] for name in Windows._fields))


def scans_in(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The arguments of `Examples.add`."""
    with np.load(path) as file:
        return file["records"], file["index"], file["truths"].tolist()


@cache
def _digest_of_the_code() -> str:
    files = sorted(file for each in _SOURCES for file in Path(__file__).parents[2].glob(each))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _scans_with_windows(tour: Tour, rng: np.random.Generator) -> set[int]:
    doors = np.array([door.centre for door in tour.floor.doors], complex)
    at_a_door = (np.abs(tour.positions[:, None] - doors) < _AT_A_DOOR).any(axis=1)
    lots = rng.exponential(np.where(at_a_door, 1 / _DOOR_WEIGHT, 1))
    return set(lots.argsort()[:_LIVE_WINDOWS].tolist())


def _tour(rng: np.random.Generator) -> tuple[Windows, list[LabelledScan]]:
    tour, pipeline = random_tour(rng, _METRES), Pipeline(UNTRAINED, SIMULATED_LIDAR)
    local_map, shake = pipeline.local_map, rng.random() ** 2 * np.array(_MOST_SHAKE)
    wanted, windows, scans = _scans_with_windows(tour, rng), [], []
    for number, (step, heading) in enumerate(zip(tour, tour.headings, strict=True)):
        x, y, yaw = step.odometry[1:4] + shake * rng.normal(size=3)
        pipeline.add(step.odometry._replace(x=x, y=y, yaw=yaw))
        if rng.random() < _RESTART_CHANCE:
            local_map.reset()
        observation = pipeline.process(step.scan).observation
        scans.append(LabelledScan(step.scan.stamp, step.label, observation))
        if number in wanted and (pose := observation.sweep.pose):
            evidence = local_map.grid.evidence
            if rng.random() < _SATURATED_CHANCE:
                evidence = np.sign(evidence) * np.int8(MOST_EVIDENCE)
            window = window_of(evidence, local_map.grid.origin, pose.position)
            onto_the_floor = step.odometry.pose.align_to(SE2(step.position, heading))
            shut = [play.door for play in tour.late_doors if number < play.opened]
            floor = replace(tour.floor, doors=tuple(d for d in tour.floor.doors if d not in shut))
            windows.append(labelled(window, floor, onto_the_floor))
    for spot in rng.choice(tour.positions, _MAP_PIECES):
        windows += of_the_map(tour.floor, spot, _WINDOWS_PER_PIECE, rng)
    return joined(*windows), scans
