"""The markers that the nodes' drawings are made of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from lidar_scene_elm.base.labels import DOORWAY, colours_of
from lidar_scene_elm.doors.door import Door

_LINES = (Marker.LINE_STRIP, Marker.LINE_LIST)


def door_markers(doors: Sequence[Door], frame: str) -> list[Marker]:
    """A cube in the middle of each door, and a line from jamb to jamb."""
    colour = colour_of(colours_of([])[DOORWAY])
    cubes = new_marker("doors", Marker.CUBE_LIST, frame, 0.2, colour)
    lines = new_marker("thresholds", Marker.LINE_LIST, frame, 0.08, colour)
    return [
        with_points(cubes, (door.position for door in doors)),
        with_points(lines, (jamb for door in doors for jamb in door.jambs)),
    ]


def new_marker(name: str, shape: int, frame: str, size: float, colour: ColorRGBA) -> Marker:
    """Its stamp stays zero, so that RViz uses the newest transform and never waits for one."""
    marker = Marker(ns=name, type=shape, color=colour, frame_locked=True)
    marker.header.frame_id = frame.lstrip("/")
    marker.scale.x = size / 2 if shape == Marker.TEXT_VIEW_FACING else size  # of text: a space
    if shape not in (Marker.TEXT_VIEW_FACING, *_LINES):
        marker.scale.y = size
    if shape not in _LINES:
        marker.scale.z = size
    return marker


def with_points(marker: Marker, places: Iterable[complex]) -> Marker:
    marker.points = [Point(x=place.real, y=place.imag) for place in places]
    marker.action = Marker.ADD if marker.points else Marker.DELETE
    return marker


def colour_of(code: str) -> ColorRGBA:
    red, green, blue = (value / 255 for value in bytes.fromhex(code[1:]))
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)
