"""Homes, campuses and maps as people save them: drives through them, and their places."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import (
    DATA,
    chosen_model,
    evaluated,
    places_of,
    print_table,
    recall_and_precision,
    run_parts,
    true_doors,
)

from lidar_scene_elm import evaluate
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import CORRIDOR, ROOM, SCENE_CLASSES
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.maps.paint import read_paint
from lidar_scene_elm.recordings.tours import tour_entries
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import load_map
from lidar_scene_elm.sim.tour import Tour

PLANS = DATA / "plans"
DOOR_WITHIN, CAMPUS_TOUR_METRES = 0.4, 200


def percents(shares: Iterable[float]) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def tour_of(folder: Path) -> Evaluation:
    tour = Tour(load_map(folder), Lidar(360.0), np.random.default_rng(0), CAMPUS_TOUR_METRES)
    return evaluated(chosen_model(), tour_entries(tour))


def drive_row(name: str, evaluation: Evaluation) -> list[str]:
    scores = evaluation.scores()
    recalls = percents(scores.as_dict()["recall"][each] for each in SCENE_CLASSES)
    found, false = (percents([n / scores.doors]) for n in (scores.doors_found, scores.false_doors))
    return [name, recalls, f"{found} of {scores.doors}", false]


DRIVE_HEADINGS = ["Drives", "Room / doorway / corridor", "Passages found", "False doors per 100"]


def drives() -> None:
    bags = sorted(map(str, PLANS.glob("homes/*/drive")))
    print_table(
        DRIVE_HEADINGS, [drive_row("homes", evaluate(bags, chosen_model(), workers=usable_cores()))]
    )


def tours() -> None:
    campus = Evaluation(SCENE_CLASSES)
    for part in in_parallel(tour_of, sorted(PLANS.glob("campus/*")), usable_cores()):
        campus.extend(part)
    print_table(DRIVE_HEADINGS, [drive_row("campus, simulated tours", campus)])


class MapCounts(NamedTuple):
    """Pairs are those that are right, and all."""

    room_cells: tuple[int, int]
    corridor_cells: tuple[int, int]
    true_doors: tuple[int, int]
    given_doors: tuple[int, int]
    rooms: tuple[float, ...]  # recall and precision


def counts_of(path: Path) -> MapCounts:
    places = places_of(grid := read_map(path))
    truth = read_paint(path.with_name("labels.png"), grid.cells.shape, quiet=True)
    said = places.lookup({n: SCENE_CLASSES.index(p.kind) for n, p in places.by_id.items()}, -1)
    kinds = (SCENE_CLASSES.index(name) for name in (ROOM, CORRIDOR))
    room, corridor = (said[grid.free & (truth == kind)] == kind for kind in kinds)
    true = true_doors(path.parent) if path.with_name("doors.csv").exists() else []
    given = [door.position for door, _ in places.passages]
    near = np.abs(np.subtract.outer([door.position for door in true], given)) < DOOR_WITHIN
    found, right = near.sum(axis=1) > 0, near.sum(axis=0) > 0
    a, b, c, d = ((int(each.sum()), len(each)) for each in (room, corridor, found, right))
    rooms = recall_and_precision(
        read_numbers(path.with_name("rooms.png")) * grid.free, places.ids * grid.free
    )
    return MapCounts(a, b, c, d, tuple(rooms))


def map_rows() -> Iterator[list[str]]:
    for name, pattern in (
        ("homes, furnished", "homes/*/furnished.yaml"),
        ("homes, empty", "homes/*/empty.yaml"),
        ("vacuums", "vacuums/*/map.yaml"),
        ("campus", "campus/*/map.yaml"),
    ):
        counts = np.array(list(in_parallel(counts_of, sorted(PLANS.glob(pattern)), usable_cores())))
        right, whole = counts[:, :4].sum(axis=0).T
        shares = right / np.maximum(whole, 1)
        doors = percents(shares[2:]) if whole[2] else "–"
        yield [name, percents(shares[:2]), percents(counts[:, 4].mean(axis=0)), doors]


def maps() -> None:
    headings = ["Room / corridor cells", "Rooms' recall / precision", "Doors found / true"]
    print_table(["Maps", *headings], map_rows())


def saved() -> None:
    def row(folder: Path) -> list[object]:
        places = places_of(read_map(next(folder.glob("*.yaml"))))
        areas = [(place.area, place.kind == CORRIDOR) for place in places.by_id.values()]
        share = sum(area for area, corridor in areas if corridor) / sum(area for area, _ in areas)
        return [folder.name, len(areas), len(places.passages), percents([share])]

    rows = map(row, sorted((DATA / "slam_maps").iterdir()))
    print_table(["Saved map", "Places", "Doors", "Called corridor, %"], rows)


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (drives, tours, maps, saved)})
