"""A folder of places or a folder of floors, and which of them fits the live map."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.places.editing.moving import moved_places, realigned
from lidar_scene_elm.places.editing.pins import with_zones_and_spots
from lidar_scene_elm.places.names import meant
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.storage.folder import Folder, floors_in, read_folder
from lidar_scene_elm.places.storage.history import signature_of
from lidar_scene_elm.places.storage.recovery import READ_FILES
from lidar_scene_elm.scan.se2 import SE2

if TYPE_CHECKING:
    from lidar_scene_elm.maps.alignment import Registration, Walls

_MISFIT_RATIO, _LEAST_MARGIN = 4.0, 0.02  # by which a floor must fit better than its near twin
_NO_FIT = "the saved places do not fit the live map"


class Floor(NamedTuple):
    name: str
    places: Places  # in the live map's frame
    speeds: SpeedSettings
    path: Path | None = None  # None for the places of the live map itself
    move: SE2 = SE2()  # from the folder's frame
    local_transform: Callable[[complex], SE2] | None = None  # the same, by the walls near a point
    warning: str = ""

    def to_the_folder(self, point: complex) -> SE2:
        """The change of frame for a point of the live map."""
        back = self.move.inverse()
        return self.local_transform(back(point)).inverse() if self.local_transform else back


class Floors:
    """A folder that breaks or goes stays as it was last read, and `problem` says so."""

    def __init__(self, path: str) -> None:
        self.path, self.problem = path, ""
        self.folders: dict[Path, Folder] = {}
        self._signatures: dict[Path, list[tuple[int, ...]]] = {}
        self._problems: dict[Path, str] = {}
        self._walls: dict[str, Walls] = {}  # by a map's digest
        self._searches: dict[tuple[str, str], list[Registration]] = {}  # by two digests
        self._chosen: tuple[Path, SE2, tuple[str, str]] | None = None  # with both maps' digests
        self.refresh()

    def refresh(self) -> bool:
        """True if any folder has changed."""
        before, paths, self.problem = self._signatures, [], ""
        try:
            paths = floors_in(self.path)
        except (InputError, OSError) as error:
            self.problem = str(error)
        in_use = self._chosen and self._chosen[0]
        paths += [path for path in self.folders if path == in_use or path.is_dir()]
        self._signatures = {path: _signatures_of(path) for path in paths}
        for path in (
            each for each, signatures in self._signatures.items() if signatures != before.get(each)
        ):
            try:
                self.folders[path], self._problems[path] = read_folder(path), ""
            except (InputError, OSError) as error:
                self._problems[path] = str(error)
        self.folders = {p: folder for p, folder in self.folders.items() if p in self._signatures}
        self.problem = self.problem or next(
            filter(None, map(self._problems.get, self._signatures)), ""
        )
        return self._signatures != before

    def floor(self, path: Path, move: SE2, frame: str) -> Floor:
        folder = self.folders[path]
        places = folder.places if move == SE2() else moved_places(folder.places, move)
        if frame and places.frame != "map":  # a map's file names no frame
            places = places._replace(frame=frame)
        return Floor(path.name, places, folder.speeds, path, move)

    def as_saved(self, live: OccupancyGrid | None, wanted: str) -> Floor | str:
        """The floor that needs no aligning, since no map is published or its own is; or why not."""
        try:
            paths = self._candidates(wanted)
        except InputError as error:
            return str(error)
        if live:
            digest = live.digest
            paths = [
                p for p in paths if p in self.folders and _digest_of(self.folders[p]) == digest
            ]
        if len(paths) == 1 and paths[0] in self.folders:
            return self.floor(paths[0], SE2(), live.frame if live else "")
        if live:
            return "only scene_places can choose and align the floor for this map: start it"
        return self.problem or "no floor is chosen: publish a map, or set the parameter floor"

    def choices(self, live: OccupancyGrid | None, wanted: str) -> Iterator[Floor | str]:
        """The floor to use, or why there is none, which it also says before a long search."""
        choice, digest = self.as_saved(live, wanted), live.digest if live else ""
        if isinstance(choice, str):
            try:
                paths = self._candidates(wanted)
            except InputError:
                paths = []
            last = self._chosen if self._chosen and self._chosen[0] in paths else None
            # An edit or a new twin moves no robot to another floor.
            if last and last[2] == (_digest_of(self.folders[last[0]]), digest):
                choice = self._aligned(*last[:2], live) if live else self.floor(*last[:2], "")
            elif live and paths:
                near = self._fit_near(last[0], last[1], live) if last else None
                if not near:
                    yield "the floor is being looked for on the new map"
                choice = self._searched(paths, live, {last[0]: near} if last and near else {})
        if isinstance(choice, Floor) and choice.path:
            self._chosen = choice.path, choice.move, (_digest_of(self.folders[choice.path]), digest)
        yield choice

    def _candidates(self, wanted: str) -> list[Path]:
        """Those that have never been readable count too, since the robot may be on one."""
        paths = {path.name: path for path in self._signatures}
        if not paths:
            raise InputError(self.problem)
        return [paths[meant(wanted, paths, "floor")]] if wanted else list(paths.values())

    def _searched(
        self, paths: list[Path], live: OccupancyGrid, known: dict[Path, Registration]
    ) -> Floor | str:
        """Every floor is tried, wherever it lies, or the first that fits could hide its twin."""
        from lidar_scene_elm.maps.alignment import LEAD, registrations

        fits, digest = [], live.digest
        self._searches = {pair: each for pair, each in self._searches.items() if pair[1] == digest}
        for path in (path for path in paths if path in self.folders):
            near = known.get(path) or self._fit_near(path, SE2(), live)
            if (
                not near
                and (pair := (_digest_of(self.folders[path]), digest)) not in self._searches
            ):
                self._searches[pair] = registrations(*self._walls_of(path, live))
            fits += [(fit, path) for fit in ([near] if near else self._searches[pair])]
        if not fits:
            return _NO_FIT
        best, path = max(fits, key=lambda each: each[0].score)
        margin = min(LEAD, max((_MISFIT_RATIO - 1) * (1 - best.score), _LEAST_MARGIN))
        alike = [each.name for fit, each in fits if fit.score > best.score - margin]
        if best.score < 1 - _LEAST_MARGIN:  # a floor that cannot be read might fit better
            alike += [each.name for each in paths if each not in self.folders]
        if len(names := sorted(set(alike))) > 1:
            return f"the floors {', '.join(names)} look alike: set the parameter floor"
        if len(alike) > 1:
            return "the saved places fit the live map in several ways: run `scene_elm map` on it"
        return self._aligned(path, best.move, live)

    def _fit_near(self, path: Path, move: SE2, live: OccupancyGrid) -> Registration | None:
        from lidar_scene_elm.maps.alignment import fit_near

        return fit_near(*self._walls_of(path, live), move) if path in self.folders else None

    def _aligned(self, path: Path, move: SE2, live: OccupancyGrid) -> Floor:
        """SLAM drift may distort a map, so each zone and spot goes by the walls near it."""
        from lidar_scene_elm.maps.alignment import local_transform

        floor = self.floor(path, move, live.frame)
        local = partial(local_transform, *self._walls_of(path, live), move)
        edits, warning = realigned(self.folders[path].edits, move, local)
        return floor._replace(
            places=with_zones_and_spots(floor.places, edits), local_transform=local, warning=warning
        )

    def _walls_of(self, path: Path, live: OccupancyGrid) -> tuple[Walls, Walls]:
        from lidar_scene_elm.maps.alignment import Walls

        saved, digest = _digest_of(self.folders[path]), live.digest
        needed = {digest, *map(_digest_of, self.folders.values())}
        self._walls = {key: walls for key, walls in self._walls.items() if key in needed}
        self._walls[saved] = self._walls.get(saved) or Walls(self.folders[path].grid)
        self._walls[digest] = self._walls.get(digest) or Walls(live)
        return self._walls[saved], self._walls[digest]


def _digest_of(folder: Folder) -> str:
    return folder.record.map_digest if folder.record else folder.grid.digest


def _signatures_of(folder: Path) -> list[tuple[int, ...]]:
    signatures = []
    for name in READ_FILES:
        with suppress(OSError):
            signatures.append(signature_of(folder / name))
    return signatures
