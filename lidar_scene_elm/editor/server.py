"""The editor's server."""

from __future__ import annotations

import asyncio
import logging
import threading
from asyncio import wrap_future
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from aiohttp import web

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.editor.messages import change_of, view_of
from lidar_scene_elm.editor.robot import Robot
from lidar_scene_elm.editor.site import Site, fields_of
from lidar_scene_elm.jobs.saving import PlacesFolder
from lidar_scene_elm.places.storage.folder import floors_in

_QUIET_SECONDS = 3.0  # after the last edit, when the report is drawn


def serve(path: Path, port: int, namespace: str, *, open_a_browser: bool) -> None:
    """Until a signal ends it."""
    floors = {folder.name: PlacesFolder(folder) for folder in floors_in(path)}
    next(iter(floors.values())).read()  # a broken folder is one line, not a broken page
    site = Site("editor", "index.html", port)
    with closing(Robot(namespace)) as robot:
        editor = _Editor(floors, robot)
        site.serve(editor.gets, editor.posts, open_a_browser=open_a_browser)
    editor.draw_the_reports()


class _Editor:
    """One thread reads and edits, so edits come one after another, and Stop waits for none."""

    def __init__(self, floors: dict[str, PlacesFolder], robot: Robot) -> None:
        self._floors, self.robot = floors, robot
        self._timer: asyncio.TimerHandle | None = None
        self._drawing, self._thread = threading.Lock(), ThreadPoolExecutor(1)
        self.gets = {"places": self._places, "robot": self._robot, "floors": self._floor_names}
        self.posts = {"edit": self._edit, "go": self._go, "stop": self._stop}

    def draw_the_reports(self) -> None:
        for folder in self._floors.values():
            with (
                self._drawing,
                suppress(InputError, OSError),
            ):  # the page shows why it cannot be read
                folder.refresh_report()

    def _folder(self, request: web.Request) -> PlacesFolder:
        if not (folder := self._floors.get(request.query.get("floor") or next(iter(self._floors)))):
            raise InputError("there is no such floor; choose one")
        return folder

    async def _floor_names(self, _: web.Request) -> web.Response:
        return web.json_response(list(self._floors))

    async def _places(self, request: web.Request) -> web.Response:
        folder = self._folder(request)
        if request.query.get("seen") == await wrap_future(self._thread.submit(folder.revision)):
            return web.Response(status=204)
        return web.json_response(await wrap_future(self._thread.submit(self._view, folder)))

    async def _robot(self, request: web.Request) -> web.Response:
        folder = self._floors.get(request.query.get("floor") or next(iter(self._floors)))
        return web.json_response(self.robot.on(folder.path if folder else None))

    async def _go(self, request: web.Request) -> web.Response:
        self.robot.go(self._folder(request).path, str((await fields_of(request, "name"))["name"]))
        return web.Response(status=204)

    async def _stop(self, _: web.Request) -> web.Response:
        self.robot.stop()
        return web.Response(status=204)

    async def _edit(self, request: web.Request) -> web.Response:
        folder, asked = self._folder(request), await fields_of(request, "seen", "verb")
        view = await wrap_future(self._thread.submit(self._edited, folder, asked))
        loop = asyncio.get_running_loop()
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_later(
            _QUIET_SECONDS, loop.run_in_executor, None, self.draw_the_reports
        )
        return web.json_response(view)

    def _edited(self, folder: PlacesFolder, asked: dict[str, Any]) -> dict[str, Any]:
        seen, verb, warnings = str(asked["seen"]) or "none", asked["verb"], BufferingHandler(100)
        warnings.setLevel(logging.WARNING)
        (log := logging.getLogger("lidar_scene_elm")).addHandler(warnings)
        try:
            if verb in ("undo", "redo"):
                folder.go(-1 if verb == "undo" else 1, seen)
            else:
                folder.change(*change_of(asked), seen)
        finally:
            log.removeHandler(warnings)
        notice = "; ".join(record.getMessage() for record in warnings.buffer)
        return self._view(folder) | {"notice": notice}

    def _view(self, folder: PlacesFolder) -> dict[str, Any]:
        revision, content = folder.read()
        undo, redo = (s and s._asdict() for s in folder.steps())
        state = {"revision": revision, "undo": undo, "redo": redo}
        return view_of(content) | state
