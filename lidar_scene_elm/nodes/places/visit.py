"""One visit to a place, a spot or a door, as a state machine."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any, Protocol

from lidar_scene_elm.base.errors import MAX_CLASS_NAME_LENGTH, Failure
from lidar_scene_elm.doors.leaf import OPEN, SHUT
from lidar_scene_elm.maps.occupancy_grid import in_words
from lidar_scene_elm.nodes.places.navigator import NavGoal, Navigator
from lidar_scene_elm.nodes.places.situation import ActiveFloor, Situation
from lidar_scene_elm.places.names import tidied
from lidar_scene_elm.places.navigation.targets import Target, pose_before, target_of
from lidar_scene_elm.places.places import Pose

_AT_THE_SPOT = 0.45  # metres: Nav2's stock tolerance, and a localiser's error
_SECONDS_TO_ARRIVE = 1.5  # by which TF may lag Nav2's result
_SECONDS_TO_LOOK = 1.5  # at a door, before Nav2 is asked again
_SECONDS_TO_CANCEL = 2.0  # after which Nav2 is asked again
_SECONDS_TO_CLEAR = 6.0  # for which Nav2's costmap may still hold a leaf that has opened


class State(Enum):
    PLANNING = auto()  # the name is looked up
    DRIVING = auto()  # to the target
    ARRIVING = auto()  # Nav2 has succeeded, and the pose must bear that out
    APPROACHING = auto()  # a shut door on the way
    WAITING = auto()  # before that door, until it opens
    INSPECTING = auto()  # Nav2 has given up, so the robot drives to look at the next door
    PAUSING = auto()  # before Nav2 is asked again
    STOPPING = auto()  # until Nav2 confirms it
    ENDED = auto()


class Host(Protocol):
    """What a visit needs of the node."""

    situation: Situation
    navigator: Navigator
    door_wait_seconds: float

    def run_in_worker(
        self, work: Callable[[ActiveFloor], Any], then: Callable[[Any], None]
    ) -> None:
        """Work in a thread. `then` gets the result, or a Failure."""

    def refusal(self, visit: Visit) -> Failure | None:
        """Why it may not send the robot anywhere just now."""


class Visit:
    """`on_feedback` gets a sentence, and a shut door's name. `on_end` gets None on arrival."""

    _target: Target
    _ending: Failure  # to be told once Nav2 has stopped

    def __init__(
        self,
        typed: str,
        host: Host,
        on_feedback: Callable[[str, str], None],
        on_end: Callable[[Failure | None], None],
    ) -> None:
        self.name, self.shut_door = tidied(typed)[:MAX_CLASS_NAME_LENGTH], ""
        self.state, self._deadline = State.PLANNING, math.inf
        self._host, self._on_feedback, self._on_end = host, on_feedback, on_end
        self._now, self._situation = host.navigator.seconds, host.situation
        self._trip: NavGoal | None = None
        self._trips: list[NavGoal] = []  # all that it has asked for
        self._door = 0  # the id of the shut one
        self._inspected: set[int] = set()  # the ids of doors
        self._opened_at, self._older_goals = -math.inf, host.navigator.goals_of_others()
        robot, here = self._situation.position, self._situation.place_id
        host.run_in_worker(partial(target_of, typed, robot, here), self._start)

    def stop(self, failure: Failure) -> None:
        if not self._trip:
            self._end(failure)
        elif self.state is not State.STOPPING:
            self._ending = failure
            self._enter(State.STOPPING, _SECONDS_TO_CANCEL)
            self._host.navigator.cancel(self._trip)

    def check(self) -> None:
        """The transitions that time and the surroundings cause."""
        state, in_use, is_late = self.state, self._situation.in_use, self._now() > self._deadline
        if state is State.STOPPING and is_late and self._trip:
            self._enter(state, _SECONDS_TO_CANCEL)
            self._on_feedback(f"Nav2 has not cancelled the goal, and may go on to {self.name}", "")
            self._host.navigator.cancel(self._trip)
        if state in (State.PLANNING, State.STOPPING, State.ENDED):
            return
        if not in_use or in_use.floor.name != self._target.floor:
            self.stop(Failure("no_places", "its places are no longer in use"))
        elif state is State.ARRIVING:
            self._check_the_arrival(is_late)
        elif not self._trip and self._host.navigator.goals_of_others() - self._older_goals:
            self.stop(Failure("replaced", "replaced by another goal"))
        elif state in (State.APPROACHING, State.WAITING):
            if self._door in self._situation.doors_that_are(OPEN):
                self.shut_door, self._opened_at = "", self._now()
                self._drive(State.DRIVING, self._target.pose)
            elif is_late:
                self.stop(Failure("door_shut", f"the door {self.shut_door} is shut"))
        elif not self._approaches_a_shut_door() and is_late:
            self._drive(State.DRIVING, self._target.pose)

    def _after_the_trip(self, failure: Failure | None) -> None:
        """The transitions that Nav2's result causes."""
        if self.state is State.STOPPING:
            self._end(self._ending)
        elif failure and failure.reason != "aborted":
            self._end(failure)
        elif self.state in (State.APPROACHING, State.WAITING):
            self._enter(State.WAITING, self._host.door_wait_seconds)
        elif self._approaches_a_shut_door():
            return
        elif self.state is State.DRIVING and not failure:
            self._enter(State.ARRIVING, _SECONDS_TO_ARRIVE)
            self.check()
        elif self.state is not State.DRIVING or self._now() - self._opened_at < _SECONDS_TO_CLEAR:
            self._enter(State.PAUSING, _SECONDS_TO_LOOK)
        elif not self._inspects_a_door():
            self._end(failure)

    def _enter(self, state: State, seconds: float = math.inf) -> None:
        self.state, self._deadline = state, self._now() + seconds

    def _start(self, target: Target | Failure) -> None:
        if isinstance(target, Failure):
            self._end(target)
        elif self.state is State.PLANNING:
            self._target, self.name = target, target.name
            if not self._approaches_a_shut_door():
                self._drive(State.DRIVING, target.pose)

    def _approaches_a_shut_door(self) -> bool:
        in_use, shut = self._situation.in_use, self._situation.doors_that_are(SHUT)
        way = self._situation.place_id, self._target.place
        if not (in_use and shut and (barred := in_use.routes.first_shut(*way, shut))):
            return False
        self._door = barred[0].id
        self.shut_door = name = in_use.floor.places.door_names[self._door].text
        self._inspected.add(self._door)
        self._enter(State.APPROACHING)
        self._on_feedback(f"waiting at {name}, which is shut, on the way to {self.name}", name)
        self._host.run_in_worker(partial(pose_before, *barred), self._go_to_the_door)
        return True

    def _inspects_a_door(self) -> bool:
        """Nav2 gives up at a leaf that it sees before the classifier does."""
        in_use, here = self._situation.in_use, self._situation.place_id
        for door, side in in_use.routes.doors(here, self._target.place)[:1] if in_use else ():
            name = in_use.floor.places.door_names[door.id].text if in_use else ""
            if name in self._situation.door_states and door.id not in self._inspected:
                self._inspected.add(door.id)
                self._enter(State.INSPECTING)
                self._host.run_in_worker(partial(pose_before, door, side), self._go_to_the_door)
                return True
        return False

    def _go_to_the_door(self, pose: Pose | Failure) -> None:
        if self.state not in (State.APPROACHING, State.WAITING, State.INSPECTING):
            return
        if not isinstance(pose, Failure):
            self._drive(State.APPROACHING if self.shut_door else State.INSPECTING, pose)
            return
        if trip := self._trip:  # it waits where it is
            self._trip = None
            self._host.navigator.cancel(trip)
        self._after_the_trip(None)

    def _drive(self, state: State, pose: Pose) -> None:
        def on_accepted() -> None:
            if self._trip is trip and self.state is State.DRIVING:
                self._on_feedback(f"going to {self.name}", "")

        def on_end(failure: Failure | None) -> None:
            if self._trip is trip:
                self._trip = None
                self._after_the_trip(failure)

        if failure := self._host.refusal(self):
            self.stop(failure)
            return
        self._enter(state)
        self._trip = None  # the end of an earlier one is of no interest now
        frame = self._situation.frame
        self._trip = trip = self._host.navigator.go(self.name, frame, pose, on_accepted, on_end)
        self._trips.append(trip)

    def _check_the_arrival(self, is_late: bool) -> None:
        """Nav2 also succeeds at the end of a path that stops short of a blocked goal."""
        target, at = self._target, self._situation.position
        is_near = at is not None and abs(at - complex(*target.pose[:2])) < _AT_THE_SPOT
        if self._situation.place_id == target.place if target.is_the_place else is_near:
            self._end(None)
        elif is_late and at is None:
            self._end(Failure("not_localised", "Nav2 has stopped, and the robot is not localised"))
        elif is_late and at is not None:
            self._end(Failure("stopped_short", f"Nav2 has stopped short of it, at {in_words(at)}"))

    def _end(self, failure: Failure | None) -> None:
        if self.state is not State.ENDED:
            self._enter(State.ENDED)
            for trip in self._trips:  # Nav2 may still drive to one that a later one was to replace
                self._host.navigator.cancel(trip)
            self._on_end(failure)
