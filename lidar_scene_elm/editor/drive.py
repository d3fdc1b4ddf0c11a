"""A bag as the labelling page shows it. One thread fills it, while the page reads what is there."""

from __future__ import annotations

import base64
import math
from typing import Any

import numpy as np

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.pipeline import Pipeline, Result
from lidar_scene_elm.scan.ring import FAR, points_of

_WALL_REACH, _WALL_CELL, _KEYFRAME = 6.0, 0.05, 0.25  # metres
_RESEND_METRES = 20.0  # metres of driving, after which a known wall is sent again, as poses drift
_AT_A_DOOR, _ANOTHER_VISIT = 3.0, 6.0  # metres from it; of driving further away
_MOST_AT_ONCE = 4000  # scans in one answer


class Drive:
    def __init__(self, scan_count: int) -> None:
        self._rings = np.zeros((scan_count, 360), np.uint16)  # centimetres; 0 for no return
        self._rows: list[list[float]] = []  # time, x, y, heading, metres, class and confidence
        self._walls: list[tuple[int, list[int]]] = []  # a scan, and x and y in centimetres
        self._visits: list[tuple[Door, float, float]] = []  # with the first and last metres there
        self._last_visits: dict[int, int] = {}  # by a door's id
        self._withdrawn: set[int] = set()
        self._cells: set[complex] = set()
        self._position, self._heading, self._metres = 0j, 0.0, 0.0
        self._keyframe, self._cells_since = (complex(math.inf), 0.0), 0.0

    def add(self, time: float, result: Result, pipeline: Pipeline) -> None:
        sweep, number = result.observation.sweep, len(self._rows)
        self._rings[number] = np.where(sweep.ring < FAR, 100 * sweep.ring, 0)
        if pose := sweep.pose:
            if (step := abs(pose.position - self._position)) > 0.02 or not number:
                self._position = pose.position
                self._metres = self._metres + (step if number else 0.0)
            self._heading = pose.heading
            moved, turned = pose.position - self._keyframe[0], pose.heading - self._keyframe[1]
            if abs(moved) + abs(turned) / 2 > _KEYFRAME:
                self._keyframe = pose.position, pose.heading
                self._add_walls(pose.of_the_ring(points_of(sweep.ring, sweep.ring < _WALL_REACH)))
        self._withdrawn |= set(pipeline.tracks.withdrawn)
        for door in pipeline.tracks.near:
            if abs(door.position - self._position) < _AT_A_DOOR:
                self._add_a_visit(door)
        at = self._position
        numbers = time, at.real, at.imag, self._heading, self._metres
        answer = class_number(result, pipeline), min(result.confidence, 1.0)
        self._rows.append([round(float(each), 4) for each in (*numbers, *answer)])

    def since(self, first: int) -> dict[str, Any]:
        """The scans from that one on, with their walls, and every visit to a door."""
        rows = self._rows[first : first + _MOST_AT_ONCE]
        doors = [
            {"id": d.id, "jambs": [[j.real, j.imag] for j in d.jambs], "band": d.band, "metres": m}
            for d, *m in self._visits
            if d.id not in self._withdrawn
        ]
        walls = [each for each in self._walls if first <= each[0] < first + len(rows)]
        return {"scans": rows, "walls": walls, "doors": doors, "read": len(self._rows)}

    def rings(self, first: int, count: int) -> str:
        rings = self._rings[first : min(first + count, len(self._rows))]
        return base64.b64encode(rings.astype("<u2").tobytes()).decode()

    def _add_walls(self, points: np.ndarray) -> None:
        if self._metres - self._cells_since > _RESEND_METRES:
            self._cells, self._cells_since = set(), self._metres
        new = set((points / _WALL_CELL).round().tolist()) - self._cells
        self._cells |= new
        centimetres = 100 * _WALL_CELL * np.array(list(new), complex).view(float)
        self._walls.append((len(self._rows), centimetres.round().astype(int).tolist()))

    def _add_a_visit(self, door: Door) -> None:
        self._withdrawn.discard(door.id)
        number = self._last_visits.get(door.id)
        if number is None or self._metres - self._visits[number][2] > _ANOTHER_VISIT:
            self._last_visits[door.id] = len(self._visits)
            self._visits.append((door, self._metres, self._metres))
        else:
            self._visits[number] = door, self._visits[number][1], self._metres


def class_number(result: Result, pipeline: Pipeline) -> int:
    """-1 for unknown."""
    return pipeline.classes.index(result.label) if result.label in pipeline.classes else -1
