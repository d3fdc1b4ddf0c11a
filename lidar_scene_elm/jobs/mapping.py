"""From a map to a folder of places, keeping what people have changed there."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import check_outputs
from lidar_scene_elm.jobs.saving import PlacesFolder, record_of_a_map
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.maps.alignment import Walls, fit_near, local_transform, registrations
from lidar_scene_elm.maps.nav2_file import files_of, map_file_in, read_map
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.places.derive import derived
from lidar_scene_elm.places.editing.edits import Verb
from lidar_scene_elm.places.editing.furniture import Furniture
from lidar_scene_elm.places.editing.moving import realigned
from lidar_scene_elm.places.editing.operations import waiting, with_no_speed_raised
from lidar_scene_elm.places.editing.pins import NEAR
from lidar_scene_elm.places.navigation.mask import kept_out
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import Places, Segments
from lidar_scene_elm.places.segmentation.segment import likelier_resolution, segment
from lidar_scene_elm.places.storage.folder import FILES, Folder, is_places
from lidar_scene_elm.places.storage.record import RECORD_FILE
from lidar_scene_elm.recordings.bag import is_bag
from lidar_scene_elm.recordings.topics import last_map
from lidar_scene_elm.scan.se2 import SE2

LIVE_MAP = "the live map"
"""The map's name in the record of a folder that follows it."""

_LEAST_COVERED = 0.9  # of a folder's floor; a smaller live map is that of a SLAM that began anew
_EDITS_LISTED = 10
_log = logging.getLogger(__name__)


def map_places(
    source: Path,
    folder: Path,
    model: str = "",
    topic: str = "",
    speeds: Mapping[str, Any] | None = None,
    robot_radius: float | None = None,
    placement: int | None = None,
) -> Places:
    """`speeds` and `robot_radius` replace the folder's. `placement` chooses among equal fits."""
    in_a_bag = is_bag(source) and not map_file_in(source).exists()
    grid = last_map(source, topic) if in_a_bag else read_map(source)
    SpeedSettings.pick(speeds or {})  # refuses a bad one before the long work
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write into {folder}: it is not a folder")
    record = PlacesFolder(folder).read()[1].record if placement and is_places(folder) else None
    if record and record.map_digest == grid.digest:
        raise InputError("the places lie on this map already; undo that to try another placement")
    move_onto = partial(_move_onto, grid, placement)
    inputs = [] if in_a_bag else list(files_of(source))
    places = _saved(grid, source.name, folder, move_onto, inputs, model, speeds, robot_radius)
    if likelier := likelier_resolution(grid, places.doors):
        _log.warning(
            "%s has few doors of a usual width at its resolution of %g m, and many at %g m; "
            "measure a door on the map, and correct the resolution if that is wrong",
            source,
            grid.layout.resolution,
            likelier,
        )
    return places


def follow_the_live_map(grid: OccupancyGrid, folder: Path, old: Folder | None) -> None:
    """Create the folder, or update one that was made so, unless it knows more than the live map."""

    def area_of(each: OccupancyGrid) -> float:
        return np.count_nonzero(each.free) * each.layout.resolution**2

    if not old:
        if grid.free.any():
            _saved(grid, LIVE_MAP, folder, lambda _: SE2(), [])
        return
    if not old.record or old.record.map_name != LIVE_MAP or old.record.map_digest == grid.digest:
        return
    near = fit_near(Walls(old.grid), Walls(grid), SE2())
    if area_of(grid) >= (_LEAST_COVERED if near else 1) * area_of(old.grid):
        move = near.move if near else _move_onto(grid, None, old) if old.edits.items else SE2()
        _saved(grid, LIVE_MAP, folder, lambda _: move, [])


