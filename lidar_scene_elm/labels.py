"""The class names that the code knows about. Any other name is free for users."""

from __future__ import annotations

from collections.abc import Iterable

ROOM, DOORWAY, CORRIDOR = SCENE_CLASSES = ("room", "doorway", "corridor")
UNKNOWN = "unknown"
TRUTH_TOPIC = "scene/truth"


def normalised(label: str) -> str:
    """Letter case and stray spaces do not make another class. An empty label is unknown."""
    return " ".join(label.lower().split()) or UNKNOWN


def in_order(classes: Iterable[str]) -> tuple[str, ...]:
    """Room, doorway and corridor, then the others by name, without unknown."""
    names = set(classes) - {UNKNOWN}
    return (*(name for name in SCENE_CLASSES if name in names), *sorted(names - set(SCENE_CLASSES)))
