"""The editor's server. It answers only its own page, on loopback, under a secret path."""

from __future__ import annotations

import asyncio
import logging
import secrets
import socket
import threading
import webbrowser
from asyncio import wrap_future
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from aiohttp import web

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.editor.messages import change_of, view_of
from lidar_scene_elm.editor.robot import Robot
from lidar_scene_elm.jobs.saving import Conflict, PlacesFolder
from lidar_scene_elm.places.storage.folder import floors_in

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_OWN_HOSTS = ("127.0.0.1", "localhost")  # on any port, since a tunnel may change that
_LARGEST_REQUEST = 32 * 1024  # bytes; a zone with the most corners takes a third
_QUIET_SECONDS = 3.0  # after the last edit, when the report is drawn
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def serve(path: Path, port: int, namespace: str, *, open_a_browser: bool) -> None:
    """Until Ctrl-C."""
    floors = {folder.name: PlacesFolder(folder) for folder in floors_in(path)}
    next(iter(floors.values())).read()  # a broken folder is one line, not a broken page
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on port {port}: {getattr(error, 'strerror', error)}"
        ) from error
    site = f"http://127.0.0.1:{listener.getsockname()[1]}"
    editor = _Editor(floors, Robot(namespace))

    def started(_: str) -> None:
        address = f"{site}/{editor.token}/"
        print(f"The editor is at {address} until Ctrl-C. Each edit is saved at once.", flush=True)
        if open_a_browser:  # every user can read a browser's command line, so that has no token
            threading.Thread(
                target=webbrowser.open, args=(f"{site}/{editor.ticket}/",), daemon=True
            ).start()

    try:
        web.run_app(
            editor.application(), sock=listener, print=started, access_log=None, shutdown_timeout=1
        )
    finally:
        editor.robot.close()
    editor.draw_the_reports()


class _Editor:
    """One thread reads and edits, so edits come one after another, and Stop waits for none."""

    def __init__(self, floors: dict[str, PlacesFolder], robot: Robot) -> None:
        self._floors, self.robot = floors, robot
        self.token = secrets.token_hex(16)
        self.ticket = secrets.token_hex(16)  # works once
        self._timer: asyncio.TimerHandle | None = None
        self._drawing, self._thread = threading.Lock(), ThreadPoolExecutor(1)

    def application(self) -> web.Application:
        middlewares = [_guarded, self._with_the_token]
        application = web.Application(middlewares=middlewares, client_max_size=_LARGEST_REQUEST)
        files = {file.name: file for file in _PAGE.iterdir() if file.suffix in _TYPES}
        routes = [
            web.get(f"/{{token}}/{n}", _sending(f))
            for n, f in (files | {"": _PAGE / "index.html"}).items()
        ]
        routes += [web.get("/{token}/places", self._places), web.post("/{token}/edit", self._edit)]
        routes += [web.get("/{token}/robot", self._robot), web.post("/{token}/go", self._go)]
        application.add_routes(routes)
        return application

    def draw_the_reports(self) -> None:
        for folder in self._floors.values():
            with (
                self._drawing,
                suppress(InputError, OSError),
            ):  # the page shows why it cannot be read
                folder.refresh_report()

    @web.middleware
    async def _with_the_token(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.path.split("/")[1].encode(errors="replace")
        if secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = secrets.token_hex(16)
            raise web.HTTPFound(f"/{self.token}/")
        if not secrets.compare_digest(given, self.token.encode()):
            raise web.HTTPForbidden(
                text="Open the whole address that `scene_elm edit` has printed."
            )
        return await handler(request)

    def _folder(self, request: web.Request) -> PlacesFolder:
        if not (folder := self._floors.get(request.query.get("floor") or next(iter(self._floors)))):
            raise InputError("there is no such floor")
        return folder

    async def _places(self, request: web.Request) -> web.Response:
        folder = self._folder(request)
        if request.query.get("seen") == await wrap_future(self._thread.submit(folder.revision)):
            return web.Response(status=204)
        return web.json_response(await wrap_future(self._thread.submit(self._view, folder)))

    async def _robot(self, request: web.Request) -> web.Response:
        return web.json_response(self.robot.on(self._folder(request).path))

    async def _go(self, request: web.Request) -> web.Response:
        self.robot.ask(self._folder(request).path, str((await _fields_of(request, "name"))["name"]))
        return web.Response(status=204)

    async def _edit(self, request: web.Request) -> web.Response:
        folder, asked = self._folder(request), await _fields_of(request, "seen", "verb")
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
        return view_of(content) | state | {"floor": folder.path.name, "floors": list(self._floors)}


async def _fields_of(request: web.Request, *keys: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := await request.json(), dict) and fields.keys() >= set(keys):
            return fields
    raise InputError("the request is malformed")


def _sending(file: Path) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return web.Response(
            body=file.read_bytes(), content_type=_TYPES[file.suffix], charset="utf-8"
        )

    return send


@web.middleware
async def _guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site's page must neither read nor edit, not even through a name that leads here."""
    host = request.headers.get("Host", "")
    name, _, port = host.partition(":")
    own = name in _OWN_HOSTS and (port.isdigit() or not port)
    if not own or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="The editor answers only its own page, on 127.0.0.1.")
    if request.method == "POST" and request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType()
    try:
        response = await handler(request)
    except (InputError, OSError) as error:
        status = 409 if isinstance(error, Conflict) else 400
        response = web.json_response({"error": str(error)}, status=status)
    response.headers.update(_HEADERS)
    return response
