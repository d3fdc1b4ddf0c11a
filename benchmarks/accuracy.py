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
from lidar_scene_elm.places.navigation.localisation import Localisation
from lidar_scene_elm.recordings.bag import open_bag
from lidar_scene_elm.recordings.playback import classified
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scan.messages import static_transforms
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
    drive, frames, corrections = LOCALISED / "drive", Localisation("odom", timeout=np.inf), []
    with open_bag(drive) as messages:
        for topic, _, message in messages.messages(["/tf", "/scan"]):
            if topic == "/scan":
                corrections.append(frames.pose("map", 0) or (0j, 0j))
            else:
                frames.add(static_transforms(message), 0)
    pipeline, true, errors = Pipeline(shipped_model()), true_doors(), []
    near: set[int] = set()
    with open_recording(str(drive)) as recording:
        for (seen, _), (shift, turn) in zip(
            classified(recording, pipeline), corrections, strict=True
        ):
            close = [
                d
                for d in pipeline.tracks.near
                if abs(d.position - (seen.observation.position or 0)) < 1
            ]
            for door in (each for each in close if each.id not in near):
                middle = shift + turn * door.position
                match = min(true, key=lambda each, at=middle: abs(each.position - at))  # type: ignore
                errors.append((abs(match.position - middle), abs(match.width - door.width)))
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
