"""What RViz shows of the places: areas, outlines, names, doors, keep-outs and the robot's place."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from lidar_scene_elm.base.labels import ROOM, SHUT_COLOUR, usual_name
from lidar_scene_elm.nodes.common.markers import (
    colour_of,
    door_markers,
    new_marker,
    readable,
    with_points,
)
from lidar_scene_elm.places.places import Places, Pose, place_colours
from lidar_scene_elm.scan.se2 import SE2

_TILE = 0.1  # metres
_MOST_ROWS = 300  # of tiles; a large map gets larger ones
_OPACITY, _TEXT_SIZE = 0.7, 0.35  # so that the map shows through; metres
_AREA_HEIGHT, _LINE_HEIGHT, _TEXT_HEIGHT = -0.04, -0.02, 0.3  # metres; the trail lies at 0
_OUTLINE, _HERE = ("#555555", 0.03), ("#7B2CBF", 0.1)  # a colour, and a width in metres
_ARROW = np.array([-0.15, 0.2, 0.2, 0.05 + 0.1j, 0.2, 0.05 - 0.1j])  # the ends of three lines
_TRIANGLES = np.array([0, 1, 1 + 1j, 0, 1 + 1j, 1j])


class PlaceDrawing:
    def __init__(self, places: Places) -> None:
        self.places = places
        step = max(round(_TILE / places.layout.resolution), len(places.ids) // _MOST_ROWS, 1)
        tiles = np.pad(places.ids[step // 2 :: step, step // 2 :: step], 1)
        self._layout = places.layout._replace(resolution=places.layout.resolution * step)
        self._outlines = self._outlines_of(tiles)
        sides = (
            side for z in places.keepouts for side in itertools.pairwise([*z.corners, z.corners[0]])
        )
        self._lasting = [
            *self._areas_and_names(tiles),
            self._lines("outlines", *_OUTLINE, [*itertools.chain(*self._outlines.values())]),
            self._lines("keepouts", SHUT_COLOUR, 0.08, [*itertools.chain(*sides)]),
            self._lines(
                "spots", _HERE[0], 0.05, [end for spot in places.spots for end in _arrow(spot.pose)]
            ),
            *door_markers(places.doors, places.frame),
        ]
        for marker in self._lasting:
            marker.frame_locked = False  # that would cost a transform for each, in every picture

    def markers(self, here: int = 0, frame: str = "") -> MarkerArray:
        """`here` is the id of the robot's place, and `frame` the map's name in TF."""
        outline = self._lines("here", *_HERE, self._outlines.get(here, []))
        outline.pose.position.z /= 2
        drawn = [each for each in (*self._lasting, outline) if each.action != Marker.DELETE]
        for marker in drawn:
            marker.header.frame_id = frame or self.places.frame
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *drawn])

    def nothing(self) -> MarkerArray:
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL)])

    def _areas_and_names(self, tiles: np.ndarray) -> Iterator[Marker]:
        corners: dict[int, list[complex]] = defaultdict(list)
        for number, row, start, end in _runs(tiles):
            cells = complex(start, row - 1) + _TRIANGLES.real * (end - start) + 1j * _TRIANGLES.imag
            corners[number] += self._layout.to_map(cells).tolist()
        frame, black = self.places.frame, colour_of("#000000")
        for number, colour in place_colours(self.places).items():
            area = new_marker("areas", Marker.TRIANGLE_LIST, frame, 1.0, colour_of(colour))
            area.id, area.color.a, area.pose.position.z = number, _OPACITY, _AREA_HEIGHT
            yield with_points(area, corners[number])
            place = self.places.by_id[number]
            name = new_marker("names", Marker.TEXT_VIEW_FACING, frame, _TEXT_SIZE, black)
            name.id, name.text = number, readable(place.name, usual_name(ROOM, number))
            spot = name.pose.position
            spot.x, spot.y, spot.z = *map(float, place.pose[:2]), _TEXT_HEIGHT
            yield name

    def _outlines_of(self, tiles: np.ndarray) -> dict[int, list[complex]]:
        """The two ends of each straight piece."""
        ends: dict[int, list[complex]] = defaultdict(list)
        for grid, along, across in ((tiles, 1, 1j), (tiles.T, 1j, 1)):
            differ = grid[1:] != grid[:-1]
            for side in (grid[1:], grid[:-1]):
                for number, line, *span in _runs(side * differ):
                    ends[number] += [self._layout.to_map(at * along + line * across) for at in span]
        return ends

    def _lines(self, name: str, colour: str, width: float, ends: list[complex]) -> Marker:
        lines = new_marker(name, Marker.LINE_LIST, self.places.frame, width, colour_of(colour))
        lines.pose.position.z = _LINE_HEIGHT
        return with_points(lines, ends)


def _arrow(pose: Pose) -> list[complex]:
    return list(SE2(complex(*pose[:2]), pose[2])(_ARROW))


def _runs(tiles: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """Of each run of one id: that, its row, start and end. The rim of `tiles` is empty."""
    rows, columns = (each.tolist() for each in (tiles[:, 1:] != tiles[:, :-1]).nonzero())
    for row, start, end in zip(rows, columns, columns[1:], strict=False):
        if number := int(tiles[row, start + 1]):
            yield number, row, start, end
