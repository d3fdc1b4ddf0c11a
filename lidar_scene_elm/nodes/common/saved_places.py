"""A node's folder of places, read anew when it changes."""

from __future__ import annotations

from contextlib import suppress

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.places.storage.folder import READ_FILES, folder_at, read_folder
from lidar_scene_elm.places.storage.history import mark_of


class SavedPlaces:
    def __init__(self, path: str) -> None:
        """A folder that cannot be read is an error now. Later, the last good one stays in use."""
        self._path, self.problem = folder_at(path), ""
        self._marks = self._marks_on_disk()
        self.folder = read_folder(self._path)

    def refresh(self) -> bool:
        """True if there are new places."""
        if (marks := self._marks_on_disk()) == self._marks:
            return False
        self._marks = marks
        try:
            self.folder, self.problem = read_folder(self._path), ""
        except (InputError, OSError) as error:
            self.problem = f"the last good places stay in use, since {error}"
        return not self.problem

    def _marks_on_disk(self) -> list[tuple[int, ...]]:
        marks = []
        for name in READ_FILES:
            with suppress(OSError):
                marks.append(mark_of(self._path / name))
        return marks
