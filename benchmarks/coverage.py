"""The simulator's buildings beside the real plans and maps: a table, and docs/coverage.png.

Both are measured alike, on the floor that a map would show as free.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import DATA, print_table, true_doors
from matplotlib.figure import Figure
from scipy import ndimage
from skimage.measure import regionprops
from skimage.morphology import skeletonize

from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.nav2_file import read_map
from lidar_scene_elm.sim.building import FREE, Building
from lidar_scene_elm.sim.maps import load_map
from lidar_scene_elm.sim.site import CORRIDOR, DOORWAY, ROOM
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.wear import lived_in

SIMULATED, SMALLEST = 300, 1.0  # buildings; m² of a place
REAL = ("plans/homes/*/furnished.yaml", "plans/*/*/map.yaml", "maps/*/map.yaml")
PERCENTILES = (1, 50, 99)
Measures = Iterator[tuple[str, float]]


def of_places(floor: Building) -> Measures:
    free, cell = floor.materials == FREE, floor.resolution
    doorways = ndimage.label(free & (floor.places == DOORWAY))[0]
    clearance = ndimage.distance_transform_edt(free) * cell
    for kind in (ROOM, CORRIDOR):
        for place in regionprops(ndimage.label(free & (floor.places == kind))[0]):
            if (area := place.area * cell**2) < SMALLEST:
                continue
            if kind == ROOM:
                yield "Room size, m²", area
                yield "Furniture's share of the floor", 1 - place.solidity
                continue
            middle = skeletonize(ndimage.binary_fill_holes(place.image)) & place.image
            width = 2 * float(np.percentile(clearance[place.slice][middle], 75))
            rim = tuple(slice(max(s.start - 2, 0), s.stop + 2) for s in place.slice)
            beside = ndimage.binary_dilation(floor.places[rim] == CORRIDOR, iterations=2)
            yield "Corridor width, m", width
            yield "Corridor length, m", area / width
            yield (
                "Doors per metre",
                np.count_nonzero(np.unique(doorways[rim][beside])) * width / area,
            )


def of_a_door(floor: Building, door: Door) -> Measures:
    """By the free width at each step of the way through."""
    through, sideways = np.arange(-1.5, 1.5, 0.04), np.arange(0, 3, 0.02)
    offsets = through[:, None, None] + 1j * np.array([[-1], [1]]) * sideways
    blocked = floor.materials[floor.cells_at(door.position + offsets * door.through)] != FREE
    blocked[..., -1] = True
    widths = sideways[blocked.argmax(axis=2)].sum(axis=1)
    narrow, _ = ndimage.label((widths > door.width / 2) & (widths < door.width + 0.12))
    if not (own := narrow[len(through) // 2]):
        return
    first, last = np.flatnonzero(narrow == own)[[0, -1]]
    yield "Door width, m", door.width
    if first > 4 and last < len(through) - 5:
        yield "Wall depth, m", (last - first + 1) * 0.04
    sides = widths[[max(first - 4, 0), min(last + 4, len(through) - 1)]]
    yield "Jamb length, m", max(sides[sides > door.width / 2].min(initial=9) - door.width, 0) / 2


def measured(floor: Building, doors: list[Door]) -> list[tuple[str, float]]:
    return [*of_places(floor), *(each for door in doors for each in of_a_door(floor, door))]


def simulated(number: int) -> list[tuple[str, float]]:
    rng = np.random.default_rng([number, 7])
    floor = lived_in(random_building(rng), rng)
    jambs = ((box.at(-box.length / 2, 0), box.at(box.length / 2, 0)) for box in floor.doors)
    return measured(floor, [Door(0, each) for each in jambs])


def real(file: Path) -> list[tuple[str, float]]:
    origin = read_map(file).layout.origin
    doors = true_doors(file.parent) if file.with_name("doors.csv").exists() else []
    return measured(load_map(file), [door.moved(lambda point: point - origin) for door in doors])


def main() -> None:
    files = sorted({file for pattern in REAL for file in DATA.glob(pattern)})
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for source, found in (
        ("simulated", in_parallel(simulated, range(SIMULATED), usable_cores())),
        ("real", in_parallel(real, files, usable_cores())),
    ):
        for name, value in (pair for floor in found for pair in floor):
            values[name][source].append(value)
    figure, rows = Figure(figsize=(12, 5), constrained_layout=True), []
    for axes, (name, sources) in zip(
        figure.subplots(2, 4).flat, sorted(values.items()), strict=True
    ):
        is_wide = "length, m" in name and "Jamb" not in name or "size" in name
        low, high = np.percentile(np.concatenate(list(sources.values())), (0, 99.8))
        bins = np.geomspace(max(low, 0.3), high, 30) if is_wide else np.linspace(0, high, 30)
        for source, each in sources.items():
            axes.hist(
                each, bins, weights=np.full(len(each), 100 / len(each)), alpha=0.55, label=source
            )
        axes.set(xlabel=name, ylabel="%", xscale="log" if is_wide else "linear", yscale="log")
        ranges = (np.percentile(each, PERCENTILES) for each in sources.values())
        rows.append([name, *(" / ".join(f"{value:.2f}" for value in each) for each in ranges)])
    figure.axes[0].legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "coverage.png", dpi=90)
    print_table([f"Percentiles {PERCENTILES}", "Simulated", "Real"], rows)


if __name__ == "__main__":
    main()
