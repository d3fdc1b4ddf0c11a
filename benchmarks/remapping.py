"""Labels by a corrected map, poses that are wrong, and maps that are made again."""

from __future__ import annotations

import itertools
import logging
import shutil
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import DATA, LOCALISED, print_table, run_parts, spoiled, tool

from lidar_scene_elm import Pipeline, open_recording
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.maps.alignment import Walls, registrations
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.recordings.playback import classified, with_places
from lidar_scene_elm.recordings.recording import SourceSettings

HOMES = sorted(DATA.glob("plans/homes/*"))
HARMLESS = ("", "dark_surfaces", "tilted", "escort", "bystanders")
KIDNAPPED_AFTER, GRACE_SECONDS, WITHIN_METRES, PAIRS = 0.3, 5.0, 0.25, 200


def answers(bag: str, folder: Path) -> np.ndarray:
    """A row for each scan: the truth, the label and the place, and the time as text."""
    pipeline, source = Pipeline(), SourceSettings(places=str(folder))
    with open_recording(bag) as plain, with_places(plain, bag, source, pipeline) as recording:
        scans = classified(recording, pipeline)
        return np.array([(seen.truth, r.label, r.place, seen.time) for seen, r in scans])


def on_the_map(home: Path) -> list[np.ndarray]:
    """For each scan: is the label right, is the name wrong, and under each trait is it unknown."""
    logging.disable()
    with TemporaryDirectory() as name:
        scratch, bag, is_a_home = Path(name), str(home / "drive"), home in HOMES
        map_places(home / "furnished.yaml" if is_a_home else home, folder := scratch / "places")
        if is_a_home:
            shutil.copyfile(home / "labels.png", folder / "labels.png")
        clean, *others, lost = (
            answers(spoiled(bag, trait, scratch) if trait else bag, folder)
            for trait in (*HARMLESS, "kidnapped")
        )
    times, labelled = clean[:, 3].astype(float), clean[:, 0] != UNKNOWN
    late = times > KIDNAPPED_AFTER * times[-1] + GRACE_SECONDS
    wrong = (lost[:, 2] != clean[:, 2]) & (lost[:, 2] != UNKNOWN)
    unknown = [each[:, 2] == UNKNOWN for each in (clean, *others)]
    return [(clean[:, 0] == clean[:, 1])[labelled], wrong[late], *unknown]


def labels() -> None:
    drives = [home for home in HOMES if (home / "drive").exists()]
    fr079, *homes = in_parallel(on_the_map, [LOCALISED, *drives], usable_cores())
    names = ["Labels right", "Wrong names from 5 s after a wrong pose"]
    names += [f"`unknown`, {trait or 'clean'}" for trait in HARMLESS]
    rows = (
        [name, *(f"{100 * np.concatenate(each).mean():.1f}" for each in (parts, [real]))]
        for name, real, *parts in zip(names, fr079, *homes, strict=True)
    )
    print_table(["% of the scans", "Homes, with their true labels", "fr079, unedited"], rows)


def lands(number: int) -> bool:
    """Whether every floor cell of a home follows its map, remade at any angle."""
    script, rng = tool("spoil_map"), np.random.default_rng(number)
    degrees, shift = rng.uniform(-180, 180), complex(*rng.uniform(-3, 3, 2))
    plan, old = script["read"](file := HOMES[number] / "furnished.yaml"), read_map(file)
    with TemporaryDirectory() as scratch:
        remade = script["remade"](plan, degrees, shift)
        found = registrations(
            Walls(old), Walls(read_map(script["write"](f"{scratch}/m.yaml", remade)))
        )
    floor = old.layout.some_points(old.free)
    true = script["in_new_frame"](plan, floor, degrees, shift)
    return len(found) == 1 and bool(np.abs(found[0].move(floor) - true).max() < WITHIN_METRES)


def is_confused(pair: tuple[Path, ...]) -> bool:
    return bool(registrations(*(Walls(read_map(home / "furnished.yaml")) for home in pair)))


def pairs() -> None:
    right = sum(in_parallel(lands, range(len(HOMES)), usable_cores()))
    print(f"\n{right} of {len(HOMES)} homes, remade at any angle, are laid within 0.25 m")
    every = list(itertools.combinations(HOMES, 2))
    chosen = [every[n] for n in np.random.default_rng(0).choice(len(every), PAIRS, replace=False)]
    confused = sum(in_parallel(is_confused, chosen, usable_cores()))
    print(f"{confused} of {PAIRS} pairs of different homes are taken for the same")


def cost() -> None:
    def rows() -> Iterator[list[str]]:
        floors = [read_map(each) for each in sorted(DATA.glob("rooms/*/furnished.yaml"))]
        cells = [np.resize(each.cells[:700], (700, each.cells.shape[1])) for each in floors]
        strip = np.hstack(cells)[:, :6000]
        large = floors[0]._replace(cells=np.vstack(np.hsplit(strip, 3)))
        for grid in (read_map(HOMES[0] / "furnished.yaml"), large):
            turned = OccupancyGrid(np.rot90(grid.cells), grid.layout)
            tracemalloc.start()
            started, found = time.perf_counter(), registrations(Walls(grid), Walls(turned))
            seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            area = grid.cells.size * grid.layout.resolution**2
            yield [f"{area:,.0f}", str(len(found)), f"{seconds:.1f}", f"{peak / 2**20:.0f}"]

    print_table(["m²", "Placements", "Seconds", "Peak of arrays, MB"], rows())


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (labels, pairs, cost)})
