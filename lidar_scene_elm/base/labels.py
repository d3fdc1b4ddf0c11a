"""The class names that the code knows about, and their colours. Other names are free for users."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

from lidar_scene_elm.base.errors import MAX_CLASS_NAME_LENGTH, MAX_CLASSES, InputError

ROOM, DOORWAY, CORRIDOR = SCENE_CLASSES = ("room", "doorway", "corridor")
UNKNOWN = "unknown"
TRUTH_TOPIC = "scene/truth"
LABEL_FILE = "labels.csv"
_TURNING_THE_TEXT = set(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF]))

# From Okabe and Ito's set for colour-blind readers.
_FIXED = {ROOM: "#009E73", DOORWAY: "#E69F00", CORRIDOR: "#0072B2", UNKNOWN: "#BBBBBB"}
SHUT_COLOUR = "#B00020"  # of a shut door, and of a keep-out zone
_OTHERS = ("#CC79A7", "#F0E442", "#56B4E9", "#D55E00", "#000000")


def normalised(label: str) -> str:
    """Letter case and stray spaces do not make another class. An empty label is unknown."""
    return " ".join(label.lower().split()) or UNKNOWN


def in_order(classes: Iterable[str]) -> tuple[str, ...]:
    """Room, doorway and corridor, then the others by name, without unknown."""
    names = set(classes) - {UNKNOWN}
    return (*(name for name in SCENE_CLASSES if name in names), *sorted(names - set(SCENE_CLASSES)))


def usual_name(kind: str, number: int) -> str:
    """What a place is called until someone names it."""
    return f"{CORRIDOR if kind == CORRIDOR else ROOM}_{number}"


def is_name(text: str) -> bool:
    """One line that shows something. Any script's spaces and joiners may be part of it."""
    kinds = {unicodedata.category(letter) for letter in text}
    fits = len(text) <= MAX_CLASS_NAME_LENGTH and not set(text) & _TURNING_THE_TEXT
    return fits and not kinds & {"Cc", "Cs", "Zl", "Zp"} and bool(kinds - {"Cf", "Zs"})


def check_classes(classes: Sequence[str], at_least: int = 2) -> None:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"there are more than {MAX_CLASSES} classes, which is the limit")
    for name in classes:
        if not is_name(name) or name == UNKNOWN:
            rule = f"at most {MAX_CLASS_NAME_LENGTH} printable characters"
            raise InputError(f"{name[:40]!r} cannot be a class; a name has {rule}")
    if len(set(classes)) < max(at_least, len(classes)):
        raise InputError(f"a model needs two or more different classes, not: {', '.join(classes)}")


def colours_of(classes: Iterable[str], others: Iterable[str] = ()) -> dict[str, str]:
    """Hex colours for a model's classes, which `others` never shift. Past eight, they repeat."""
    names = dict.fromkeys([*in_order(classes), *in_order(others)])
    own = [name for name in names if name not in _FIXED]
    return _FIXED | {name: _OTHERS[number % len(_OTHERS)] for number, name in enumerate(own)}
