"""The colours of places, which are the same in the editor, the report and RViz."""

from __future__ import annotations

from lidar_scene_elm.base.labels import CORRIDOR, ROOM
from lidar_scene_elm.places.places import Places

_ROOMS = ("#a8e0b8", "#f5e6a3", "#f6c9b4", "#cfe8a0", "#f3c6d8", "#9fdcd0", "#e3d2b4")
_BY_CLASS = {ROOM: _ROOMS, CORRIDOR: ("#9cc7f0", "#74a9e4", "#c4e0fa", "#8fb4d0")}
_OWN_CLASSES = ("#d0b4ee", "#b897e0", "#e4d4f7")


def place_colours(places: Places) -> dict[int, str]:
    """Neighbours differ. A place prefers the tint of its id, so that an edit recolours few."""
    colours: dict[int, str] = {}
    for number, others in places.neighbours().items():
        tints = _BY_CLASS.get(places.by_id[number].kind, _OWN_CLASSES)
        first, taken = number % len(tints), {colours.get(other) for other in others}
        choices = (*tints[first:], *tints[:first], *_ROOMS)
        colours[number] = next((tint for tint in choices if tint not in taken), choices[0])
    return colours
