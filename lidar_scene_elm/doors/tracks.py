"""Tracks: the detections of many inferences, summed into doors with lasting ids."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from lidar_scene_elm.doors.candidates import Detections
from lidar_scene_elm.doors.door import SAME_DIRECTION, Door, confidence_of

KEPT_METRES = 60.0
"""The tracker's reach: a door is forgotten after this much driving without a sight of it."""

_MOST_TRACKS = 100  # bounds the work of each inference
_SIDEWAYS, _THROUGH = 0.4, 0.35  # metres
_DRIFT_PER_METRE, _MOST_DRIFT = 0.05, 1.5  # metres that a door may seem to have moved
_LARGEST_LOGIT, _MISSING_LOGIT = 5.0, -1.0  # the most one inference says, and what a lost gap says
_LOWEST_LOGIT = -3.0  # below it a gap is not even watched for a leaf
_NEAR = 1.2  # metres from the door, at which a detection counts half
_PRIOR_WEIGHT = 0.3  # the weight of "no door" before any inference
_MOST_WEIGHT = 1.5  # of all inferences; little, since the last one reads all that was seen
_CONFIRMED_AT, _WITHDRAWN_AT = 0.2, -0.5  # mean logits; far apart, so that no door flickers
_SHAPE_METRES = 1.5  # of driving, over which the place of a door is averaged


@dataclass
class _Track:
    door: Door  # its id is 0 until it is confirmed
    seen_at: float  # metres driven
    logit_sum: float = 0.0
    weight: float = 0.0
    shape_weight: float = 0.0
    confirmed: bool = False

    @property
    def logit(self) -> float:
        return (self.logit_sum - _PRIOR_WEIGHT) / (self.weight + _PRIOR_WEIGHT)

    def vote(self, logit: float, weight: float) -> None:
        kept = min(1.0, _MOST_WEIGHT / (self.weight + weight))
        self.logit_sum = kept * (
            self.logit_sum + weight * max(-_LARGEST_LOGIT, min(logit, _LARGEST_LOGIT))
        )
        self.weight = kept * (self.weight + weight)

    def move(self, jambs: list[complex], depth: float, weight: float, driven: float) -> None:
        right, left = self.door.jambs
        if ((jambs[1] - jambs[0]) / (left - right)).real < 0:
            jambs = jambs[::-1]
        self.shape_weight *= math.exp((self.seen_at - driven) / _SHAPE_METRES)
        self.shape_weight = min(self.shape_weight + weight, _MOST_WEIGHT)
        share, self.seen_at = weight / self.shape_weight, driven
        self.door = self.door._replace(
            jambs=(right + share * (jambs[0] - right), left + share * (jambs[1] - left)),
            depth=self.door.depth + share * (depth - self.door.depth),
        )

    def drift(self, driven: float) -> float:
        return min(_DRIFT_PER_METRE * (driven - self.seen_at), _MOST_DRIFT)


