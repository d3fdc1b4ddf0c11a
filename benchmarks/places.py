"""Places from maps. VORONOI names the peer's program, called with MAP.png OUT.png."""

from __future__ import annotations

import itertools
import os
import subprocess
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from common import (
    DATA,
    LOCALISED,
    both,
    doors_found,
    places_of,
    print_table,
    recall_and_precision,
    run_parts,
    true_doors,
)
from scipy import ndimage
from skimage import measure, segmentation

from lidar_scene_elm import Pipeline, open_recording
from lidar_scene_elm.base.labels import DOORWAY
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.recordings.bag import open_bag
from lidar_scene_elm.recordings.itinerary import Itinerary
from lidar_scene_elm.recordings.playback import classified
from lidar_scene_elm.scoring.metrics import Answer, score


def voronoi(path: Path) -> np.ndarray:
    with TemporaryDirectory() as scratch:
        command = [os.environ["VORONOI"], str(path.with_suffix(".png")), f"{scratch}/out.png"]
        subprocess.run(command, check=True, capture_output=True)
        return read_numbers(Path(command[2]))


def rooms() -> None:
    methods: dict[str, Callable[[Path], np.ndarray]] = {
        "ELMs": lambda path: places_of(read_map(path)).ids
    }
    methods |= {"Voronoi": voronoi} if "VORONOI" in os.environ else {}

    def cells(kind: str, method: Callable[[Path], np.ndarray]) -> list[str]:
        results = []
        for folder in sorted((DATA / "rooms").iterdir()):
            started, found = time.perf_counter(), method(folder / f"{kind}.yaml")
            seconds = time.perf_counter() - started
            results.append(
                [*recall_and_precision(read_numbers(folder / "rooms.png"), found), seconds]
            )
        recall, precision, seconds = np.mean(results, axis=0)
        return [f"{100 * recall:.1f} / {100 * precision:.1f}", f"{seconds:.2f}"]

    rows = (
        [kind, *(c for method in methods.values() for c in cells(kind, method))]
        for kind in ("furnished", "empty")
    )
    print_table(["Maps", *(each for name in methods for each in (name, "s a map"))], rows)


def scaling() -> None:
    def rows() -> Iterator[list[str]]:
        one = read_map(DATA / "rooms" / "lab_c" / "furnished.yaml")
        for grid in (one, one._replace(cells=np.tile(one.cells, (2, 5)))):
            seconds = timeit.timeit(lambda grid=grid: places_of(grid), number=1)  # type: ignore
            tracemalloc.start()
            count, peak = len(places_of(grid).by_id), tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield [
                f"{grid.cells.size * 0.05**2:,.0f}",
                str(count),
                f"{seconds:.1f}",
                f"{peak / 2**20:.0f}",
            ]

    print_table(["m²", "Places", "Seconds", "Peak of arrays, MB"], rows())


def libraries() -> None:
    free = read_map(DATA / "rooms" / "lab_a" / "furnished.yaml").free
    image, depth = free.astype(np.uint8), ndimage.distance_transform_edt(free)
    seeds = ndimage.label(free & (depth >= ndimage.maximum_filter(depth, 15)))[0]
    relief = (255 - np.minimum(depth, 255)).astype(np.uint8)
    steps: dict[str, list[Callable[[], Any] | None]] = {
        "distance transform": [
            lambda: ndimage.distance_transform_edt(free),
            None,
            lambda: cv2.distanceTransform(image, cv2.DIST_L2, 0),
        ],
        "connected parts": [
            lambda: ndimage.label(free),
            lambda: measure.label(free),
            lambda: cv2.connectedComponents(image),
        ],
        "watershed": [
            lambda: ndimage.watershed_ift(relief, seeds),
            lambda: segmentation.watershed(-depth, seeds, mask=free),
            lambda: cv2.watershed(np.dstack([relief] * 3), seeds.copy()),
        ],
    }

    def cell(call: Callable[[], Any] | None) -> str:
        return f"{1000 * min(timeit.repeat(call, number=1, repeat=3)):.0f}" if call else "–"

    rows = ([name, *map(cell, calls)] for name, calls in steps.items())
    print_table(["Milliseconds", "scipy", "scikit-image", "OpenCV"], rows)


def drive() -> None:
    places, speeds = places_of(read_map(LOCALISED)), SpeedSettings()
    found = np.array([door.position for door, _ in places.passages])
    near = sum(np.abs(found - door.position).min() < 0.3 for door in true_doors())
    print(
        f"\nfr079: {near} of {len(true_doors())} doors within 0.3 m; {len(found)} doors on the map"
    )
    with open_bag(LOCALISED / "drive") as bag:
        itinerary = Itinerary(bag, "/scan", places)
    with open_recording(str(LOCALISED / "drive")) as recording:
        scans = [
            (s.truth, *itinerary.at(s.time), speeds.wanted(r.label, r.door_distance))
            for s, r in classified(recording, Pipeline(shipped_model()))
        ]
    scores = score([[Answer(truth, kind, 1) for truth, _, kind, _ in scans]])
    print_table(
        ["place_class", "Doors found", "False doors"], [[both(scores), *doors_found(scores)]]
    )
    pairs, ids = list(itertools.pairwise(scans)), {p.name: n for n, p in places.by_id.items()}
    changes = [(ids.get(a[1]), ids.get(b[1])) for a, b in pairs if a[1] != b[1]]
    stray = sum(second not in places.neighbours().get(first or 0, ()) for first, second in changes)
    print(f"\nThe name changes {len(changes)} times, {stray} of them not through a door or a cut")
    slow = [a[3] <= speeds.doorway_percent for a, b in pairs if a[0] != b[0] == DOORWAY]
    print(f"The limit is at the door's value before {sum(slow)} of {len(slow)} doorways")


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (rooms, scaling, libraries, drive)})
