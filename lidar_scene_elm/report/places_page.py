"""The report of a map's places."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lidar_scene_elm.maps.grid_map import GridMap
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.speed import SpeedSettings
from lidar_scene_elm.report.map_plots import places_figure, speed_figure
from lidar_scene_elm.report.page import image, page, side_by_side
from lidar_scene_elm.report.tables import Table


def places_page(
    name: str, grid: GridMap, places: Places, mask: np.ndarray, speeds: SpeedSettings
) -> str:
    return page(f"Places of {name}", places_parts(grid, places, mask, speeds))


def places_parts(
    grid: GridMap, places: Places, mask: np.ndarray, speeds: SpeedSettings
) -> Iterator[str]:
    yield f"<p>{summary(places)}. Correct them with <code>scene_elm edit</code>.</p>"
    yield "<p>Corridors are blue, classes of your own violet, and doors orange.</p>"
    yield image(places_figure(grid, places), "The map with its places, names and doors")
    yield side_by_side(_tables(places, speeds))
    if places.by_id:
        yield "<h2>Speed mask</h2>"
        yield image(speed_figure(grid, places, mask), "The speed limit all over the map")


def summary(places: Places) -> str:
    counts = {"place": len(places.by_id), "door": len(places.passages)}
    return " and ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())


def _tables(places: Places, speeds: SpeedSettings) -> list[Table]:
    names = {number: place.name for number, place in places.by_id.items()}
    rows = [["name", "class", "area, m²", "speed, %", "neighbours"]]
    for number, others in places.neighbours().items():
        place, neighbours = places.by_id[number], ", ".join(names[n] for n in sorted(others))
        percent = place.percent(speeds)
        rows.append([place.name, place.kind, f"{place.area:.1f}", f"{percent:.0f}", neighbours])
    doors = [["name", "from", "to", "width, m", "x", "y"]]
    for door, sides in places.passages:
        numbers = (door.width, door.position.real, door.position.imag)
        name = places.door_names[door.id].text if door.id in places.door_names else ""
        doors.append([name, *(names[side] for side in sides), *(f"{each:.2f}" for each in numbers)])
    return [Table("Places", rows), Table("Doors", doors)]