class Tracks:
    def __init__(self) -> None:
        self.doors: list[Door] = []  # the confirmed ones
        self.near: list[Door] = []  # those of them that the last inference could judge
        self.withdrawn: list[int] = []  # the ids that the last inference took back
        self.unconfirmed: list[Door] = []  # the last inference's other gaps, with their confidences
        self.shut: set[int] = set()  # ids; such a door shows no gap, and is none the less one
        self._tracks: list[_Track] = []
        self._ids = itertools.count(1)

    def forget(self) -> None:
        """Ids are never used again."""
        self.doors, self.near, self.withdrawn, self._tracks = [], [], [], []
        self.unconfirmed = []

    def new_id(self) -> int:
        return next(self._ids)

    def around(self, lidar: complex, reach: float, driven: float) -> list[tuple[Door, float]]:
        """The confirmed doors within reach, each with the metres that it may have drifted."""
        near = (t for t in self._tracks if t.confirmed and abs(t.door.position - lidar) < reach)
        return [(track.door, track.drift(driven)) for track in near]

    def still_there(self, door: Door, driven: float) -> None:
        """Its leaf was seen. A shut door shows no gap that would renew its track."""
        for track in self._tracks:
            if track.confirmed and track.door is door:
                track.seen_at = driven

    def open_doors(self) -> list[Door]:
        return [door for door in self.near if door.id not in self.shut]

    def add(self, detections: Detections, lidar: complex, driven: float) -> None:
        candidates, logits, reach = detections
        self._tracks = [t for t in self._tracks if driven - t.seen_at < KEPT_METRES][-_MOST_TRACKS:]
        near = [
            t
            for t in self._tracks
            if abs(t.door.position - lidar) < reach + t.drift(driven) + _SIDEWAYS
        ]
        judged = {id(track) for track in near if track.door.id in self.shut}
        for gap in np.argsort(-logits).tolist():  # a track hears its best gap only
            logit, jambs = float(logits[gap]), candidates.jambs[gap].tolist()
            track = _owner(near, jambs, driven, drifted=logit > 0)
            if track is None and logit > 0 and not any(_overlaps(t, jambs) for t in near):
                track = _Track(_facing_away(jambs, lidar), driven)
                near.append(track)
                self._tracks.append(track)
            if track and id(track) not in judged:
                judged.add(id(track))
                weight = _weight(abs(sum(jambs) / 2 - lidar))
                track.vote(logit, weight)
                if logit > 0:
                    track.move(jambs, float(candidates.depths[gap]), weight, driven)
        for track in (each for each in near if id(each) not in judged):
            distance = abs(track.door.position - lidar) + track.drift(driven)
            if distance < reach - _SIDEWAYS:  # its jambs have walked away
                track.vote(_MISSING_LOGIT, _weight(distance))
        self.withdrawn = []
        self._decide(near)
        self.near = [t.door for t in near if t.confirmed and t.drift(driven) < _THROUGH]
        self.unconfirmed = [
            _facing_away(jambs, lidar)._replace(confidence=confidence_of(logit + 1))
            for jambs, logit in zip(candidates.jambs.tolist(), logits.tolist(), strict=True)
            if logit > _LOWEST_LOGIT and not any(_overlaps(track, jambs) for track in near)
        ]

    def confirm(self, door: Door, driven: float) -> int:
        """A gap that was seen to shut is a door, whatever it looked like. Returns its id."""
        track = _owner(self._tracks, list(door.jambs), driven, drifted=False)
        if not track:
            self._tracks.append(track := _Track(door, driven))
        track.vote(_LARGEST_LOGIT, 10 * _MOST_WEIGHT)
        self._decide([track])
        self.near.append(track.door)
        self.unconfirmed = []
        return track.door.id

    def _decide(self, tracks: list[_Track]) -> None:
        for track in tracks:
            was_confirmed, number = track.confirmed, track.door.id
            track.confirmed = track.logit > (_WITHDRAWN_AT if was_confirmed else _CONFIRMED_AT)
            if was_confirmed and not track.confirmed:
                self.withdrawn.append(number)
            if track.confirmed and not number:
                number = self.new_id()
            track.door = track.door._replace(id=number, confidence=confidence_of(track.logit + 1))
        self.doors = [track.door for track in self._tracks if track.confirmed]


def _weight(distance: float) -> float:
    return 1 / (1 + (distance / _NEAR) ** 2)


def _facing_away(jambs: list[complex], lidar: complex) -> Door:
    door = Door(0, (jambs[0], jambs[1]))
    return door if door.offset(lidar).real < 0 else Door(0, (jambs[1], jambs[0]))


def _overlaps(track: _Track, jambs: list[complex]) -> bool:
    """Whether a gap shares much of a confirmed door's opening, as no second door can."""
    door = track.door
    low, high = sorted((door.offset(jamb) for jamb in jambs), key=lambda offset: offset.imag)
    shared = min(high.imag, door.width / 2) - max(low.imag, -door.width / 2)
    in_its_wall = max(abs(low.real), abs(high.real)) < _THROUGH
    return track.confirmed and in_its_wall and shared > door.width / 2


def _owner(
    tracks: list[_Track], jambs: list[complex], driven: float, drifted: bool
) -> _Track | None:
    """The nearest track that a gap may belong to. A door may have `drifted` since it was seen."""
    middle, span = (jambs[0] + jambs[1]) / 2, jambs[1] - jambs[0]
    best, least = None, math.inf
    for track in tracks:
        door, slack = track.door, track.drift(driven) if drifted else 0.0
        if abs(middle - door.position) > 1 + slack:
            continue
        offset = door.offset(middle)
        cost = abs(offset) - (_SIDEWAYS if door.id else 0.0)
        if (
            abs(offset.imag) < max(_SIDEWAYS, door.width / 3) + slack
            and abs(offset.real) < _THROUGH + door.depth / 2 + slack
            and abs((span / door.through).imag) > SAME_DIRECTION * abs(span)
            and cost < least
        ):
            best, least = track, cost
    return best
