"""Class colours for RViz and reports, from Okabe and Ito's set for colour-blind readers."""

from __future__ import annotations

from collections.abc import Iterable

from lidar_scene_elm.base.labels import CORRIDOR, DOORWAY, ROOM, UNKNOWN, in_order

_FIXED = {ROOM: "#009E73", DOORWAY: "#E69F00", CORRIDOR: "#0072B2", UNKNOWN: "#BBBBBB"}
_OTHERS = ("#CC79A7", "#F0E442", "#56B4E9", "#D55E00", "#000000")


def colours_of(classes: Iterable[str], others: Iterable[str] = ()) -> dict[str, str]:
    """Hex colours for a model's classes, which `others` never shift. Past eight, they repeat."""
    names = dict.fromkeys([*in_order(classes), *in_order(others)])
    own = [name for name in names if name not in _FIXED]
    return _FIXED | {name: _OTHERS[number % len(_OTHERS)] for number, name in enumerate(own)}
