"""places.yaml and places.png. The format is described in docs/formats.md."""

from __future__ import annotations

import difflib
import logging
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import DOORWAY, SCENE_CLASSES, UNKNOWN, check_classes, normalised
from lidar_scene_elm.base.limits import MAX_CLASS_NAME_LENGTH
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.maps.grid_map import Layout
from lidar_scene_elm.maps.images import read_numbers
from lidar_scene_elm.maps.typed_yaml import YamlNode
from lidar_scene_elm.places.places import MOST_ID, Passage, Place, Places
from lidar_scene_elm.places.speed import SpeedSettings

FORMAT_VERSION = 1
PLACES_FILE, PLACES_IMAGE = "places.yaml", "places.png"
_KEYS = ("format_version", "frame", "resolution", "origin", "last_id", "speeds", "places", "doors")
_PLACE_KEYS = ("id", "name", "class", "area", "pose")
_HEADING = (
    "# Change names, classes, poses and speeds here, then run `scene_elm map` again.\n"
    "# To change a place's outline or a door, repaint labels.png.\n"
)
_log = logging.getLogger(__name__)


class _Quoted(str):
    """A user's text, which every YAML reader must take for text."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)
_Dumper.add_representer(
    tuple, lambda dumper, row: dumper.represent_sequence("tag:yaml.org,2002:seq", row, True)
)


def as_yaml(places: Places, speeds: SpeedSettings) -> str:
    layout = places.layout
    content = {
        "format_version": FORMAT_VERSION,
        "frame": places.frame,
        "resolution": layout.resolution,
        "origin": (float(layout.origin.real), float(layout.origin.imag), float(layout.yaw)),
        "last_id": places.last_id,
        "speeds": {name: getattr(speeds, name) for name in speeds.specs()},
        "places": [
            dict(zip(_PLACE_KEYS, (p.id, _Quoted(p.name), p.kind, p.area, (*p.pose,)), strict=True))
            for p in places.by_id.values()
        ],
        "doors": [
            {
                "id": door.id,
                "jambs": tuple(
                    (round(j.real, 3), round(j.imag, 3)) for j in map(complex, door.jambs)
                ),
                "depth": round(door.depth, 3),
                "places": (*sides,),
            }
            for door, sides in places.passages
        ],
    }
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 1000}
    return _HEADING + yaml.dump(content, Dumper=_Dumper, **options)


def read_places(folder: Path) -> tuple[Places, SpeedSettings]:
    file = YamlNode.read(folder / PLACES_FILE)
    if (version := file.entry("format_version").whole_number(1, 10**6)) > FORMAT_VERSION:
        raise InputError(
            f"{folder / PLACES_FILE}: its format version {version} is newer than this release "
            f"reads ({FORMAT_VERSION}); upgrade lidar_scene_elm"
        )
    given, ids = _known_entries(file, _KEYS), read_numbers(folder / PLACES_IMAGE)
    x, y, yaw = (each.number() for each in file.entry("origin").items(3))
    layout = Layout(file.entry("resolution").number(0.005, 0.25), complex(x, y), yaw)
    by_id = _places(given["places"].items() if "places" in given else [])
    if lacking := sorted(set(np.flatnonzero(np.bincount(ids.ravel())).tolist()) - {0, *by_id}):
        raise given.get("places", file).error(
            f"the place with id {lacking[0]} is missing, though {PLACES_IMAGE} has it; "
            "to remove a place, paint it white in labels.png"
        )
    passages = [
        _passage(each, by_id) for each in (given["doors"].items() if "doors" in given else [])
    ]
    for place in by_id.values():
        if layout.sample(ids, complex(*place.pose[:2])) != place.id:
            _log.warning("%s: the pose of %r lies outside it", PLACES_FILE, place.name)
    last_id = given["last_id"].whole_number(0, MOST_ID) if "last_id" in given else 0
    places = Places(ids, layout, file.entry("frame").text().lstrip("/"), by_id, passages, last_id)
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
        _known_entries(entry, _PLACE_KEYS)
        number, name, kind, area, pose = map(entry.entry, _PLACE_KEYS)
        x, y, yaw = (each.number() for each in pose.items(3))
        place = Place(
            number.whole_number(1, MOST_ID), _name(name), _kind(kind), area.number(), (x, y, yaw)
        )
        if place.id in by_id:
            raise number.error(f"the id {place.id} is given twice")
        if place.name in names:
            raise name.error(f"two places are named {place.name!r}")
        by_id[place.id] = place
        names.add(place.name)
    return by_id


def _name(entry: YamlNode) -> str:
    name = unicodedata.normalize("NFC", entry.name().replace("\N{NO-BREAK SPACE}", " "))
    if name.lower() == UNKNOWN:
        raise entry.error(f"a place cannot be named {name!r}, which means that there is none")
    if not (name and name.isprintable() and len(name) <= MAX_CLASS_NAME_LENGTH):
        raise entry.error(f"a name has 1 to {MAX_CLASS_NAME_LENGTH} printable characters")
    return name


def _kind(entry: YamlNode) -> str:
    if not entry.name():
        raise entry.error("a place needs a class, such as room")
    kind = normalised(entry.name())
    if kind == DOORWAY:
        raise entry.error("a place cannot be a doorway; paint a red band in labels.png for a door")
    if kind not in SCENE_CLASSES and (
        near := difflib.get_close_matches(kind, SCENE_CLASSES, 1, 0.8)
    ):
        _log.warning("%s", entry.error(f"{kind!r} is a class of your own; or is it {near[0]!r}?"))
    try:
        check_classes([kind] * (kind != UNKNOWN), at_least=0)
    except InputError as error:
        raise entry.error(str(error)) from None
    return kind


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
