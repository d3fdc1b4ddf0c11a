"""What clients ask of scene_places: to go somewhere, to patrol, to stop, and to name things."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from std_msgs.msg import String

from lidar_scene_elm.base.errors import MAX_CLASS_NAME_LENGTH, Failure, InputError
from lidar_scene_elm.base.labels import CORRIDOR
from lidar_scene_elm.nodes.common import protocol
from lidar_scene_elm.nodes.common.live_places import LivePlaces
from lidar_scene_elm.nodes.common.protocol import DONE, FAILED, RUNNING, Request, Response
from lidar_scene_elm.nodes.common.runtime import LiveNode, latched
from lidar_scene_elm.nodes.places.navigator import Navigator
from lidar_scene_elm.nodes.places.situation import ActiveFloor, Situation
from lidar_scene_elm.nodes.places.visit import State, Visit
from lidar_scene_elm.places.editing.moving import moved_pose
from lidar_scene_elm.places.names import tidied
from lidar_scene_elm.places.storage.folder import Folder

_ENDS_A_PATROL = (
    "cancelled",
    "replaced",
    "rejected",
    "no_nav2",
    "no_places",
    "ended",
    "not_localised",
)
_STALL_SECONDS = protocol.SILENT_SECONDS - 1  # without a heartbeat; clients may have given up
_BACKLOG_SECONDS = 1.0  # after a stall, in which their old requests come in
_STALLED = Failure("ended", "scene_places had stalled")
_NO_FOLDER = "there is no folder to save it in; set places_path, to an empty folder for a new map"
_SECONDS_TO_REFUSE = 1.0  # within which Nav2 takes back a goal that it has accepted


class Task:
    """A `go` or a `patrol`: its visits one after another, and its responses."""

    def __init__(self, request: Request, host: Requests) -> None:
        self.request, self._host = request, host
        self.visit: Visit | None = None
        self.under_way_since: float | None = None
        self._names: deque[str] = deque()
        self._reached: list[str] = []
        self._skipped: list[dict[str, str]] = []

    def start(self, names: Sequence[str] | Failure) -> None:
        if self not in self._host.tasks:
            return
        if isinstance(names, Failure):
            self._end(names)
        else:
            self._names.extend(names)
            self._next()

    def stop(self, failure: Failure) -> None:
        if self.visit:
            self.visit.stop(failure)
        else:
            self._end(failure)

    def _next(self) -> None:
        if self._names:
            self.visit = Visit(
                self._names.popleft(), self._host, self._on_feedback, self._on_visited
            )
        else:
            count = len(self._skipped)
            self._end(Failure("skipped", f"it has skipped {count}") if count else None)

    def _on_feedback(self, text: str, door: str) -> None:
        self.under_way_since = self.under_way_since or self._host.navigator.seconds()
        name = self.visit.name if self.visit else ""
        self._host.respond(
            Response(self.request.id, RUNNING, name, text, door=door), as_status=not door
        )

    def _on_visited(self, failure: Failure | None) -> None:
        assert self.visit
        name = self.visit.name
        reason = failure.reason if failure else ""
        door = self.visit.shut_door
        text = f"failed to reach {name}: {failure}" if failure else f"arrived at {name}"
        response = Response(self.request.id, FAILED if failure else DONE, name, text, reason, door)
        if self.request.command == protocol.GO:
            self._host.tasks.remove(self)
            self._host.respond(response, as_status=True)
            return
        self._host.respond(response._replace(state=RUNNING), as_status=True)
        self.visit = None
        if failure:
            self._skipped.append({"name": name, "reason": reason, "message": str(failure)})
        else:
            self._reached.append(name)
        if failure and reason in _ENDS_A_PATROL:
            self._end(failure)
        else:
            self._next()

    def _end(self, failure: Failure | None) -> None:
        reason, why = (failure.reason, str(failure)) if failure else ("", "")
        self._skipped += [{"name": name, "reason": reason, "message": why} for name in self._names]
        skipped = "".join(f"; skipped {each['name']}: {each['message']}" for each in self._skipped)
        text = f"reached {', '.join(self._reached) or 'nothing'}{skipped or (why and f': {why}')}"
        lists = tuple(self._reached), tuple(self._skipped)
        self._host.tasks.remove(self)
        self._host.respond(
            Response(self.request.id, FAILED if failure else DONE, "", text, reason, "", *lists)
        )


class Requests:
    def __init__(
        self, node: LiveNode, situation: Situation, places: LivePlaces[ActiveFloor], wait: float
    ) -> None:
        self.situation, self.navigator, self.door_wait_seconds = situation, Navigator(node), wait
        self.tasks: list[Task] = []  # the oldest first
        self.name_here = self.news = ""  # how the last such request went; the last response
        self._log, self._places, self._saver = node.get_logger(), places, ThreadPoolExecutor(1)
        self._cancels: list[tuple[str, list[Task]]] = []  # their ids, and what they wait for
        self._used_ids: deque[str] = deque(maxlen=protocol.MOST_WAITING)
        self._heartbeat, self._resumed_at = time.monotonic(), -math.inf
        self._responses = node.create_publisher(String, protocol.RESPONSE, protocol.MOST_WAITING)
        self._statuses = node.create_publisher(String, protocol.GO_TO_STATUS, latched(10))
        node.create_subscription(String, protocol.REQUEST, self._on_request, protocol.MOST_WAITING)
        node.create_subscription(String, protocol.GO_TO, self._on_go_to, 10)
        node.create_subscription(String, "scene/name_here", self._on_name_here, 10)

    def respond(self, response: Response, *, as_status: bool = False) -> None:
        self.news = response.message.encode(errors="replace").decode()
        self._log.info(self.news)
        self._responses.publish(String(data=response.as_json()))
        if as_status:
            self._statuses.publish(String(data=self.news))

    def run_in_worker(
        self, work: Callable[[ActiveFloor], Any], then: Callable[[Any], None]
    ) -> None:
        def attempt(in_use: ActiveFloor | None) -> Any:
            try:
                if not in_use:
                    raise Failure("no_places", self._places.problem or "there are no places yet")
                return work(in_use)
            except Failure as failure:
                return failure

        # The first round reads the folder, since a name may have been given a moment ago.
        self._places.later(
            lambda: None,
            lambda _: self._places.later(partial(attempt, self.situation.in_use), then),
        )

    def refusal(self, visit: Visit) -> Failure | None:
        in_use, visits = self.situation.in_use, [task.visit for task in self.tasks]
        if self._has_stalled():
            return _STALLED
        if not self.navigator.is_installed:
            return Failure("no_nav2", "no Nav2: nav2_msgs is not installed")
        if not in_use:
            return Failure("no_places", "its places are no longer in use")
        if in_use.floor.path and not self.situation.pose:
            return Failure("not_localised", "the robot is not localised")
        for newer in visits[visits.index(visit) + 1 :]:
            if newer and newer.state is not State.PLANNING:
                return Failure("replaced", f"replaced by {newer.name}")
        return None

    def beat(self) -> None:
        """The heartbeat goes out. A request that a client took for ended must never run."""
        if time.monotonic() - self._heartbeat > _STALL_SECONDS:
            self._resumed_at = time.monotonic()
            for task in list(self.tasks):
                task.stop(_STALLED)
        self._heartbeat = time.monotonic()

    def _has_stalled(self) -> bool:
        now = time.monotonic()
        return now - self._heartbeat > _STALL_SECONDS or now - self._resumed_at < _BACKLOG_SECONDS

    def check(self) -> None:
        if self._has_stalled():
            return
        self.navigator.check()
        for task in list(self.tasks):
            if task.visit:
                task.visit.check()
        self._end_the_replaced()
        for cancel in [each for each in self._cancels if not set(each[1]) & set(self.tasks)]:
            self._cancels.remove(cancel)
            text = (
                "that has ended, and another request runs"
                if self.tasks
                else "nothing runs any more"
            )
            news = self.news if cancel[1] else text  # the end of a trip says more
            self.respond(Response(cancel[0], DONE, message=text))
            self.news = news

    def finish(self) -> bool:
        """The robot must not drive on with no one watching."""
        for task in list(self.tasks):
            task.stop(Failure("ended", "scene_places has ended"))
        return self.navigator.is_idle

    def _end_the_replaced(self) -> None:
        """Nav2 ends the goal of one that drives, unless it refuses the new one."""
        for number, newer in reversed(list(enumerate(self.tasks))):
            since = newer.under_way_since
            if since and newer.visit and self.navigator.seconds() - since > _SECONDS_TO_REFUSE:
                for older in self.tasks[:number]:
                    older.stop(Failure("replaced", f"replaced by {newer.visit.name}"))
                return

    def _on_go_to(self, message: String) -> None:
        self._carry_out(
            Request("", protocol.GO if tidied(message.data) else protocol.CANCEL, message.data)
        )

    def _on_request(self, message: String) -> None:
        if isinstance(request := protocol.read_request(message.data), Response):
            self.respond(request)
        else:
            self._carry_out(request)

    def _carry_out(self, request: Request) -> None:
        if request.command == protocol.CANCEL:
            own = [each for each in self.tasks if request.id and each.request.id == request.id]
            tasks = own or ([] if request.id in self._used_ids else list(self.tasks))
            if not own:
                self._cancels.append((request.id, tasks))
            for task in tasks:
                task.stop(Failure("cancelled", "cancelled"))
            return
        if request.id:  # so that a late cancel of it spares newer tasks
            self._used_ids.append(request.id)
        if self._has_stalled():
            self.respond(Response(request.id, FAILED, message=str(_STALLED), reason="ended"))
        elif request.command == protocol.MARK:
            self._mark(request)
        else:
            self.tasks.append(task := Task(request, self))
            if names := [request.name] if request.command == protocol.GO else request.names:
                task.start(names)
            else:
                self.run_in_worker(partial(_all_rooms, self.situation.place_id), task.start)

    def _mark(self, request: Request) -> None:
        name, in_use, robot = tidied(request.name), self.situation.in_use, self.situation.robot

        def marked(folder: Folder) -> Folder:
            from lidar_scene_elm.places.editing.operations import add_spot

            assert in_use
            assert robot
            x, y, yaw = moved_pose(robot, in_use.floor.to_the_folder(complex(*robot[:2])))
            return add_spot(folder, name, complex(x, y), yaw)

        def tell(failure: Failure | None) -> None:
            shown = name[:MAX_CLASS_NAME_LENGTH]
            text = f"cannot mark {shown}: {failure}" if failure else f"marked {shown}"
            self.respond(
                Response(
                    request.id,
                    FAILED if failure else DONE,
                    shown,
                    text,
                    failure.reason if failure else "",
                )
            )

        self._save(marked, f"mark {name}", tell)

    def _on_name_here(self, message: String) -> None:
        name, number = tidied(message.data), self.situation.place_id

        def renamed(folder: Folder) -> Folder:
            from lidar_scene_elm.places.editing.operations import rename

            if number not in folder.places.by_id:
                raise InputError("the place has just been removed")
            return rename(folder, folder.places.by_id[number].name, name)

        def tell(failure: Failure | None) -> None:
            shown = repr(name[:MAX_CLASS_NAME_LENGTH])
            self.name_here = (
                f"cannot name this place {shown}: {failure}"
                if failure
                else f"this place is now named {shown}"
            )
            if failure:
                self._log.warning(self.name_here)
            else:
                self._log.info(self.name_here)

        self._save(renamed, f"name here {name}", tell)

    def _save(
        self, how: Callable[[Folder], Folder], what: str, tell: Callable[[Failure | None], None]
    ) -> None:
        """Saving takes seconds on a small computer, so a thread of its own does it."""
        in_use = self.situation.in_use
        if not (in_use and in_use.floor.path):
            tell(Failure("no_places", self._places.problem or _NO_FOLDER))
        elif not self.situation.place_id:
            tell(Failure("not_localised", "the robot is not localised, or in no place"))
        else:
            saving: Future[None] = self._saver.submit(
                self._write, in_use.floor.path, how, what, tell
            )
            # A bug in it ends the node.
            saving.add_done_callback(lambda done: self._places.in_the_node(done.result))

    def _write(
        self,
        path: Path,
        how: Callable[[Folder], Folder],
        what: str,
        tell: Callable[[Failure | None], None],
    ) -> None:
        from lidar_scene_elm.jobs.saving import PlacesFolder

        try:
            (folder := PlacesFolder(path)).change(how, what)
        except (InputError, OSError) as error:
            self._places.in_the_node(partial(tell, Failure("not_saved", str(error))))
            return
        self._places.later(lambda: None, tell)
        try:
            folder.refresh_report()
        except (InputError, OSError) as error:
            self._log.error(f"the folder's report is out of date: {error}")


def _all_rooms(here: int, in_use: ActiveFloor) -> list[str]:
    by_id = in_use.floor.places.by_id
    rooms = [number for number, place in by_id.items() if place.kind != CORRIDOR]
    order = in_use.routes.short_tour(here or rooms[0], rooms) if rooms else []
    return [by_id[number].name for number in order]
