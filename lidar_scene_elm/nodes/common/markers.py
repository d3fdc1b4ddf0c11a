"""The markers that the nodes' drawings are made of."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from lidar_scene_elm.base.labels import DOORWAY, colours_of
from lidar_scene_elm.doors.door import Door

_LINES = (Marker.LINE_STRIP, Marker.LINE_LIST)
_LATIN = re.compile(r"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) (?:DOTLESS )?(\w\w?)\b.*")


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


def readable(text: str, stand_in: str) -> str:
    """RViz draws only ASCII. Latin letters lose their marks, and other text gets the stand-in."""
    letters = unicodedata.normalize("NFKD", text.replace("ß", "ss"))
    plain = "".join(_plain(letter) for letter in letters if not unicodedata.combining(letter))
    kept = plain.encode("ascii", "ignore").decode().strip()
    is_spelt = kept and not any(letter.isalpha() and not letter.isascii() for letter in plain)
    return kept if is_spelt else stand_in


def _plain(letter: str) -> str:
    if latin := _LATIN.fullmatch(unicodedata.name(letter, "")):
        return latin[2].lower() if latin[1] == "SMALL" else latin[2]
    return letter


def colour_of(code: str) -> ColorRGBA:
    red, green, blue = (value / 255 for value in bytes.fromhex(code[1:]))
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)
