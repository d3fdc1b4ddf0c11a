"""What RViz shows: the scan's outline, the robot, its label and trail, and the tracked doors."""

from __future__ import annotations

import cmath
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from lidar_scene_elm.base.labels import SHUT_COLOUR, UNKNOWN, colours_of
from lidar_scene_elm.doors.registry import KnownDoor
from lidar_scene_elm.nodes.classifier.doors import DoorFrame
from lidar_scene_elm.nodes.common.markers import (
    colour_of,
    door_markers,
    new_marker,
    readable,
    with_points,
)
from lidar_scene_elm.pipeline import Result
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.ring import BEARINGS, FRONT_SIZE, RING_SIZE
from lidar_scene_elm.scan.se2 import SE2
from lidar_scene_elm.scan.sweep import Observation, Pose, View

MAX_STEPS, _STEP_METRES = 1500, 0.2  # of the trail, which so shows the last 300 m

_OUTLINE_SECONDS, _TRAIL_SECONDS = 0.2, 1.0  # between drawings; a long trail is slow to build
_MOVING_STEPS = 150  # of the trail in the scan's frame, where it must be drawn with each outline
_OUTLINE_STEP = 2  # degrees between points, which halves the cost
_TEXT_HEIGHT, _TEXT_ASIDE = 0.8, 0.9  # metres, to clear a small robot from the side and from above
_ROBOT = 0.25 * np.exp(1j * np.radians([0, 140, 220, 0]))  # an arrowhead's corners, in metres
_IN_SIGHT = 3.0  # metres within which a door's spot on the map follows the localiser


class MapLink(NamedTuple):
    frame: str
    onto: SE2  # from the frame of the poses


Localise = Callable[[Pose], MapLink | None]


class Trail:
    """The driven path with its labels."""

    def __init__(self) -> None:
        self.steps: deque[tuple[complex, str]] = deque(maxlen=MAX_STEPS)

    def carry(self, frames: SE2) -> None:
        self.steps = deque(((frames(place), label) for place, label in self.steps), MAX_STEPS)

    def add(self, position: complex, label: str) -> None:
        if not self.steps or abs(position - self.steps[-1][0]) >= _STEP_METRES:
            self.steps.append((position, label))


class MarkerBuilder:
    """The drawing that RViz shows, kept up to date with the results.

    Markers are slow to build, so they go out a few times a second and when the label changes.
    With a localiser, the trail and the doors stay where on the map they were seen. In the frame of
    the poses, each of its corrections would move them.
    """

    def __init__(self, frame: DoorFrame, localise: Localise) -> None:
        self._trail, self._frame, self._localise = Trail(), frame, localise
        self._link: MapLink | None = None
        self._door_links: dict[int, SE2] = {}  # by id, as when the robot was last near
        self._position = 0j
        self._lidar_frame = self._drawn_label = ""
        self._drawn = self._trail_drawn = -math.inf
        self._mount, self._doors_drawn = Mount(), False

    def update(self, result: Result, lidar_frame: str) -> None:
        seen = result.observation
        self._lidar_frame, self._mount = lidar_frame, seen.sweep.mount
        if seen.sweep.elapsed == math.inf:
            self._trail = Trail()
        if pose := seen.sweep.pose:
            self._use(self._localise(pose))
        if (position := seen.position) is not None:
            self._position = position
            self._trail.add(self._link.onto(position) if self._link else position, result.label)

    def _use(self, link: MapLink | None) -> None:
        if link and not self._link:
            self._trail.carry(link.onto)
        elif self._link and not link:
            self._trail.carry(self._link.onto.inverse())
        self._link = link

    def is_due(self, label: str) -> bool:
        return label != self._drawn_label or time.monotonic() - self._drawn >= _OUTLINE_SECONDS

    def markers(
        self, result: Result, classes: Sequence[str], doors: Sequence[KnownDoor]
    ) -> MarkerArray:
        self._drawn, changed = time.monotonic(), result.label != self._drawn_label
        self._drawn_label = result.label
        codes = colours_of(classes, (label for _, label in self._trail.steps))
        colours = {name: colour_of(code) for name, code in codes.items()}
        stand_in = f"class_{classes.index(result.label) + 1}" if result.label in classes else "?"
        text = readable(result.label, stand_in)
        markers = self._present(text, colours[result.label], _outline(result.observation))
        frame = self._link.frame if self._link else self._frame.name
        moves = self._frame.moves and not self._link
        if frame and (changed or moves or self._drawn - self._trail_drawn >= _TRAIL_SECONDS):
            self._trail_drawn = self._drawn
            steps = list(self._trail.steps)[-(_MOVING_STEPS if moves else MAX_STEPS) :]
            trail = new_marker("trail", Marker.SPHERE_LIST, frame, 0.12, colours[UNKNOWN])
            trail.colors = [colours[label] for _, label in steps]
            points = (place if self._link else self._frame.point(place) for place, _ in steps)
            markers.append(with_points(trail, points))
        if frame and (changed or doors or self._doors_drawn):
            self._doors_drawn = bool(doors)
            known = self._placed(doors)
            markers += door_markers([each.door for each in known], frame)
            leaves = new_marker("shut_doors", Marker.LINE_LIST, frame, 0.2, colour_of(SHUT_COLOUR))
            markers.append(with_points(leaves, (j for k in known if k.shut for j in k.door.jambs)))
        return MarkerArray(markers=markers)

    def silence(self) -> MarkerArray:
        self._drawn_label = UNKNOWN
        return MarkerArray(markers=self._present(UNKNOWN, colour_of(colours_of([])[UNKNOWN]), []))

    def _placed(self, doors: Sequence[KnownDoor]) -> list[KnownDoor]:
        if not self._link:
            return self._frame.doors(doors)
        earlier, self._door_links = self._door_links, {}
        for door in (known.door for known in doors):
            is_left = door.id in earlier and abs(door.position - self._position) > _IN_SIGHT
            self._door_links[door.id] = earlier[door.id] if is_left else self._link.onto
        return [k._replace(door=k.door.moved(self._door_links[k.door.id])) for k in doors]

    def _present(self, label: str, colour: ColorRGBA, outline: list[complex]) -> list[Marker]:
        frame, up = self._lidar_frame, self._mount.handedness
        line = new_marker("outline", Marker.LINE_STRIP, frame, 0.04, colour)
        robot = new_marker("robot", Marker.LINE_STRIP, frame, 0.07, colour_of("#000000"))
        corners = _ROBOT * cmath.rect(1, -self._mount.yaw * up)
        text = new_marker("label", Marker.TEXT_VIEW_FACING, frame, 0.4, colour)
        text.text = label.replace(" ", "_")  # older RViz draws a space metres wide
        text.pose.position.y, text.pose.position.z = _TEXT_ASIDE, _TEXT_HEIGHT * up
        return [with_points(line, outline), text, with_points(robot, corners.tolist())]


def _outline(seen: Observation) -> list[complex]:
    if seen.view is View.NONE:
        return []
    shown = slice(0, RING_SIZE if seen.has_rear else FRONT_SIZE, _OUTLINE_STEP)
    angles = (BEARINGS[shown] - seen.sweep.mount.yaw) * seen.sweep.mount.handedness
    points: list[complex] = (seen.ring[shown] * np.exp(1j * angles)).tolist()
    return points + points[:1]