def _saved(
    grid: OccupancyGrid,
    name: str,
    folder: Path,
    move_onto: Callable[[Folder], SE2],
    inputs: list[Path],
    model: str = "",
    speeds: Mapping[str, Any] | None = None,
    robot_radius: float | None = None,
) -> Places:
    found: dict[str, tuple[SE2, Segments]] = {}  # by the digest of the folder's map

    def segmented(old: Folder | None) -> tuple[SE2, Segments]:
        if (key := old.grid.digest if old else "") not in found:
            move = move_onto(old) if old else SE2()
            doors = [door.moved(move) for door in old.places.doors] if old else []
            found[key] = move, segment(grid, load_model(model, replay_buffers=False), doors)
        return found[key]

    def is_the_same_map(old: Folder | None) -> bool:
        return bool(old and old.record and old.record.map_digest == grid.digest and not model)

    def updated(old: Folder | None) -> Folder:
        settings = SpeedSettings.pick((asdict(old.speeds) if old else {}) | dict(speeds or {}))
        if old and is_the_same_map(old):
            places, edits = Furniture.of(grid).within(old.places), old.edits
        else:
            move, segments = segmented(old)
            old = old and _carried_onto(grid, old, move)
            places, edits = derived(segments, grid, *((old.edits, old.places) if old else ()))
        places = places._replace(robot_radius=robot_radius or places.robot_radius)
        new = Folder(places, settings, record_of_a_map(grid, name), places.by_id, edits)
        if old:
            new = with_no_speed_raised(old, new)
        if old and name != LIVE_MAP:  # which changes all the time
            _warn_of_changes(old, new)
        return new

    target = PlacesFolder(folder) if is_places(folder) else None
    if not is_the_same_map(before := target.read()[1] if target else None):
        segmented(before)  # before the folder is locked, so that no editor waits for this
    folder.mkdir(parents=True, exist_ok=True)
    outputs = [str(folder / file) for file in FILES if file != RECORD_FILE]
    check_outputs(outputs, inputs, archive=str(folder / RECORD_FILE))
    target = target or PlacesFolder(folder)
    return target.replace(updated, f"map {name}", report=name != LIVE_MAP).places


def _move_onto(grid: OccupancyGrid, placement: int | None, old: Folder) -> SE2:
    """From the frame of the folder's map. One that has only been updated keeps its frame."""
    walls = Walls(old.grid), Walls(grid)
    near = fit_near(*walls, SE2())
    if not old.places.by_id or (placement is None and near and near.move == SE2()):
        return SE2()
    if not (fits := registrations(*walls)):
        raise InputError(
            "this is not a map of the folder's building, so nothing was changed; for another "
            "building or floor, give -o a new folder"
        )
    if not 1 <= (placement or int(len(fits) == 1)) <= len(fits):
        ways = "; ".join(f"{number}: {each}" for number, each in enumerate(fits, 1))
        raise InputError(
            f"the folder's places fit this map in {len(fits)} ways, so nothing was changed; choose "
            f"one with --placement N, look at the report, and undo if it is wrong. {ways}"
        )
    chosen = fits[(placement or 1) - 1]
    _log.info("the folder's places and edits are %s, to lie on this map", chosen)
    return chosen.move


def _carried_onto(grid: OccupancyGrid, old: Folder, move: SE2) -> Folder:
    local = partial(local_transform, Walls(old.grid), Walls(grid), move)
    edits, warning = realigned(old.edits, move, local)
    if warning:
        _log.warning("%s", warning)
    return (old if move == SE2() else old.moved(move))._replace(edits=edits)


def _warn_of_changes(old: Folder, new: Folder) -> None:
    edits, places = waiting(new), new.places
    lost = [edit.value for edit in edits if edit.verb is Verb.NAME]
    pairs = [(place, new.places.by_id.get(number)) for number, place in old.listed.items()]
    moved = [was.name for was, now in pairs if now and now.pose != was.pose]
    ids = {door.id for door in new.places.doors}
    doors = [name for name, door in old.places.doors_by_name().items() if door.id not in ids]
    for what, names in {
        "names have no place any more": lost,
        "places get a new pose": moved,
        "doors are no longer found": doors,
        "spots lie in no place": [
            s.name for s in places.spots if not places.at(complex(*s.pose[:2]), NEAR)
        ],
        "zones lie off the map": [
            z.name for z in places.keepouts if not kept_out(places._replace(keepouts=(z,))).any()
        ],
    }.items():
        if names:
            _log.warning("these %s: %s", what, ", ".join(map(repr, names)))
    for edit in edits[:_EDITS_LISTED]:
        _log.warning("kept until it applies again: %s, since %s", edit, edit.waiting)
    if len(edits) > _EDITS_LISTED:
        _log.warning("%d edits wait in all; `scene_elm edit DIR list` shows them", len(edits))
