"""places.yaml and places.png. The format is described in docs/formats.md."""

from __future__ import annotations

import difflib
import json
import logging
import re
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np
import yaml

from lidar_scene_elm.base.errors import MAP_RESOLUTIONS, InputError
from lidar_scene_elm.base.labels import SCENE_CLASSES
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.occupancy_grid import Layout
from lidar_scene_elm.maps.typed_yaml import YamlNode
from lidar_scene_elm.places.names import checked_class, checked_name, doubt_about_class
from lidar_scene_elm.places.navigation.localisation import ROBOT_RADIUS_RANGE
from lidar_scene_elm.places.navigation.speed import PERCENT, SpeedSettings
from lidar_scene_elm.places.places import MOST_ID, DoorName, Passage, Place, Places
from lidar_scene_elm.places.storage.history import digest_of

FORMAT_VERSION = 3
PLACES_FILE, PLACES_IMAGE = "places.yaml", "places.png"
SAVED_AS = "saved_as"  # the key by which an old copy of the file is known
_KEYS = (
    "format_version",
    SAVED_AS,
    "frame",
    "resolution",
    "origin",
    "last_id",
    "last_door_id",
    "robot_radius",
    "speeds",
    "places",
    "doors",
)
_PLACE_KEYS = ("id", "name", "class", "area", "pose")
_DOOR_KEYS = ("id", "name", "former_names", "jambs", "depth", "places")
_HEADING = (
    "# `scene_elm edit` on this folder opens an editor. Or change names, classes, poses, speeds\n"
    "# and doors here, or repaint labels.png, and then run `scene_elm map` again.\n"
)
_log = logging.getLogger(__name__)


def as_yaml(places: Places, speeds: SpeedSettings) -> str:
    """Line by line, since a YAML library takes seconds over a thousand places."""
    layout = places.layout
    lines = [
        f"format_version: {FORMAT_VERSION}",
        f"frame: {_quoted(places.frame)}",
        f"resolution: {_number(layout.resolution)}",
        f"origin: {_numbers(layout.origin.real, layout.origin.imag, layout.yaw)}",
        f"last_id: {places.last_id}",
        f"last_door_id: {places.last_door_id}",
        f"robot_radius: {_number(places.robot_radius)}",
        yaml.safe_dump({"speeds": asdict(speeds)}, sort_keys=False, allow_unicode=True).strip(),
        "places:",
    ]
    for place in places.by_id.values():
        kind = place.kind if place.kind in SCENE_CLASSES else _quoted(place.kind)
        lines += [f"- id: {place.id}", f"  name: {_quoted(place.name)}", f"  class: {kind}"]
        lines += [f"  area: {_number(place.area)}", f"  pose: {_numbers(*place.pose)}"]
        lines += [f"  speed: {_number(place.speed)}"] if place.speed else []
    lines += ["doors:"] if places.by_id else [lines.pop() + " []", "doors:"]
    for door, (before, behind) in places.passages:
        jambs = ", ".join(_numbers(round(j.real, 3), round(j.imag, 3)) for j in door.jambs)
        name = places.door_names.get(door.id)
        lines += [f"- id: {door.id}", *([f"  name: {_quoted(name.text)}"] if name else [])]
        if name and name.former:
            lines += [f"  former_names: [{', '.join(map(_quoted, name.former))}]"]
        lines += [f"  jambs: [{jambs}]", f"  depth: {door.depth:.3f}"]
        lines += [f"  places: [{before}, {behind}]"]
    body = "\n".join(lines) + ("\n" if places.passages else " []\n")
    return f"{_HEADING}{SAVED_AS}: {_mark_of(body.encode())}\n{body}"


def saved_as(content: bytes, *, check: bool = False) -> str:
    """The mark of the save that this file goes back to. With `check`, only if it is unchanged."""
    found = re.search(rf"(?m)^{SAVED_AS}: *['\"]?(\w+).*\n".encode(), content)
    is_ours = found and not (check and found[1].decode() != _mark_of(content[found.end() :]))
    return found[1].decode() if found and is_ours else ""


def _mark_of(body: bytes) -> str:
    return f"v{digest_of(body)[:12]}"  # a letter first, so that YAML takes it for text


def _quoted(text: str) -> str:
    """JSON's text is YAML's too, and every reader takes it for text."""
    return json.dumps(text, ensure_ascii=False)


def _number(value: float) -> str:
    return np.format_float_positional(value, trim="0")  # YAML 1.1 takes 1e-05 for text


def _numbers(*values: float) -> str:
    return f"[{', '.join(map(_number, values))}]"


