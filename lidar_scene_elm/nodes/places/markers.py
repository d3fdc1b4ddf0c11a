"""What RViz shows of the places: their areas, names and doors."""

from __future__ import annotations

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from lidar_scene_elm.base.labels import colours_of
from lidar_scene_elm.nodes.common.markers import colour_of, door_markers, new_marker, with_points
from lidar_scene_elm.places.places import Places

_TILE = 0.15  # metres
_MOST_ROWS = 300  # of tiles; a large map gets larger ones
_OPACITY, _TEXT_SIZE = 0.35, 0.4  # so that the map shows through; metres
_AREA_HEIGHT, _TEXT_HEIGHT = 0.01, 0.3  # metres above the map, so that neither flickers
_TRIANGLES = np.array([0, 1, 1 + 1j, 0, 1 + 1j, 1j])


def place_markers(places: Places) -> MarkerArray:
    colours, frame = colours_of(place.kind for place in places.by_id.values()), places.frame
    markers, corners = [Marker(action=Marker.DELETEALL)], _triangles(places)
    for number, place in places.by_id.items():
        area = new_marker("areas", Marker.TRIANGLE_LIST, frame, 1.0, colour_of(colours[place.kind]))
        area.id, area.color.a, area.pose.position.z = number, _OPACITY, _AREA_HEIGHT
        name = new_marker("names", Marker.TEXT_VIEW_FACING, frame, _TEXT_SIZE, colour_of("#000000"))
        name.id, name.text, spot = number, place.name, name.pose.position
        spot.x, spot.y, spot.z = *place.pose[:2], _TEXT_HEIGHT
        markers += [with_points(area, corners.get(number, [])), name]
    markers += door_markers([door for door, _ in places.passages], frame)
    return MarkerArray(markers=[each for each in markers if each.action != Marker.DELETE])


def _triangles(places: Places) -> dict[int, list[complex]]:
    """Two for each run of a place's tiles in a row."""
    step = max(round(_TILE / places.layout.resolution), len(places.ids) // _MOST_ROWS, 1)
    tiles = np.pad(places.ids[step // 2 :: step, step // 2 :: step], ((0, 0), (1, 1)))
    rows, columns = (each.tolist() for each in (tiles[:, 1:] != tiles[:, :-1]).nonzero())
    corners: dict[int, list[complex]] = {}
    for row, start, end in zip(rows, columns, columns[1:], strict=False):
        if number := int(tiles[row, start + 1]):
            cells = complex(start, row) + _TRIANGLES.real * (end - start) + 1j * _TRIANGLES.imag
            corners.setdefault(number, []).extend(places.layout.to_map(step * cells).tolist())
    return corners
