"""Places as plain data, for scene/places."""

from __future__ import annotations

from typing import Any

import numpy as np

from lidar_scene_elm.places.editing.pins import NEAR
from lidar_scene_elm.places.places import Places

_TOLERANCE = 0.08  # metres by which an outline may cut a corner


def listing_of(places: Places) -> dict[str, Any]:
    outlines, names = _outlines(places), {n: place.name for n, place in places.by_id.items()}
    return {
        "frame": places.frame,
        "places": [
            {
                "id": n,
                "name": p.name,
                "class": p.kind,
                "area": p.area,
                "pose": p.pose,
                "outline": outlines[n],
            }
            for n, p in places.by_id.items()
        ],
        "doors": [
            {
                "id": door.id,
                "name": places.door_names[door.id].text,
                "former_names": places.door_names[door.id].former,
                "jambs": _pairs(door.jambs),
                "places": [names[side] for side in sides],
            }
            for door, sides in places.passages
        ],
        "spots": [
            {
                "name": name,
                "place": (p := places.at(complex(*pose[:2]), NEAR)) and p.name,
                "pose": pose,
            }
            for name, pose in places.spots
        ],
        "zones": [{"name": zone.name, "corners": _pairs(zone.corners)} for zone in places.keepouts],
    }


def _outlines(places: Places) -> dict[int, list[list[float]]]:
    """The outer one of each place's largest part."""
    from scipy import ndimage
    from skimage.measure import approximate_polygon, find_contours

    outlines = {}
    for number, box in enumerate(ndimage.find_objects(places.ids), 1):
        if box:
            outer = max(find_contours(np.pad(places.ids[box] == number, 1), 0.5), key=len)
            corners = approximate_polygon(outer, _TOLERANCE / places.layout.resolution)[:-1]
            outlines[number] = _pairs(
                places.layout.of_window(box).to_map((corners - 0.5) @ (1j, 1))
            )
    return outlines


def _pairs(points: Any) -> list[list[float]]:
    return [[round(float(point.real), 3), round(float(point.imag), 3)] for point in points]