def read_places(folder: Path) -> tuple[Places, SpeedSettings]:
    file = YamlNode.read(folder / PLACES_FILE)
    if (version := file.entry("format_version").whole_number(1, 10**6)) > FORMAT_VERSION:
        raise InputError(
            f"{folder / PLACES_FILE}: its format version {version} is newer than this release "
            f"reads ({FORMAT_VERSION}); upgrade lidar_scene_elm"
        )
    given, ids = _known_entries(file, _KEYS), read_numbers(folder / PLACES_IMAGE)
    x, y, yaw = (each.number() for each in file.entry("origin").items(3))
    layout = Layout(file.entry("resolution").number(*MAP_RESOLUTIONS), complex(x, y), yaw)
    by_id = _places(given["places"].items() if "places" in given else [])
    shown = set(np.flatnonzero(np.bincount(ids.ravel())).tolist()) - {0}
    if absent := sorted(by_id.keys() - shown):
        raise InputError(
            f"{folder / PLACES_IMAGE} lacks the place with id {absent[0]}. Either {PLACES_FILE} "
            "was saved from before a later edit, or the image, which needs 16 bits and is not for "
            "editing, has changed; `scene_elm edit DIR undo` brings both back"
        )
    if lacking := sorted(shown - by_id.keys()):
        raise given.get("places", file).error(
            f"the place with id {lacking[0]} is missing, though {PLACES_IMAGE} has it; "
            "to remove a place, use `scene_elm edit`, or paint it white in labels.png"
        )
    passages, names = _doors(given["doors"].items() if "doors" in given else [], by_id, version)
    for place in by_id.values():
        if layout.sample(ids, complex(*place.pose[:2])) != place.id:
            _log.warning("%s: the pose of %r lies outside it", PLACES_FILE, place.name)
    last_id = given["last_id"].whole_number(0, MOST_ID) if "last_id" in given else 0
    last_door = given["last_door_id"].whole_number(0, 10**9) if "last_door_id" in given else 0
    frame = file.entry("frame").text().lstrip("/")
    last_door = max([last_door, *(d.id for d, _ in passages)])
    places = Places(ids, layout, frame, by_id, passages, last_id, names, last_door)
    if "robot_radius" in given:
        places = places._replace(robot_radius=given["robot_radius"].number(*ROBOT_RADIUS_RANGE))
    return places, _speeds(given["speeds"]) if "speeds" in given else SpeedSettings()


def _known_entries(mapping: YamlNode, keys: Collection[str]) -> dict[str, YamlNode]:
    entries = mapping.entries()
    for key in (key for key in entries if key not in keys):
        if near := difflib.get_close_matches(key.lower(), keys, 1, 0.75):
            raise entries[key].error(f"there is no entry {key!r}; did you mean {near[0]!r}?")
        _log.warning("%s", entries[key].error(f"{key!r} is ignored"))
    return entries


def _places(entries: list[YamlNode]) -> dict[int, Place]:
    by_id: dict[int, Place] = {}
    names: set[str] = set()
    for entry in entries:
        speed = _known_entries(entry, (*_PLACE_KEYS, "speed")).get("speed")
        number, name, kind, area, pose = map(entry.entry, _PLACE_KEYS)
        x, y, yaw = (each.number() for each in pose.items(3))
        place = Place(
            number.whole_number(1, MOST_ID),
            _name(name),
            _kind(kind),
            area.number(),
            (x, y, yaw),
            speed=speed.number(*PERCENT) if speed else None,
        )
        if place.id in by_id:
            raise number.error(f"the id {place.id} is given twice")
        if place.name in names:
            raise name.error(f"two places are named {place.name!r}")
        by_id[place.id] = place
        names.add(place.name)
    return by_id


def _name(entry: YamlNode, *, of_a_door: bool = False) -> str:
    text = entry.name()
    try:
        return checked_name(text, of_a_door=of_a_door)
    except InputError as error:
        raise entry.error(str(error)) from None


def _kind(entry: YamlNode) -> str:
    text = entry.text() if entry.text() in SCENE_CLASSES else entry.name()
    try:
        kind = checked_class(text)
    except InputError as error:
        raise entry.error(str(error)) from None
    if doubt := doubt_about_class(kind):
        _log.warning("%s", entry.error(doubt))
    return kind


def _doors(
    entries: list[YamlNode], by_id: dict[int, Place], version: int
) -> tuple[list[Passage], dict[int, DoorName]]:
    """Every name counts as the user's here. The folder's record knows better."""
    passages: dict[int, Passage] = {}
    names: dict[str, int] = {}
    former: dict[int, tuple[str, ...]] = {}
    for entry in entries:
        door, sides = _passage(entry, by_id)
        if door.id in passages and version > 1:
            raise entry.entry("id").error(f"the id {door.id} is given twice")
        if door.id in passages or not door.id:  # format 1 did not mind
            door = door._replace(id=max([len(entries), *passages]) + 1)
        passages[door.id] = Passage(door, sides)
        name, earlier = map(_known_entries(entry, _DOOR_KEYS).get, ("name", "former_names"))
        former[door.id] = tuple(_name(each) for each in earlier.items()) if earlier else ()
        if name and names.setdefault(text := _name(name, of_a_door=True), door.id) != door.id:
            raise name.error(f"two doors are named {text!r}")
    return list(passages.values()), {
        n: DoorName(text, None, former[n]) for text, n in names.items()
    }


def _passage(entry: YamlNode, by_id: dict[int, Place]) -> Passage:
    jambs, sides = entry.entry("jambs"), entry.entry("places")
    right, left = (complex(*(part.number() for part in each.items(2))) for each in jambs.items(2))
    if not 0.05 < abs(left - right) < 20:
        raise jambs.error("the jambs must be 0.05 to 20 m apart")
    before, behind = (each.whole_number(1, MOST_ID) for each in sides.items(2))
    if before == behind or not {before, behind} <= by_id.keys():
        raise sides.error("a door needs the ids of two different places")
    depth = entry.entries()["depth"].number(0, 5) if "depth" in entry.entries() else 0.1
    door = Door(entry.entry("id").whole_number(0, 10**9), (right, left), depth=depth)
    return Passage(door, (before, behind))


def _speeds(mapping: YamlNode) -> SpeedSettings:
    specs, values = SpeedSettings.specs(), {}
    for name, entry in _known_entries(mapping, specs).items():
        if spec := specs.get(name):
            values[name] = entry.number(*spec.limits) if spec.limits else entry.text()
            try:
                SpeedSettings.pick(values)
            except InputError as error:
                raise entry.error(str(error)) from None
    return SpeedSettings.pick(values)
