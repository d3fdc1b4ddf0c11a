"""scene_elm edit"""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.cli.options import add_namespace, add_page, namespace_of
from lidar_scene_elm.jobs.saving import PlacesFolder
from lidar_scene_elm.places.editing import operations
from lidar_scene_elm.places.storage.folder import Folder

_LINE = ("X1", "Y1", "X2", "Y2")
_EPILOG = """Without a verb, it opens the editor in a browser. Coordinates are metres in the map's
frame, as RViz and the editor show them."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="a folder from `scene_elm map`, or of floors"
    )
    add_page(parser)
    add_namespace(parser)
    verbs = parser.add_subparsers(metavar="VERB", dest="verb")
    _verb(
        verbs,
        "rename",
        "a place, a door, a spot or a keep-out zone",
        operations.rename,
        "OLD",
        "NEW",
    )
    _verb(verbs, "class", "set a place's class", operations.set_class, "NAME", "CLASS")
    _verb(verbs, "speed", "set a place's speed; `none` for its class's", _speed, "NAME", "PERCENT")
    _verb(verbs, "goal", "set where Nav2 goes to", _goal, "NAME", "X", "Y", "[YAW_DEG]")
    _verb(verbs, "merge", "make two places one", operations.merge, "KEPT", "OTHER")
    _verb(verbs, "split", "cut a place along a line", _on_a_line(operations.split), *_LINE)
    _verb(verbs, "remove", "make a place no place", operations.remove, "NAME")
    doors = _group(verbs, "door", "add, move or remove a door")
    _verb(doors, "add", "between two jambs", _on_a_line(operations.add_door), *_LINE)
    _verb(doors, "move", "to two other jambs", _on_a_line(operations.move_door), "NAME", *_LINE)
    _verb(doors, "remove", "its places stay two", operations.remove_door, "NAME")
    zones = _group(verbs, "keepout", "add or remove a keep-out zone")
    _verb(zones, "add", "two corners of a rectangle, or a polygon's", _zone, *_LINE, "[X Y ...]")
    _verb(zones, "remove", "by its name", operations.remove_keepout, "NAME")
    spots = _group(verbs, "spot", "add or remove a named pose")
    _verb(spots, "add", "or move the one of that name", _spot, "NAME", "X", "Y", "[YAW_DEG]")
    _verb(spots, "remove", "by its name", operations.remove_spot, "NAME")
    _verb(verbs, "forget", "drop an edit that waits, by its number in `list`", _forget, "N")
    verbs.add_parser("list", help="show the places, doors, spots, zones, and the edits that wait")
    verbs.add_parser("undo", help="take back the last change, a run of `map` included")
    verbs.add_parser("redo", help="do again what was undone")


def run(options: argparse.Namespace) -> None:
    if not options.verb:
        from lidar_scene_elm.editor.server import serve

        serve(
            options.folder,
            options.port,
            namespace_of(options),
            open_a_browser=not options.no_browser,
        )
        return
    folder = PlacesFolder(options.folder)
    if options.verb == "list":
        _list(folder.read()[1])
    elif options.verb in ("undo", "redo"):
        what = folder.go(-1 if options.verb == "undo" else 1)
        print(f"{'Undid' if options.verb == 'undo' else 'Redid'}: {what}")
    else:
        words = [word for name in options.names for word in _as_list(getattr(options, name))]
        what = " ".join([options.verb, *_as_list(getattr(options, "action", None)), *words])
        saved = folder.change(lambda old: options.operation(old, *words), what)
        print(f"Saved {saved.places.summary()} to {folder.path}")
    with suppress(InputError, OSError):  # it may be read-only, and the verb has done its work
        folder.refresh_report()


def _group(verbs: Any, name: str, text: str) -> Any:
    return verbs.add_parser(name, help=text).add_subparsers(dest="action", required=True)


def _verb(verbs: Any, name: str, text: str, operation: Callable[..., Folder], *words: str) -> None:
    parser = verbs.add_parser(name, help=text, description=text)
    for word in words:
        count = "*" if "..." in word else "?" if word.startswith("[") else None
        parser.add_argument(word, nargs=count, metavar=word.strip("[.] "))
    parser.set_defaults(operation=operation, names=words)


def _as_list(given: str | list[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else given or []


def _number(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise InputError(f"expected a number, with a point for decimals, not {word!r}")


def _points(words: tuple[str, ...]) -> list[complex]:
    if len(words) % 2:
        raise InputError("each corner needs an x and a y")
    return [complex(_number(x), _number(y)) for x, y in zip(words[::2], words[1::2], strict=True)]


def _on_a_line(operation: Callable[..., Folder]) -> Callable[..., Folder]:
    return lambda folder, *words: operation(folder, *words[:-4], *_points(words[-4:]))


def _speed(folder: Folder, name: str, percent: str) -> Folder:
    value = None if percent.strip().lower() == "none" else _number(percent.strip().rstrip("%"))
    return operations.set_speed(folder, name, value)


def _goal(folder: Folder, name: str, x: str, y: str, degrees: str | None = None) -> Folder:
    return operations.set_goal(folder, name, _points((x, y))[0], _yaw(degrees))


def _spot(folder: Folder, name: str, x: str, y: str, degrees: str | None = None) -> Folder:
    return operations.add_spot(folder, name, _points((x, y))[0], _yaw(degrees))


def _yaw(degrees: str | None) -> float | None:
    return None if degrees is None else math.radians(_number(degrees))


def _zone(folder: Folder, *words: str) -> Folder:
    return operations.add_keepout(folder, _points(words))


def _forget(folder: Folder, number: str) -> Folder:
    return operations.forget(folder, int(_number(number)))


def _list(folder: Folder) -> None:
    def at(point: complex) -> str:
        return f"x {point.real:.2f}, y {point.imag:.2f}"

    places = folder.places
    for place in places.by_id.values():
        speed = place.percent(folder.speeds)
        print(f"place {place.name}: {place.kind}, {speed:g}%, {at(complex(*place.pose[:2]))}")
    for name, door in places.doors_by_name().items():
        print(f"door {name}: {door.width:.2f} m, {at(door.position)}")
    for spot in places.spots:
        print(f"spot {spot.name}: {at(complex(*spot.pose[:2]))}")
    for zone in places.keepouts:
        print(f"zone {zone.name}: {at(zone.corners[0])}")
    for number, edit in enumerate(operations.waiting(folder), 1):
        print(f"waiting {number}: {edit}, since {edit.waiting}")
