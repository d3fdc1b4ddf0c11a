"""One visit to a place, a spot or a door: finding it, waiting at shut doors, and arriving."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

from lidar_scene_elm.base.errors import MAX_CLASS_NAME_LENGTH, InputError
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.leaf import OPEN, SHUT
from lidar_scene_elm.maps.occupancy_grid import in_words
from lidar_scene_elm.nodes.common.protocol import Failure
from lidar_scene_elm.nodes.places.navigator import Navigator, Trip
from lidar_scene_elm.nodes.places.situation import InUse, Situation
from lidar_scene_elm.places.editing.pins import NEAR
from lidar_scene_elm.places.names import door_names_of, meant, tidied
from lidar_scene_elm.places.navigation.goals import before_the_door, goal_of
from lidar_scene_elm.places.navigation.mask import kept_out
from lidar_scene_elm.places.places import Pose

_AT_THE_SPOT = 0.45  # metres: Nav2's stock tolerance, and a localiser's error
_SECONDS_TO_ARRIVE = 1.5  # by which TF may lag Nav2's result
_SECONDS_TO_LOOK = 1.5  # at a door, before Nav2 is asked again
_SECONDS_TO_CLEAR = 6.0  # for which Nav2's costmap may still hold a leaf that has opened


class Host(Protocol):
    """What a visit needs of the node."""

    situation: Situation
    navigator: Navigator
    door_wait_seconds: float

    def with_places(self, work: Callable[[InUse], Any], then: Callable[[Any], None]) -> None:
        """Work in a thread. `then` gets the result, or a Failure."""


class Target(NamedTuple):
    name: str
    pose: Pose
    place: int  # the id of the place that holds it
    is_the_place: bool
    floor: str


def target_of(typed: str, robot: complex | None, here: int, in_use: InUse) -> Target:
    places, floor = in_use.floor.places, in_use.floor.name
    spots, by_name = dict(places.spots), {place.name: place for place in places.by_id.values()}
    try:
        name = meant(typed, dict.fromkeys([*by_name, *spots, *door_names_of(places)]), "place")
    except InputError as error:
        raise Failure("unknown_name", f"unknown name: {error}") from error
    try:
        if place := by_name.get(name):
            return Target(name, goal_of(places, place, in_use.radius, robot), place.id, True, floor)
        if pose := spots.get(name):
            holder = places.at(point := complex(*pose[:2]), NEAR)
            if not holder or places.layout.sample(kept_out(places), point):
                raise InputError("it has no free floor outside the keep-out zones")
            return Target(name, pose, holder.id, False, floor)
        door, sides = next(p for p in places.passages if p.door == places.door_named(name))
        if not here:
            raise Failure(
                "not_localised", "the robot is in no place, so it has no side of that door"
            )
        side = in_use.routes.nearer(here, sides)
        return Target(name, before_the_door(places, door, side, in_use.radius), side, False, floor)
    except InputError as error:
        raise Failure("no_free_floor", str(error)) from error


class Visit:
    """`on_news` gets a sentence, and a shut door's name. `on_end` gets None on arrival."""

    def __init__(
        self,
        typed: str,
        node: Host,
        on_news: Callable[[str, str], None],
        on_end: Callable[[Failure | None], None],
    ) -> None:
        self.name = tidied(typed)[:MAX_CLASS_NAME_LENGTH]
        self._node, self._on_news, self._on_end = node, on_news, on_end
        self._target: Target | None = None
        self._trip: Trip | None = None
        self._door: tuple[int, str] | None = None  # that bars the way: its id and name
        self._deadline = math.inf  # of the wait at that door, or for the pose to show the arrival
        self._ending: Failure | None = None  # to be told once Nav2 has stopped
        self._has_ended = False
        self._looked_at: set[int] = set()  # the ids of doors
        self._is_looking, self._again_at, self._opened_at = False, math.inf, -math.inf
        self._older_goals, situation = node.navigator.goals_of_others(), node.situation
        node.with_places(
            partial(target_of, typed, situation.position, situation.place_id), self._start
        )

    @property
    def shut_door(self) -> str:
        return self._door[1] if self._door else ""

    def stop(self, failure: Failure) -> None:
        self._ending = self._ending or failure
        if self._trip:
            self._node.navigator.cancel(self._trip)
        else:
            self._end(failure)

    def check(self) -> None:
        situation, target = self._node.situation, self._target
        if not target or self._ending:
            return
        if not situation.in_use or situation.in_use.floor.name != target.floor:
            self.stop(Failure("no_places", "its places are no longer in use"))
        elif self._is_taken_over():
            self.stop(Failure("replaced", "replaced by another goal"))
        elif self._door and self._door[0] in situation.doors_that_are(OPEN):
            self._door, self._deadline, self._opened_at = None, math.inf, time.monotonic()
            self._drive(target.pose)
        elif self._door:
            if time.monotonic() > self._deadline:
                self.stop(Failure("door_shut", f"the door {self._door[1]} is shut"))
        elif not (self._trip or self._is_looking):
            self._check_the_arrival(target)
        elif not self._waits_at_a_door(target) and time.monotonic() > self._again_at:
            self._is_looking, self._again_at = False, math.inf
            self._drive(target.pose)

    def _is_taken_over(self) -> bool:
        """While the robot waits it has no goal that Nav2 would end for a newer one."""
        waits = not self._trip and (self._door or self._is_looking)
        return bool(waits and self._node.navigator.goals_of_others() - self._older_goals)

    def _start(self, target: Target | Failure) -> None:
        if isinstance(target, Failure):
            self._end(target)
        elif not self._has_ended:
            self._target, self.name = target, target.name
            if not self._waits_at_a_door(target):
                self._drive(target.pose)

    def _waits_at_a_door(self, target: Target) -> bool:
        situation = self._node.situation
        in_use, shut, here = situation.in_use, situation.doors_that_are(SHUT), situation.place_id
        if not (in_use and shut and (barred := in_use.routes.first_shut(here, target.place, shut))):
            return False
        name = in_use.floor.places.door_names[barred[0].id].text
        self._door, self._is_looking, self._again_at = (barred[0].id, name), False, math.inf
        self._looked_at.add(barred[0].id)
        self._on_news(f"waiting at {name}, which is shut, on the way to {self.name}", name)
        self._node.with_places(partial(_pose_before, *barred), self._approach)
        return True

    def _tries_again(self, target: Target) -> bool:
        """Nav2 gives up at a leaf that it sees before the classifier does, or for longer."""
        situation = self._node.situation
        if self._is_looking or time.monotonic() - self._opened_at < _SECONDS_TO_CLEAR:
            self._is_looking, self._again_at = True, time.monotonic() + _SECONDS_TO_LOOK
        elif in_use := situation.in_use:
            for door, side in in_use.routes.doors(situation.place_id, target.place)[:1]:
                is_watched = in_use.floor.places.door_names[door.id].text in situation.door_states
                if is_watched and door.id not in self._looked_at:
                    self._is_looking = True
                    self._looked_at.add(door.id)
                    self._node.with_places(partial(_pose_before, door, side), self._look_from)
        return self._is_looking

    def _look_from(self, pose: Pose | Failure) -> None:
        if not self._is_looking or self._ending or self._has_ended:
            return
        if isinstance(pose, Failure):
            self._again_at = time.monotonic() + _SECONDS_TO_LOOK
        else:
            self._drive(pose)

    def _approach(self, pose: Pose | Failure) -> None:
        if not self._door or self._ending or self._has_ended:
            return
        if not isinstance(pose, Failure):
            self._drive(pose)
            return
        if trip := self._trip:  # it waits where it is
            self._trip = None
            self._node.navigator.cancel(trip)
        self._deadline = time.monotonic() + self._node.door_wait_seconds

    def _drive(self, pose: Pose) -> None:
        def on_accepted() -> None:
            if self._trip is trip and not (self._door or self._is_looking):
                self._on_news(f"going to {self.name}", "")

        def on_end(failure: Failure | None) -> None:
            if self._trip is trip:
                self._trip = None
                self._after_the_trip(failure)

        self._trip = None  # the end of an earlier one is of no interest now
        try:
            self._trip = trip = self._node.navigator.go(
                self.name, self._node.situation.frame, pose, on_accepted, on_end
            )
        except Failure as failure:
            self._end(failure)

    def _after_the_trip(self, failure: Failure | None) -> None:
        target, gave_up = self._target, failure is not None and failure.reason == "aborted"
        if self._ending or (failure and not gave_up) or not target:
            self._end(self._ending or failure)
        elif self._door:
            self._deadline = time.monotonic() + self._node.door_wait_seconds
        elif self._waits_at_a_door(target):
            return
        elif not (failure or self._is_looking):
            self._deadline = time.monotonic() + _SECONDS_TO_ARRIVE
            self.check()
        elif not self._tries_again(target):
            self._end(failure)

    def _check_the_arrival(self, target: Target) -> None:
        """Nav2 also succeeds at the end of a path that stops short of a blocked goal."""
        situation, at = self._node.situation, self._node.situation.position
        is_near = at is not None and abs(at - complex(*target.pose[:2])) < _AT_THE_SPOT
        if situation.place_id == target.place if target.is_the_place else is_near:
            self._end(None)
        elif time.monotonic() > self._deadline:
            if at is None:
                self._end(
                    Failure("not_localised", "Nav2 has stopped, and the robot is not localised")
                )
            else:
                self._end(
                    Failure("stopped_short", f"Nav2 has stopped short of it, at {in_words(at)}")
                )

    def _end(self, failure: Failure | None) -> None:
        if not self._has_ended:
            self._has_ended, self._target = True, None
            self._on_end(failure)


def _pose_before(door: Door, side: int, in_use: InUse) -> Pose:
    try:
        return before_the_door(in_use.floor.places, door, side, in_use.radius)
    except InputError as error:
        raise Failure("no_free_floor", str(error)) from error
