"""The report of a map's places."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from lidar_scene_elm.base.labels import DOORWAY, SHUT_COLOUR, colours_of
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import MOST_ID, Places, place_colours
from lidar_scene_elm.report.page import image, labelled_image, page, side_by_side, wide
from lidar_scene_elm.report.tables import Table

_WIDTH, _MARGIN = 11, 0.6  # inches and metres
_MOST_PIXELS, _MOST_NAMES = 2000, 300


def places_page(
    name: str, grid: OccupancyGrid, places: Places, mask: np.ndarray, speeds: SpeedSettings
) -> str:
    return page(f"Places of {name}", places_parts(grid, places, mask, speeds))


def places_parts(
    grid: OccupancyGrid, places: Places, mask: np.ndarray, speeds: SpeedSettings
) -> Iterator[str]:
    yield f"<p>{places.summary()}. Correct them with <code>scene_elm edit</code>.</p>"
    yield "<p>Corridors are blue, classes of your own violet, doors orange, and spots dots.</p>"
    figure, names = places_figure(grid, places), _names(places)
    yield labelled_image(figure, "The map with its places, names and doors", names)
    yield side_by_side(_tables(places, speeds))
    if places.by_id:
        yield "<h2>Speed mask</h2>"
        yield wide(image(speed_figure(grid, places, mask), "The speed limit all over the map"))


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
    spots = [[name, *(f"{each:.2f}" for each in pose)] for name, pose in places.spots]
    tables = [Table("Places", rows), Table("Doors", doors)]
    return [*tables, Table("Spots", [["name", "x", "y", "yaw"], *spots])] if spots else tables


def places_figure(grid: OccupancyGrid, places: Places) -> Figure:
    figure, axes, window, extent = _on_the_map(grid, places)
    colours, table = colours_of([]), np.zeros((MOST_ID + 1, 4))
    for number, colour in place_colours(places).items():
        table[number] = *to_rgb(colour), 1.0
    pixels = (255 * table).astype(np.uint8)[np.where(~grid.walls[window], places.ids[window], 0)]
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="nearest")
    for door, _ in places.passages:
        jambs = along_the_image(places, np.array(door.jambs))
        axes.plot(jambs.real, jambs.imag, color=colours[DOORWAY], lw=4, solid_capstyle="butt")
    spots = along_the_image(places, np.array([complex(*s.pose[:2]) for s in places.spots], complex))
    axes.plot(spots.real, spots.imag, "o", color="#7b2cbf")
    for zone in places.keepouts:
        corners = along_the_image(places, np.array(zone.corners))
        axes.fill(corners.real, corners.imag, facecolor="none", edgecolor=SHUT_COLOUR, hatch="///")
    return figure


def _names(places: Places) -> list[tuple[complex, str]]:
    largest = sorted(places.by_id.values(), key=lambda each: -each.area)[:_MOST_NAMES]
    points = [(complex(*place.pose[:2]), place.name) for place in largest]
    points += [(complex(*pose[:2]) + 0.25j, name) for name, pose in places.spots[:_MOST_NAMES]]
    return [(along_the_image(places, point), name[:30]) for point, name in points]


def speed_figure(grid: OccupancyGrid, places: Places, mask: np.ndarray) -> Figure:
    figure, axes, window, extent = _on_the_map(grid, places)
    speeds = np.ma.masked_array(mask[window], places.ids[window] == 0)
    image = axes.imshow(speeds, "viridis", vmin=0, vmax=100, origin="lower", extent=extent)
    figure.colorbar(image, location="bottom", shrink=0.4, aspect=30, label="speed, %")
    return figure


def along_the_image(places: Places, points: Any) -> Any:
    """The picture stays upright, so its axes are the map's only where the origin has no yaw."""
    return places.layout.to_cells(points) * places.layout.resolution + places.layout.origin


def _on_the_map(grid: OccupancyGrid, places: Places) -> tuple[Figure, Any, Any, tuple[float, ...]]:
    shown = places.ids > 0 if places.by_id else np.ones(grid.cells.shape, bool)
    size, origin = grid.layout.resolution, grid.layout.origin
    spans, margin = [np.flatnonzero(shown.any(axis)) for axis in (1, 0)], round(_MARGIN / size)
    (bottom, top), (left, right) = (
        (max(span[0] - margin, 0), min(span[-1] + margin + 1, limit))
        for span, limit in zip(spans, shown.shape, strict=True)
    )
    step = max(top - bottom, right - left) // _MOST_PIXELS + 1
    window = np.s_[bottom:top:step, left:right:step]
    low, high = origin + size * complex(left, bottom), origin + size * complex(right, top)
    extent = (low.real, high.real, low.imag, high.imag)
    height = np.clip(_WIDTH * (top - bottom) / (right - left), 2, 1.1 * _WIDTH) + 0.6
    figure = Figure(figsize=(_WIDTH, height), constrained_layout=True)
    axes = figure.add_subplot()
    shades = np.select([grid.free[window], grid.walls[window]], [255, 30], 225).astype(np.uint8)
    axes.imshow(shades, "gray", vmin=0, vmax=255, origin="lower", extent=extent)
    turned = f"m, along the image, which is turned by {np.degrees(grid.layout.yaw):.0f}°"
    axes.set_xlabel(turned if grid.layout.yaw else f"x in {grid.frame.replace('$', '')}, m")
    return figure, axes, window, extent
