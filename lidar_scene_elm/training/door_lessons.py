"""Teaching the door ELM: a gap that the robot drove through is a door if the label said so."""

from __future__ import annotations

from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.cores import in_parallel
from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.doors.features import GAP_FEATURE_COUNT
from lidar_scene_elm.doors.judge import NearbyGaps, nearby_gaps
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.learn.model import UNTRAINED, Head, Sample
from lidar_scene_elm.pipeline import Pipeline
from lidar_scene_elm.training.examples import Examples, StoredTrack
from lidar_scene_elm.training.fitting import joined
from lidar_scene_elm.training.yes_or_no import corrected

_WAY_METRES = 3.5  # of driving before and after a look, in which its gaps may be passed
_AT_THE_MARK, _CLEAR_OF_A_MARK = 0.15, 0.6  # metres of driving; key presses come a little off
_UNTOLD = -1  # the label of a gap that was seen, and of which the drive says nothing
_MOST_ROWS = 20_000  # gaps that are learnt


class PassedGaps(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray  # 1 for a door, 0 for none, or _UNTOLD
    scans: np.ndarray  # of the examples, at which each was passed or seen


class _Step(NamedTuple):
    scan: int
    driven: float
    position: complex
    truth: str


def passed_gaps(examples: Examples, door: Head) -> PassedGaps:
    replays, work = examples.replays(examples.index["label"] > 0), partial(_on_a_track, door)
    parts = [_NONE, *in_parallel(work, replays, examples.workers)]
    gaps = joined(*parts)
    kinds = (np.flatnonzero((gaps.labels == _UNTOLD) == untold) for untold in (False, True))
    kept = np.concatenate([thinned(kind, _MOST_ROWS) for kind in kinds])
    return PassedGaps(*(each[kept] for each in gaps))


def taught(door: Head, gaps: PassedGaps, allowed: np.ndarray, *, new_doors: bool = True) -> Head:
    """`allowed` marks the scans to learn from. Without `new_doors`, it only unlearns false ones."""
    rows, labels = (
        gaps.rows[allowed[gaps.scans]].astype(np.float32),
        gaps.labels[allowed[gaps.scans]],
    )
    told = labels != _UNTOLD if new_doors else labels == 0
    return corrected(door, Sample(rows[told], labels[told]), rows[~told])


_NONE = PassedGaps(
    np.empty((0, GAP_FEATURE_COUNT), np.float16), np.empty(0, np.intp), np.empty(0, np.intp)
)


def _on_a_track(door: Head, replay: StoredTrack) -> PassedGaps:
    parts, pipeline = [_NONE], Pipeline(UNTRAINED)
    way: deque[_Step] = deque()
    looks: deque[tuple[float, NearbyGaps]] = deque()

    def settle(up_to: float) -> None:
        while looks and looks[0][0] <= up_to:
            driven, look = looks.popleft()
            while way[0].driven < driven - _WAY_METRES:
                way.popleft()
            parts.append(_judged_by_the_way(look, list(way), driven, door))

    for seen, _ in replay.through(pipeline):
        local_map, position = pipeline.local_map, seen.observation.position
        if position is None or not (motion := local_map.motion):
            continue
        if local_map.restarted or motion.pose.changeover:  # the frame is another from here on
            settle(np.inf)
            way.clear()
        if not way or motion.driven > way[-1].driven + 0.02:
            way.append(_Step(replay.number_of(seen), motion.driven, position, seen.truth))
        look = local_map.plan and nearby_gaps(local_map.plan, position)
        if look and len(look.features) and (not looks or looks[-1][0] < motion.driven):
            looks.append((motion.driven, look))
        settle(motion.driven - _WAY_METRES)
    settle(np.inf)
    return joined(*parts)


def _judged_by_the_way(
    look: NearbyGaps, way: list[_Step], seen_at: float, door: Head
) -> PassedGaps:
    """Several gaps lie in one doorway. The one most like a door stands for it."""
    scans, driven, positions, truths = map(np.array, zip(*way, strict=True))
    local = look.frames.to_local(positions)  # [gaps, steps]
    crosses = (local.imag[:, 1:] > 0) != (local.imag[:, :-1] > 0)
    crosses &= np.abs(local.real[:, 1:] + local.real[:, :-1]) < look.frames.width[:, None]
    marks = np.flatnonzero(truths == DOORWAY)
    runs = np.cumsum(truths != DOORWAY)  # the same number throughout a doorway
    found: dict[object, tuple[int, int, int]] = {}
    for gap in door.outputs(look.features)[:, 0].argsort().tolist():
        for step in np.flatnonzero(crosses[gap])[:1]:
            at = (driven[step] + driven[step + 1]) / 2
            apart = np.abs(driven[marks] - at)
            around = truths[np.abs(driven - at) < _CLEAR_OF_A_MARK]
            if len(marks) and apart.min() < _AT_THE_MARK:
                found["door", runs[marks[apart.argmin()]]] = gap, 1, scans[step]
            elif len(around) and not {DOORWAY, UNKNOWN} & set(around.tolist()):
                found[gap] = gap, 0, scans[step]
    labels = np.full(len(look.features), _UNTOLD)
    passed = np.full(len(labels), scans[np.abs(driven - seen_at).argmin()])
    for gap, label, scan in found.values():
        labels[gap], passed[gap] = label, scan
    return PassedGaps(look.features.astype(np.float16), labels, passed)
