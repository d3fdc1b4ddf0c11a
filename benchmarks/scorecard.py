"""Every accuracy figure of a model in one table: scorecard.py [MODEL ...] [WORD ...]

Models stand side by side, and `shipped` is the default. Words choose the rows that hold them.
A recorded drive gives the mean over OFFSETS positions of the grid; 3 unless that variable is set.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import (
    DATA,
    entries_of,
    over_offsets,
    print_table,
    recall_and_precision,
    scores_of,
    spoiled,
    true_doors,
)

from lidar_scene_elm import LidarSettings, load_model
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import CORRIDOR, ROOM, SCENE_CLASSES
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.maps.paint import read_paint
from lidar_scene_elm.places.derive import derived
from lidar_scene_elm.places.segmentation.segment import segment
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.scoring.metrics import Scores
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import load_map
from lidar_scene_elm.sim.optics import CHEAP, Optics
from lidar_scene_elm.sim.tour import Tour

DOOR_WITHIN = 0.4  # metres
TRAITS = ("dark_surfaces", "glossy_walls", "tilted", "skewed", "veiled", "sunlight")
FAULTS: tuple[str, ...] = (
    "no_odometry",
    "odometry_backwards",
    "turns_reversed",
    "wrong_wheel_size",
)
FAULTS += ("wrong_wheel_base", "odometry_late", "odometry_frozen", "two_odometries")
FAULTS += ("republished", "blank_scans", "noisy_limit")
model_of = cache(partial(load_model, replay_buffers=False))


def percents(*shares: float) -> str:
    return " / ".join("–" if np.isnan(share) else f"{100 * share:.1f}" for share in shares)


def of_drives(*runs: Scores) -> str:
    """Room / doorway / corridor; accuracy / balanced; passages found; false doors; changes."""
    rows = [
        [*(s.recall.get(name, np.nan) for name in SCENE_CLASSES), s.accuracy, s.balanced_accuracy]
        + [s.doors_found, s.false_doors, s.label_changes]
        for s in runs
    ]
    *shares, found, false, changes = np.mean(rows, axis=0)
    spread = f"{100 * np.ptp([each.balanced_accuracy for each in runs]):.1f}"
    both, doors = percents(*shares[3:]), f"{found:.3g} of {runs[0].doors}; {false:.3g}"
    labels = f"{changes:.0f} for {runs[0].true_changes}"
    return f"{percents(*shares[:3])}; {both} (range {spread}); {doors}; {labels}"


def bags(pattern: str, path: str, motion: str = "auto", trait: str = "") -> str:
    logging.disable()
    with TemporaryDirectory() as scratch:
        found = map(str, sorted(DATA.glob(pattern)))
        drives = [entries_of(spoiled(b, trait, Path(scratch)) if trait else b) for b in found]
    return of_drives(*over_offsets(model_of(path), drives, LidarSettings(motion=motion)))


def tours(pattern: str, metres: float, optics: Optics | None, path: str) -> str:
    def tour(folder: Path) -> Iterable:
        rng = np.random.default_rng(0)
        return tour_entries(Tour(load_map(folder), Lidar(360.0), rng, metres, optics=optics))

    return of_drives(scores_of(model_of(path), *map(tour, sorted(DATA.glob(pattern)))))


def counts_of(file: Path, path: str) -> list[tuple[float, float]]:
    """Those that are right, and all: cells of each class, doors both ways, and rooms both ways."""
    grid, labels = read_map(file), file.with_name("labels.png")
    places, marks = derived(segment(grid, model_of(path)), grid)[0], [np.empty(0)] * 4
    if labels.exists():
        truth = read_paint(labels, grid.cells.shape, quiet=True)
        said = places.lookup({n: SCENE_CLASSES.index(p.kind) for n, p in places.by_id.items()}, -1)
        kinds = (SCENE_CLASSES.index(name) for name in (ROOM, CORRIDOR))
        marks[:2] = (said[grid.free & (truth == kind)] == kind for kind in kinds)
    if file.with_name("doors.csv").exists():
        true, given = (
            [d.position for d in each] for each in (true_doors(file.parent), places.doors)
        )
        near = np.abs(np.subtract.outer(true, given)) < DOOR_WITHIN
        marks[2:] = (np.asarray(near.any(axis)) for axis in (1, 0))
    rooms = read_numbers(file.with_name("rooms.png")) * grid.free
    shares = recall_and_precision(rooms, places.ids * grid.free)
    return [*((each.sum(), len(each)) for each in marks), *((share, 1) for share in shares)]


def maps(pattern: str, path: str) -> str:
    """Room / corridor cells; doors found / true; rooms' recall / precision."""
    right, whole = np.sum([counts_of(file, path) for file in sorted(DATA.glob(pattern))], axis=0).T
    shares = right / np.where(whole, whole, np.nan)
    return "; ".join(percents(*pair) for pair in shares.reshape(3, 2))


HOMES, WEST = "plans/homes/*/drive", "labelled/fr079_west"
REAL = ["cheap/blanding_house", "cheap/perceptor_house", "cheap/slambot_works", WEST]
REAL += ["labelled/fr079_east", "labelled/intel", "labelled/csail", "localised/fr079/drive"]
REAL += ["drives/zaragoza", "drives/mines_lab"]
ROWS: dict[str, Callable[[str], str]] = {
    **{f"real: {name}": partial(bags, name) for name in REAL},
    **{f"spoiled: fr079_west, {trait}": partial(bags, WEST, trait=trait) for trait in TRAITS},
    **{f"fault: fr079_west, {trait}": partial(bags, WEST, trait=trait) for trait in FAULTS},
    "ray-cast: saarbruecken_360": partial(bags, "labelled/saarbruecken_360"),
    "ray-cast: flats": partial(bags, "plans/flats/*/drive"),
    "ray-cast: homes": partial(bags, HOMES),
    "ray-cast: homes, no odometry": partial(bags, HOMES, motion="scans"),
    **{f"spoiled: homes, {trait}": partial(bags, HOMES, trait=trait) for trait in TRAITS},
    "simulated: campus": partial(tours, "plans/campus/*", 200, None),
    "simulated: office maps": partial(tours, "maps/*", 100, None),
    "simulated: homes, cheap lidar": partial(tours, "plans/homes/*[0-2]/furnished.yaml", 50, CHEAP),
    "maps: homes, furnished": partial(maps, "plans/homes/*/furnished.yaml"),
    "maps: homes, empty": partial(maps, "plans/homes/*/empty.yaml"),
    "maps: flats": partial(maps, "plans/flats/*/map.yaml"),
    "maps: vacuums": partial(maps, "plans/vacuums/*/map.yaml"),
    "maps: campus": partial(maps, "plans/campus/*/map.yaml"),
    "maps: unfinished": partial(maps, "unfinished/*/map.yaml"),
    "maps: rooms, furnished": partial(maps, "rooms/*/furnished.yaml"),
    "maps: rooms, empty": partial(maps, "rooms/*/empty.yaml"),
}


def row(paths: list[str], name: str) -> list[str]:
    return [name, *map(ROWS[name], paths)]


if __name__ == "__main__":
    models = [word for word in sys.argv[1:] if word.endswith(".npz") or word == "shipped"]
    words, models = [word for word in sys.argv[1:] if word not in models], models or ["shipped"]
    names = [name for name in ROWS if any(word in name for word in words or [""])]
    print(f"Drives: {of_drives.__doc__}\nMaps: {maps.__doc__}")
    rows = in_parallel(partial(row, models), names, usable_cores())
    print_table(["Data", *(Path(each).stem for each in models)], rows)
