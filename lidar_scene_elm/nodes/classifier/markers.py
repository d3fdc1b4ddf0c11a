"""What RViz shows: the scan's outline, the label, the driven trail and the tracked doors."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Sequence

import numpy as np
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from lidar_scene_elm.base.labels import SHUT_COLOUR, UNKNOWN, colours_of
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.register import KnownDoor
from lidar_scene_elm.nodes.classifier.door_frame import DoorFrame
from lidar_scene_elm.nodes.common.markers import colour_of, door_markers, new_marker, with_points
from lidar_scene_elm.pipeline import Result
from lidar_scene_elm.scan.rigid import Rigid
from lidar_scene_elm.scan.ring import BEARINGS, FRONT_SIZE, RING_SIZE
from lidar_scene_elm.scan.sweep import Observation, View

MAX_STEPS, _STEP_METRES = 1500, 0.2  # of the trail, which so shows the last 300 m

_OUTLINE_SECONDS, _TRAIL_SECONDS = 0.2, 1.0  # between drawings; a long trail is slow to build
_MOVING_STEPS = 150  # of the trail in the scan's frame, where it must be drawn with each outline
_OUTLINE_STEP = 2  # degrees between points, which halves the cost
_TEXT_HEIGHT = 0.8  # metres, to clear a small robot


class Trail:
    """The driven path with its labels."""

    def __init__(self) -> None:
        self.steps: deque[tuple[complex, str]] = deque(maxlen=MAX_STEPS)

    def carry(self, frames: Rigid) -> None:
        self.steps = deque(((frames(place), label) for place, label in self.steps), MAX_STEPS)

    def add(self, position: complex, label: str) -> None:
        if not self.steps or abs(position - self.steps[-1][0]) >= _STEP_METRES:
            self.steps.append((position, label))


class Sketch:
    """The drawing that RViz shows, kept up to date with the results.

    Markers are slow to build, so they go out a few times a second and when the label changes.
    """

    def __init__(self) -> None:
        self._trail = Trail()
        self._frame = DoorFrame()
        self._lidar_frame = self._drawn_label = ""
        self._drawn = self._trail_drawn = -math.inf
        self._up, self._doors_drawn = 1, False

    def follow(self, result: Result, lidar_frame: str) -> None:
        seen = result.observation
        self._lidar_frame, self._up = lidar_frame, seen.mount.handedness
        if seen.elapsed == math.inf:
            self._trail = Trail()
        self._frame.follow(seen, lidar_frame)
        if seen.sweep and seen.sweep.pose and (change := seen.sweep.pose.changeover):
            self._trail.carry(change.frames)
        if seen.position is not None:
            self._trail.add(seen.position, result.label)

    def is_due(self, label: str) -> bool:
        return label != self._drawn_label or time.monotonic() - self._drawn >= _OUTLINE_SECONDS

    def markers(
        self, result: Result, classes: Sequence[str], doors: Sequence[Door | KnownDoor] = ()
    ) -> MarkerArray:
        self._drawn, changed = time.monotonic(), result.label != self._drawn_label
        self._drawn_label = result.label
        codes = colours_of(classes, (label for _, label in self._trail.steps))
        colours = {name: colour_of(code) for name, code in codes.items()}
        markers = self._present(result.label, colours[result.label], _outline(result.observation))
        frame, trail_is_old = self._frame, self._drawn - self._trail_drawn >= _TRAIL_SECONDS
        if frame.name and (changed or trail_is_old or frame.moves):
            self._trail_drawn = self._drawn
            steps = list(self._trail.steps)[-(_MOVING_STEPS if frame.moves else MAX_STEPS) :]
            trail = new_marker("trail", Marker.SPHERE_LIST, frame.name, 0.12, colours[UNKNOWN])
            trail.colors = [colours[label] for _, label in steps]
            markers.append(with_points(trail, (frame.point(place) for place, _ in steps)))
        if frame.name and (changed or doors or self._doors_drawn):
            self._doors_drawn = bool(doors)
            known = frame.doors(doors)
            markers += door_markers([each.door for each in known], frame.name)
            leaves = new_marker(
                "shut_doors", Marker.LINE_LIST, frame.name, 0.2, colour_of(SHUT_COLOUR)
            )
            markers.append(with_points(leaves, (j for k in known if k.shut for j in k.door.jambs)))
        return MarkerArray(markers=markers)

    def silence(self) -> MarkerArray:
        self._drawn_label = UNKNOWN
        return MarkerArray(markers=self._present(UNKNOWN, colour_of(colours_of([])[UNKNOWN]), []))

    def _present(self, label: str, colour: ColorRGBA, outline: list[complex]) -> list[Marker]:
        line = new_marker("outline", Marker.LINE_STRIP, self._lidar_frame, 0.04, colour)
        text = new_marker("label", Marker.TEXT_VIEW_FACING, self._lidar_frame, 0.4, colour)
        text.text = label.replace(" ", "_")  # older RViz draws a space metres wide
        text.pose.position.z = _TEXT_HEIGHT * self._up
        return [with_points(line, outline), text]


def _outline(seen: Observation) -> list[complex]:
    if seen.view is View.NONE:
        return []
    shown = slice(0, RING_SIZE if seen.has_rear else FRONT_SIZE, _OUTLINE_STEP)
    angles = (BEARINGS[shown] - seen.mount.yaw) * seen.mount.handedness
    points: list[complex] = (seen.ring[shown] * np.exp(1j * angles)).tolist()
    return points + points[:1]
