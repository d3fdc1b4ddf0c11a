"""A folder of places or a folder of floors, and which of them fits the live map."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.places.editing.moving import moved_places
from lidar_scene_elm.places.names import meant
from lidar_scene_elm.places.navigation.speed import SpeedSettings
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.storage.folder import Folder, floors_in, read_folder
from lidar_scene_elm.places.storage.history import mark_of
from lidar_scene_elm.places.storage.recovery import READ_FILES
from lidar_scene_elm.scan.rigid import Rigid

if TYPE_CHECKING:
    from lidar_scene_elm.maps.alignment import Walls


class Floor(NamedTuple):
    name: str
    places: Places  # in the live map's frame
    speeds: SpeedSettings
    path: Path | None = None  # None for the places of the live map itself
    move: Rigid = Rigid()  # from the folder's frame


class Floors:
    def __init__(self, path: str) -> None:
        """A folder that cannot be read is an error now. Later, the last good one stays in use."""
        self._path, self.problem = path, ""
        self._folders: dict[Path, Folder] = {}
        self._marks: dict[Path, list[tuple[int, ...]]] = {}
        self._problems: dict[Path, str] = {}
        self._walls: dict[str, Walls] = {}  # by a map's digest
        self._moves: dict[tuple[str, str], list[tuple[float, Rigid]]] = {}  # by two digests
        self._last_move = Rigid()
        self.refresh()
        if self.problem:
            raise InputError(self.problem)

    def refresh(self) -> bool:
        """True if any folder has changed."""
        before = self._marks
        try:
            self._marks = {path: _marks_of(path) for path in floors_in(self._path)}
        except (InputError, OSError) as error:
            self.problem = str(error)
            return False
        has_changed = bool(self._folders.keys() - self._marks.keys())
        for path in (each for each, marks in self._marks.items() if marks != before.get(each)):
            try:
                self._folders[path], self._problems[path] = read_folder(path), ""
                has_changed = True
            except (InputError, OSError) as error:
                self._problems[path] = str(error)
        self._folders = {p: f for p, f in self._folders.items() if p in self._marks}
        self.problem = next(filter(None, map(self._problems.get, self._marks)), "")
        return has_changed

    def choices(self, live: OccupancyGrid | None, wanted: str) -> Iterator[Floor | str]:
        """The floor to use, or why there is none, which it also says before a long search."""
        paths = {path.name: path for path in self._folders}
        try:
            if wanted:
                paths = {(name := meant(wanted, paths, "floor")): paths[name]}
        except InputError as error:
            yield str(error)
            return
        folders = {path: self._folders[path] for path in paths.values()}
        if live is None:
            waiting = "no floor is chosen: publish a map, or set the parameter floor"
            yield self._floor(min(folders), Rigid(), "") if len(folders) == 1 else waiting
            return
        digest = live.digest
        same = [p for p, f in folders.items() if f.record and f.record.map_digest == digest]
        if len(same) == len(folders) == 1:  # which needs no scipy
            yield self._floor(same[0], Rigid(), live.frame)
            return
        fits = self._fits(folders, live, digest, search=False)
        if not fits:
            yield "the saved places do not fit the live map"
            fits = self._fits(folders, live, digest, search=True)
        if len(fits) == 1:
            yield self._floor(*fits[0], live.frame)
        elif len(names := sorted({path.name for path, _ in fits})) > 1:
            yield f"the floors {', '.join(names)} look alike: set the parameter floor"
        elif fits:
            yield "the saved places fit the live map in several ways: run `scene_elm map` on it"

    def _floor(self, path: Path, move: Rigid, frame: str) -> Floor:
        folder, self._last_move = self._folders[path], move
        places = folder.places if move == Rigid() else moved_places(folder.places, move)
        if frame and places.frame != "map":  # a map's file names no frame
            places = places._replace(frame=frame)
        return Floor(path.name, places, folder.speeds, path, move)

    def _fits(
        self, folders: dict[Path, Folder], live: OccupancyGrid, digest: str, search: bool
    ) -> list[tuple[Path, Rigid]]:
        """Those that fit about as well as the best."""
        from lidar_scene_elm.maps import alignment

        keys = {p: f.record.map_digest if f.record else f.grid.digest for p, f in folders.items()}
        grids = {digest: lambda: live} | {keys[p]: (lambda f=f: f.grid) for p, f in folders.items()}
        self._walls = {
            k: self._walls.get(k) or alignment.Walls(grid()) for k, grid in grids.items()
        }
        self._moves = {pair: moves for pair, moves in self._moves.items() if pair[1] == digest}
        fits = []
        for path, key in keys.items():
            walls, pair = (self._walls[key], self._walls[digest]), (key, digest)
            if search and pair not in self._moves:
                self._moves[pair] = list(alignment.placements(*walls))
            tried = [
                (alignment.fit_in_place(*walls, m), m)
                for m in dict.fromkeys([Rigid(), self._last_move])
            ]
            moves = self._moves[pair] if search else [each for each in tried if each[0]][:1]
            fits += [(score, path, move) for score, move in moves]
        best = max((score for score, _, _ in fits), default=0.0)
        return [(path, move) for score, path, move in fits if score > best - alignment.LEAD]


def _marks_of(folder: Path) -> list[tuple[int, ...]]:
    marks = []
    for name in READ_FILES:
        with suppress(OSError):
            marks.append(mark_of(folder / name))
    return marks
