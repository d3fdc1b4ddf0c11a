"""A client of scene_places, for scripts. Each call blocks until it has its answer."""

from __future__ import annotations

import atexit
import json
import math
import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.nodes.common import protocol
from lidar_scene_elm.nodes.common.nav2_goals import OUR_ID_PREFIX, Nav2Goals
from lidar_scene_elm.nodes.common.protocol import FAILED, RUNNING, Response
from lidar_scene_elm.nodes.common.runtime import MATCHING_SECONDS, latched

Json = dict[str, Any]
_SECONDS_TO_FIND, _SECONDS_TO_ANSWER, _SECONDS_TO_CANCEL = 8.0, 30.0, 5.0  # for scene_places
_POLL_SECONDS = 0.1  # Ctrl-C seems instant
_MOST_EVENTS = 10_000  # that wait to be read


class SceneClient:
    """It has a ROS context and a thread of its own, so it needs no `rclpy.init`, and minds none."""

    def __init__(
        self, namespace: str = "", timeout: float = _SECONDS_TO_FIND, *, only_events: bool = False
    ) -> None:
        """It waits so many seconds for scene_places, or with `only_events` for either node."""
        self._context, self._closing, self._closed = Context(), threading.Event(), threading.Event()
        try:
            rclpy.init(
                args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO
            )
        except RuntimeError as error:
            raise InputError(f"ROS did not start: {error}") from error
        self._node = node = Node(
            f"scene_client_{uuid.uuid4().hex[:8]}", namespace=namespace, context=self._context
        )
        self._latest: dict[str, str] = {}
        self._heard_at = -math.inf
        self._events: queue.Queue[Json] = queue.Queue(_MOST_EVENTS)
        self._waiting: dict[str, queue.SimpleQueue[Response | Json]] = {}  # by request ids
        self._watching: set[str] = set()  # those of them that get the events
        self._requests = node.create_publisher(String, protocol.REQUEST, protocol.MOST_WAITING)
        self._goals = Nav2Goals(node)
        self._responses = node.create_subscription(
            String, protocol.RESPONSE, self._on_response, protocol.MOST_WAITING
        )
        node.create_subscription(String, protocol.EVENTS, self._on_event, 100)
        for topic, qos in (
            (protocol.PLACE, latched(1)),
            (protocol.PLACES, latched(1)),
            (protocol.ROBOT, 1),
        ):
            node.create_subscription(String, topic, partial(self._keep, topic), qos)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        atexit.register(self.close)
        if timeout:
            self._connect(timeout, only_events=only_events)

    def __enter__(self) -> SceneClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A request that another thread still waits for is cancelled."""
        self._closing.set()
        deadline = time.monotonic() + _SECONDS_TO_CANCEL + 1
        while self._waiting and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        self._closed.set()
        self._thread.join()  # again at exit, if a second signal has cut this short
        if self._context.ok():
            self._node.destroy_node()
            self._context.try_shutdown()

    def place(self) -> str:
        """The name of the robot's place, or unknown."""
        return self._latest.get(protocol.PLACE, "unknown") if self._is_connected() else "unknown"

    def places(self) -> Json:
        """The places, doors, spots and zones in use, as on scene/places."""
        return dict(json.loads(self._latest.get(protocol.PLACES, "{}")))

    def rooms(self) -> list[str]:
        """The names of all places but corridors."""
        return [
            each["name"] for each in self.places().get("places", ()) if each["class"] != "corridor"
        ]

    def robot(self) -> Json | None:
        """As on scene/robot; None while scene_places does not run."""
        return (
            json.loads(self._latest.get(protocol.ROBOT, "null")) if self._is_connected() else None
        )

    def events(self, timeout: float | None = None) -> Iterator[Json]:
        """Each that no `on_event` has had, once. It ends after `timeout` seconds without any."""
        with suppress(queue.Empty):
            while True:
                yield self._events.get(timeout=timeout)

    def go(self, name: str, **watching: Any) -> Response:
        """To a place, a spot or a door. `watching` are the keywords of `ask`."""
        return self.ask({"command": protocol.GO, "name": name}, **watching)

    def patrol(self, names: Sequence[str] = (), **watching: Any) -> Response:
        """Without names, every room."""
        names = [names] if isinstance(names, str) else list(names)
        return self.ask({"command": protocol.PATROL, "names": names}, **watching)

    def mark(self, name: str) -> Response:
        """Save the robot's pose as a spot."""
        return self.ask({"command": protocol.MARK, "name": name})

    def cancel(self) -> Response:
        """Whoever has sent the robot."""
        return self.ask({"command": protocol.CANCEL})

    def cancel_all_goals(self) -> None:
        """Those that scene_places does not watch, as from RViz. It does not wait."""
        self._goals.cancel(lambda key: not (key.startswith(OUR_ID_PREFIX) and self._is_connected()))

    def ask(
        self,
        request: Json,
        on_progress: Callable[[Response], None] = lambda _: None,
        on_event: Callable[[Json], None] | None = None,
        stop: threading.Event | None = None,
    ) -> Response:
        """The last response. Setting `stop` cancels the request, and so does any exception."""
        key, answers = uuid.uuid4().hex, queue.SimpleQueue[Response | Json]()
        if len((text := protocol.as_json({**request, "id": key})).encode()) > protocol.MOST_BYTES:
            raise InputError(f"a request may have {protocol.MOST_BYTES // 1000} kB")
        self._waiting[key], servers = answers, self._servers()
        if on_event:
            self._watching.add(key)
        self._requests.publish(String(data=text))
        try:
            return self._outcome(key, servers, on_progress, on_event, stop or threading.Event())
        except BaseException:
            (now := threading.Event()).set()
            self._outcome(key, servers, lambda _: None, None, now)
            raise
        finally:
            self._watching.discard(key)
            del self._waiting[key]

    def _outcome(
        self,
        key: str,
        servers: set[bytes],
        on_progress: Callable[[Response], None],
        on_event: Callable[[Json], None] | None,
        stop: threading.Event,
    ) -> Response:
        deadline, cancelled = time.monotonic() + _SECONDS_TO_ANSWER, False
        while time.monotonic() < deadline:
            is_stopped = stop.is_set() or self._closing.is_set()
            if is_stopped and not cancelled and self._waiting[key].empty():
                self._cancel(key)
                deadline, cancelled = time.monotonic() + _SECONDS_TO_CANCEL, True
            response = None
            with suppress(queue.Empty):
                response = self._waiting[key].get(timeout=_POLL_SECONDS)
            if isinstance(response, dict):
                if on_event:
                    on_event(response)
                continue
            if response and response.state != RUNNING:
                return response
            if response:
                deadline = deadline if cancelled else math.inf
                on_progress(response)
            elif not self._is_connected() or self._servers() - servers:
                self._cancel(key)  # it may only have stalled, or got a twin
                self._goals.cancel_ours()
                time.sleep(MATCHING_SECONDS)
                return Response(key, FAILED, message="scene_places has ended", reason="ended")
        self._cancel(key)
        text = "Nav2 has not confirmed the cancel" if cancelled else "scene_places does not answer"
        return Response(
            key, FAILED, message=f"{text}; the robot may still be on its way", reason="no_answer"
        )

    def _cancel(self, key: str) -> None:
        request = {"id": key, "command": protocol.CANCEL}
        self._requests.publish(String(data=protocol.as_json(request)))

    def _connect(self, timeout: float, *, only_events: bool) -> None:
        deadline = time.monotonic() + timeout
        events = self._node.resolve_topic_name(protocol.EVENTS)
        while not (self._is_connected() and protocol.PLACES in self._latest):
            if only_events and self._node.count_publishers(events):
                break
            if only_events and time.monotonic() > deadline:
                self.close()
                raise InputError(f"no node publishes {events}; launch one, or give its namespace")
            if time.monotonic() > deadline:
                topic = self._requests.topic_name
                self.close()
                raise InputError(
                    f"no scene_places listens on {topic}; launch it with places_path:=DIR, or give "
                    "its namespace"
                )
            time.sleep(_POLL_SECONDS)
        time.sleep(MATCHING_SECONDS)

    def _is_connected(self) -> bool:
        is_heard = time.monotonic() - self._heard_at < protocol.SILENT_SECONDS
        return bool(is_heard and self._requests.get_subscription_count() and self._servers())

    def _servers(self) -> set[bytes]:
        publishers = self._node.get_publishers_info_by_topic(self._responses.topic_name)
        return {bytes(each.endpoint_gid) for each in publishers}

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self._node)
        while not self._closed.is_set():
            executor.spin_once(timeout_sec=_POLL_SECONDS)
        executor.shutdown()

    def _keep(self, topic: str, message: String) -> None:
        self._latest[topic], self._heard_at = message.data, time.monotonic()

    def _on_event(self, message: String) -> None:
        with suppress(ValueError, LookupError, queue.Full):
            event, watching = json.loads(message.data), self._watching.copy()
            for key in watching:
                self._waiting[key].put(event)
            if not watching:
                self._events.put_nowait(event)

    def _on_response(self, message: String) -> None:
        with suppress(ValueError, TypeError, LookupError):
            fields = json.loads(message.data)
            known = {name: fields[name] for name in Response._fields if name in fields}
            self._waiting[fields["id"]].put(Response(**known))
