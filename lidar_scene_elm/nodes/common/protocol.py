"""The topics between the nodes and their clients, and the JSON of requests and responses."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

PLACE, PLACES, FLOOR, EVENTS = "scene/place", "scene/places", "scene/floor", "scene/events"
REQUEST, RESPONSE = "scene/request", "scene/response"
GO_TO, GO_TO_STATUS = "scene/go_to", "scene/go_to_status"
ROBOT, DOOR_STATES, POSE_DOUBT = "scene/robot", "scene/door_states", "scene/pose_doubt"
CHOSEN_FLOOR = "scene/chosen_floor"

GO, PATROL, CANCEL, MARK = COMMANDS = ("go", "patrol", "cancel", "mark")
RUNNING, DONE, FAILED = "running", "done", "failed"
MOST_BYTES, MOST_WAITING = 64_000, 2000  # of a request; requests, or responses, in a burst
SILENT_SECONDS = 4.0
"""Without the name that scene_places sends twice a second, a client takes it to have ended."""


class ChosenFloor(NamedTuple):
    """What scene_places tells the other nodes, once it has had a `places_path`."""

    node: str
    places_path: str
    doubt: str  # why the floor or the pose is unknown
    folder: str = ""
    frame: str = ""
    x: float = 0.0  # from the folder's frame to the live map's
    y: float = 0.0
    yaw: float = 0.0


class Request(NamedTuple):
    id: str
    command: str
    name: str = ""
    names: tuple[str, ...] = ()


class Response(NamedTuple):
    id: str
    state: str
    name: str = ""
    message: str = ""
    reason: str = ""
    door: str = ""  # that is shut
    reached: tuple[str, ...] | None = None  # by a patrol
    skipped: tuple[dict[str, str], ...] | None = None  # each with its name, reason and message

    @property
    def ok(self) -> bool:
        return self.state == DONE

    def as_json(self) -> str:
        return as_json(
            {k: v for k, v in self._asdict().items() if k == "id" or v not in ("", None)}
        )


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def read_request(text: str) -> Request | Response:
    """The response, if the request is bad."""
    fields: Any = None
    try:
        if len(text.encode()) > MOST_BYTES:
            raise ValueError(f"it is over {MOST_BYTES // 1000} kB")
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON: {error}") from error
        return _checked(fields)
    except ValueError as error:
        given = fields.get("id") if isinstance(fields, dict) else ""
        known = given if isinstance(given, str) else ""
        return Response(known, FAILED, message=f"bad request: {error}", reason="bad_request")


def _checked(fields: Any) -> Request:
    if not isinstance(fields, dict):
        raise ValueError("it must be a JSON object")
    for key in ("id", "command", "name"):
        if not isinstance(fields.get(key, ""), str):
            raise ValueError(f"its {key} must be text")
    command, name, names = fields.get("command", ""), fields.get("name", ""), fields.get("names")
    if command not in COMMANDS:
        raise ValueError(f"its command must be one of {', '.join(COMMANDS)}, not {command[:40]!r}")
    if names is not None and not (
        isinstance(names, list) and all(isinstance(n, str) for n in names)
    ):
        raise ValueError("its names must be a list of texts")
    if command in (GO, MARK) and not name.strip():
        raise ValueError(f"{command} needs a name")
    if command == PATROL and name:
        raise ValueError("patrol takes a list as names, and no name")
    return Request(fields.get("id", ""), command, name, tuple(names or ()))
