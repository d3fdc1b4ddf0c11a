"""On real recordings: how early doors are announced and how well measured, and people."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import (
    HALVES,
    LOCALISED,
    bag,
    both,
    doors_found,
    entries_of,
    print_table,
    run_parts,
    scores_of,
    spoiled,
    true_doors,
)

from lidar_scene_elm import Pipeline, Scan, open_recording, train
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.recordings.bag import open_bag
from lidar_scene_elm.recordings.itinerary import MapFrames
from lidar_scene_elm.recordings.playback import played
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scoring.metrics import Scores

DRIVES = (*HALVES, "saarbruecken_360", "intel", "csail")
DOORS = ["Doors found", "False doors"]


def details(scores: Scores) -> list[str]:
    told = [f"{scores.announced_in_time}", f"{100 * scores.needless_warning_share:.1f}"]
    return [both(scores), *doors_found(scores), *told, f"{scores.calibration_error:.3f}"]


def cut(entries: list[Entry], metres: float) -> Iterator[Entry]:
    for entry in entries:
        is_scan = isinstance(entry.event, Scan)
        yield entry._replace(event=entry.event._replace(range_max=metres)) if is_scan else entry  # type: ignore


def real_rows() -> Iterator[list[str]]:
    shipped, halves = shipped_model(), [entries_of(name) for name in HALVES]
    for name in DRIVES:
        yield [name, *details(scores_of(shipped, entries_of(name)))]
    yield ["fr079, both halves", *details(scores_of(shipped, *halves))]
    yield [
        "fr079, cut at 3.5 m",
        *details(scores_of(shipped, *(cut(each, 3.5) for each in halves))),
    ]
    for name, other, drive in zip(HALVES, HALVES[::-1], halves[::-1], strict=True):
        yield [f"{other}, trained on {name}", *details(scores_of(train([bag(name)]).model, drive))]


def real() -> None:
    told = ["Announced in time", "Needless warnings, %"]
    print_table(["Recording", "Score", *DOORS, *told, "Calibration error"], real_rows())


def people_rows() -> Iterator[list[str]]:
    model = shipped_model()
    for name in ("fr079_west", "saarbruecken_360"):
        for trait in ("bystanders", "escort"):
            with TemporaryDirectory() as scratch:
                scores = scores_of(model, entries_of(spoiled(name, trait, Path(scratch))))
            yield [f"{name}, `{trait}`", both(scores), *doors_found(scores)]


def people() -> None:
    print_table(["Recording", "Score", *DOORS], people_rows())


def geometry() -> None:
    """Each tracked door as the robot comes within a metre of it, carried onto the map."""
    pipeline, true, errors = Pipeline(shipped_model()), true_doors(), []
    near: set[int] = set()
    with open_bag(LOCALISED / "drive") as messages, open_recording(LOCALISED / "drive") as drive:
        frames = MapFrames(messages, "/scan", "map")
        for seen, _ in played(drive.entries, pipeline):
            frames.to_the_next_scan()
            pose = seen.observation.sweep.pose
            if not (pose and (onto := pose.into(frames.onto_the_map))):
                continue
            close = [
                door for door in pipeline.tracks.near if abs(door.position - pose.position) < 1
            ]
            for door in (each.moved(onto) for each in close if each.id not in near):
                pairs = ((abs(t.position - door.position), abs(t.width - door.width)) for t in true)
                errors.append(min(pairs))
            near = {door.id for door in close}
    matched = np.array([each for each in errors if each[0] < 0.75])
    print(f"\n{len(matched)} of {len(errors)} approaches to a tracked door are to one of doors.csv")
    figures = np.percentile(matched, [50, 90], axis=0).T
    rows = (
        [name, *(f"{v:.2f}" for v in row)]
        for name, row in zip(("position", "width"), figures, strict=True)
    )
    print_table(["Error, m", "Median", "90th percentile"], rows)


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (real, people, geometry)})
