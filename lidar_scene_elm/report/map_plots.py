"""Pictures of a map with its places, and with its speeds."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from lidar_scene_elm.base.labels import DOORWAY, SHUT_COLOUR, colours_of
from lidar_scene_elm.maps.grid_map import GridMap
from lidar_scene_elm.places.colours import place_colours
from lidar_scene_elm.places.places import MOST_ID, Places

_WIDTH, _MARGIN = 11, 0.6  # inches and metres
_MOST_PIXELS, _MOST_NAMES = 2000, 300


def places_figure(grid: GridMap, places: Places) -> Figure:
    figure, axes, window, extent = _on_the_map(grid, places)
    colours, table = colours_of([]), np.zeros((MOST_ID + 1, 4))
    for number, colour in place_colours(places).items():
        table[number] = *to_rgb(colour), 1.0
    pixels = (255 * table).astype(np.uint8)[places.ids[window] * ~grid.walls[window]]
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="nearest")
    for door, _ in places.passages:
        jambs = along_the_image(places, np.array(door.jambs))
        axes.plot(jambs.real, jambs.imag, color=colours[DOORWAY], lw=4, solid_capstyle="butt")
    for zone in places.keepouts:
        corners = along_the_image(places, np.array(zone.corners))
        axes.fill(corners.real, corners.imag, facecolor="none", edgecolor=SHUT_COLOUR, hatch="///")
    size = float(np.clip(400 / max(extent[1] - extent[0], extent[3] - extent[2]), 6, 11))
    for place in sorted(places.by_id.values(), key=lambda each: -each.area)[:_MOST_NAMES]:
        at = along_the_image(places, complex(*place.pose[:2]))
        text = axes.text(at.real, at.imag, place.name[:30].replace("$", r"\$"), size=size)
        text.set(ha="center", va="center", path_effects=[withStroke(linewidth=2.5, foreground="w")])
        text.set(clip_on=True, in_layout=False)  # a typed pose may lie anywhere
    return figure


def speed_figure(grid: GridMap, places: Places, mask: np.ndarray) -> Figure:
    figure, axes, window, extent = _on_the_map(grid, places)
    speeds = np.ma.masked_array(mask[window], places.ids[window] == 0)
    image = axes.imshow(speeds, "viridis", vmin=0, vmax=100, origin="lower", extent=extent)
    figure.colorbar(image, location="bottom", shrink=0.4, aspect=30, label="speed, %")
    return figure


def along_the_image(places: Places, points: Any) -> Any:
    """The picture stays upright, so its axes are the map's only where the origin has no yaw."""
    return places.layout.to_cells(points) * places.layout.resolution + places.layout.origin


def _on_the_map(grid: GridMap, places: Places) -> tuple[Figure, Any, Any, tuple[float, ...]]:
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
