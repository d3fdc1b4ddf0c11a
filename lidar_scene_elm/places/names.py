"""What places and doors may be called, and what a door is called until someone names it."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable

from lidar_scene_elm.base.errors import MAX_CLASS_NAME_LENGTH, InputError
from lidar_scene_elm.base.labels import (
    CORRIDOR,
    DOORWAY,
    SCENE_CLASSES,
    UNKNOWN,
    check_classes,
    is_name,
    normalised,
)
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.leaf import OPEN, SHUT
from lidar_scene_elm.places.places import DoorName, Place, Places

_NO_DOOR_NAMES = ("door", OPEN, SHUT)  # scene/doors has these beside the name


def tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\N{NO-BREAK SPACE}", " ")).strip()


def checked_name(text: str, *, of_a_door: bool = False) -> str:
    name = tidied(text)
    if name.lower() == UNKNOWN:
        raise InputError(f"a place cannot be named {name!r}, which means that there is none")
    if of_a_door and name.lower() in _NO_DOOR_NAMES:
        raise InputError(f"a door cannot be named {name!r}, which scene/doors uses for all doors")
    if not is_name(name):
        raise InputError(f"a name has 1 to {MAX_CLASS_NAME_LENGTH} printable characters")
    return name


def checked_class(text: str) -> str:
    if not text.strip():
        raise InputError("a place needs a class, such as room")
    if (kind := normalised(text)) == DOORWAY:
        raise InputError("a place cannot be a doorway; add a door, or paint a red band for one")
    check_classes(([kind] if kind != UNKNOWN else []), at_least=0)
    return kind


def meant(typed: str, names: Iterable[str], what: str) -> str:
    """The name that was typed, whatever its letter case and the spaces round it."""
    names, typed = list(names), tidied(typed)
    alike = [name for name in names if name.casefold() == typed.casefold()]
    if typed in names or len(alike) == 1:
        return typed if typed in names else alike[0]
    folded = {name.casefold(): name for name in names}
    near = alike or [folded[n] for n in difflib.get_close_matches(typed.casefold(), folded, 1)]
    hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
    raise InputError(f"there is no {what} named {typed[:MAX_CLASS_NAME_LENGTH]!r}{hint}")


def place_meant(places: Places, typed: str) -> Place:
    by_name = places.by_name()
    return by_name[meant(typed, by_name, "place")]


def door_meant(places: Places, typed: str) -> Door:
    door = places.door_named(meant(typed, door_names_of(places), "door"))
    assert door
    return door


def door_names_of(places: Places) -> list[str]:
    """Former ones too."""
    names = (places.door_names[door.id] for door in places.doors if door.id in places.door_names)
    return list(dict.fromkeys(text for name in names for text in (name.text, *name.former)))


def renamed_door(old: DoorName | None, text: str, after: tuple[str, ...] | None = None) -> DoorName:
    former = (each for each in ((*old.former, old.text) if old else ()) if each != text)
    return DoorName(text, after, tuple(former))


def with_door_names(places: Places) -> Places:
    """A door that the user has not named is called after its places, and follows their names."""
    names, unnamed = {}, []
    for door, sides in places.passages:
        joined = sorted((places.by_id[side] for side in sides), key=lambda p: p.kind == CORRIDOR)
        after, old = tuple(sorted(p.name for p in joined)), places.door_names.get(door.id)
        if old and old.after in (None, after):
            names[door.id] = old
        else:
            unnamed.append((door.id, joined, after))
    taken = {name.text for name in names.values()} | {p.name for p in places.by_id.values()}
    taken |= {spot.name for spot in places.spots}
    for number, (first, second), after in unnamed:
        others = (name for other, name in places.door_names.items() if other != number)
        lasting = {text for name in others for text in (name.text, *name.former)}
        one, other = (place.name[: MAX_CLASS_NAME_LENGTH // 2 - 10] for place in (first, second))
        choices = ([f"{one}_door"] if second.kind == CORRIDOR else []) + [f"{one}_{other}_door"]
        text = next(
            (each for each in choices if each not in taken | lasting), f"{choices[-1]}_{number}"
        )
        names[number] = renamed_door(places.door_names.get(number), text, after)
        taken.add(text)
    return places._replace(door_names=names)


def doubt_about_class(kind: str) -> str:
    """Empty unless it looks like a slip of the finger."""
    near = kind not in SCENE_CLASSES and difflib.get_close_matches(kind, SCENE_CLASSES, 1, 0.8)
    return f"{kind!r} is a class of your own; or is it {near[0]!r}?" if near else ""
