"""The web server of both pages. It answers only its own page, on loopback, under a secret path."""

from __future__ import annotations

import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web

from lidar_scene_elm.base.errors import Conflict, InputError

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_OWN_HOSTS = ("127.0.0.1", "localhost")  # on any port, since a tunnel may change that
_LARGEST_REQUEST = 32 * 1024  # bytes; a zone with the most corners takes a third
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Site:
    """`name` is the page's, for the user, and `index` its HTML file."""

    def __init__(self, name: str, index: str, port: int) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"cannot listen on port {port}: {cause}") from error
        self._name, self._index, self._token = name, index, secrets.token_hex(16)
        self._ticket = secrets.token_hex(16)  # works once

    def serve(
        self, gets: Mapping[str, Handler], posts: Mapping[str, Handler], *, open_a_browser: bool
    ) -> None:
        """Until a signal ends it."""
        site = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

        def started(_: str) -> None:
            where = f"{site}/{self._token}/ until Ctrl-C"
            print(f"The {self._name} is at {where}. Each edit is saved at once.", flush=True)
            if open_a_browser:  # every user can read a browser's command line, so that has no token
                address = f"{site}/{self._ticket}/"
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        files = {file.name: _sending(file) for file in _PAGE.iterdir() if file.suffix in _TYPES}
        gets = {**files, "": files[self._index], **gets}
        middlewares = [_guarded, self._with_the_token]
        application = web.Application(middlewares=middlewares, client_max_size=_LARGEST_REQUEST)
        application.add_routes(web.get(f"/{{token}}/{path}", each) for path, each in gets.items())
        application.add_routes(web.post(f"/{{token}}/{path}", each) for path, each in posts.items())
        web.run_app(
            application, sock=self._listener, print=started, access_log=None, shutdown_timeout=1
        )

    @web.middleware
    async def _with_the_token(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.path.split("/")[1].encode(errors="replace")
        if secrets.compare_digest(given, self._ticket.encode()):
            self._ticket = secrets.token_hex(16)
            raise web.HTTPFound(f"/{self._token}/")
        if not secrets.compare_digest(given, self._token.encode()):
            text = f"Open the whole address that was printed when the {self._name} last started."
            raise web.HTTPForbidden(text=text)
        if request.path == f"/{self._token}":
            raise web.HTTPFound(
                request.rel_url.with_path(f"{request.path}/").with_query(request.query)
            )
        return await handler(request)


async def fields_of(request: web.Request, *keys: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := await request.json(), dict) and fields.keys() >= set(keys):
            return fields
    raise InputError("the request is malformed")


def _sending(file: Path) -> Handler:
    async def send(_: web.Request) -> web.Response:
        kind = _TYPES[file.suffix]
        return web.Response(body=file.read_bytes(), content_type=kind, charset="utf-8")

    return send


@web.middleware
async def _guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site's page must neither read nor edit, not even through a name that leads here."""
    host = request.headers.get("Host", "")
    name, _, port = host.partition(":")
    own = name in _OWN_HOSTS and (port.isdigit() or not port)
    if not own or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="This server answers only its own page, on 127.0.0.1.")
    if request.method == "POST" and request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType()
    try:
        response = await handler(request)
    except (InputError, OSError) as error:
        status = 409 if isinstance(error, Conflict) else 400
        response = web.json_response({"error": str(error)}, status=status)
    response.headers.update(_HEADERS)
    return response
