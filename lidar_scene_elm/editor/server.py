"""The editor's server. It answers only its own page, on loopback."""

from __future__ import annotations

import asyncio
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.editor.messages import change_of, view_of
from lidar_scene_elm.jobs.saving import Conflict, PlacesFolder

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_OWN_HOSTS = ("127.0.0.1", "localhost")  # on any port, since a tunnel may change that
_LARGEST_REQUEST = 32 * 1024  # bytes; a zone with the most corners takes a third
_QUIET_SECONDS = 3.0  # after the last edit, when the report is drawn
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def serve(folder: PlacesFolder, port: int, *, open_a_browser: bool) -> None:
    """Until Ctrl-C."""
    folder.read()  # a broken folder is one line, not a broken page
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on port {port}: {getattr(error, 'strerror', error)}"
        ) from error
    address, editor = f"http://127.0.0.1:{listener.getsockname()[1]}/", _Editor(folder)

    def started(_: str) -> None:
        print(f"The editor is at {address} until Ctrl-C. Each edit is saved at once.", flush=True)
        if open_a_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    web.run_app(
        editor.application(), sock=listener, print=started, access_log=None, shutdown_timeout=1
    )
    editor.draw_the_report()


class _Editor:
    """Its handlers never yield while they edit, so edits come one after another."""

    def __init__(self, folder: PlacesFolder) -> None:
        self._folder = folder
        self._report_is_old = False
        self._timer: asyncio.TimerHandle | None = None
        self._drawing = threading.Lock()

    def application(self) -> web.Application:
        application = web.Application(middlewares=[_guarded], client_max_size=_LARGEST_REQUEST)
        files = {f"/{file.name}": file for file in _PAGE.iterdir() if file.suffix in _TYPES}
        for path, file in (files | {"/": _PAGE / "index.html"}).items():
            application.router.add_get(path, _sending(file))
        application.router.add_get("/places", self._places)
        application.router.add_post("/edit", self._edit)
        return application

    def draw_the_report(self) -> None:
        with self._drawing, suppress(InputError):  # the page shows why the folder cannot be read
            if self._report_is_old:
                self._report_is_old = False
                self._folder.refresh_report()

    async def _places(self, request: web.Request) -> web.Response:
        if request.query.get("seen") == self._folder.revision():
            return web.Response(status=204)
        return self._view()

    async def _edit(self, request: web.Request) -> web.Response:
        try:
            asked = await request.json()
            seen, verb = str(asked["seen"]) or "none", asked["verb"]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError("the request is malformed") from error
        if verb in ("undo", "redo"):
            self._folder.go(-1 if verb == "undo" else 1, seen)
        else:
            self._folder.change(*change_of(asked), seen, report=False)
        self._report_is_old, loop = True, asyncio.get_running_loop()
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_later(
            _QUIET_SECONDS, loop.run_in_executor, None, self.draw_the_report
        )
        return self._view()

    def _view(self) -> web.Response:
        (revision, folder), (can_undo, can_redo) = self._folder.read(), self._folder.can_go()
        state = {"revision": revision, "canUndo": can_undo, "canRedo": can_redo}
        return web.json_response(view_of(folder) | state)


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
