"""Without odometry, and with wrong odometry or localisers, each beside the clean bag."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import (
    DATA,
    LOCALISED,
    bag,
    both,
    doors_found,
    entries_of,
    evaluated,
    print_table,
    run_parts,
    spoiled,
)

from lidar_scene_elm import Pipeline, Scan, open_recording
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import DOORWAY
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.recordings.playback import classified
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, itinerary_of
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.scoring.metrics import Answer, score

Trait = tuple[str, dict[str, Any]]
CLEAN: Trait = ("", {})
HOMES = sorted(map(str, DATA.glob("plans/homes/*/drive")))
WRONG: list[Trait] = [
    ("odometry_backwards", {}),
    ("turns_reversed", {}),
    ("wrong_wheel_size", {}),
    ("wrong_wheel_size", {"factor": 3}),
    ("wrong_wheel_base", {}),
    ("odometry_late", {}),
    ("odometry_slow", {}),
    ("odometry_frozen", {}),
    ("camera_odometry", {}),
]
ALL_ROUND: list[Trait] = [("scan_turned", {}), ("scan_mirrored", {})]


def with_a_trait(job: tuple[str, Trait]) -> Evaluation:
    logging.disable()
    path, (trait, options) = job
    with TemporaryDirectory() as scratch:
        path = spoiled(path, trait, Path(scratch), **options) if trait else path
        return evaluated(shipped_model(), entries_of(path))


def rows(name: str, paths: list[str], traits: list[Trait]) -> Iterator[list[str]]:
    for trait, options in (CLEAN, *traits):
        jobs = [(path, (trait, options)) for path in paths]
        whole = Evaluation.joined(shipped_model(), in_parallel(with_a_trait, jobs, usable_cores()))
        said = [[*track.drive_log.warnings] for track in whole.tracks]
        faults = [first for each in said for first in each[:1] if first.startswith("odometry")]
        named = faults[0].partition(":")[0] if faults else "nothing"
        named += f" ({len(faults)} of {len(paths)})" if faults and paths[1:] else ""
        title = f"`{trait}` {' '.join(map(str, options.values()))}".strip() if trait else "clean"
        scores = whole.scores()
        yield [f"{name}, {title}", both(scores), *doors_found(scores), named]


def odometry() -> None:
    alone: Trait = ("no_odometry", {})
    drives = (
        ("fr079", [str(LOCALISED / "drive")], [alone]),
        ("fr079_west", [bag("fr079_west")], WRONG),
        ("saarbruecken_360", [bag("saarbruecken_360")], [alone, *ALL_ROUND]),
        ("homes", HOMES, [alone, *WRONG[:2], *ALL_ROUND]),
    )
    headings = ["Recording", "Score", "Doors found", "False doors", "It says"]
    print_table(headings, (row for each in drives for row in rows(*each)))


def people() -> None:
    for name in ("lds01_escorted", "lds02_varying_beams"):
        for topic, how in (("", "with"), ("none", "without")):
            path, source = str(DATA / "lidars" / name), SourceSettings(odom_topic=topic)
            with open_recording(path, source, Labels.IGNORED) as recording:
                labels = [r.label for _, r in classified(recording, Pipeline(shipped_model()))]
            print(f"{name} {how} odometry: {labels.count(DOORWAY)} of {len(labels)} say doorway")


def localisers() -> None:
    drive, table = str(LOCALISED / "drive"), []
    with open_recording(drive) as recording:
        scans = [(time, label) for time, e, label in recording.entries if isinstance(e, Scan)]
    with TemporaryDirectory() as scratch:
        map_places(LOCALISED, Path(scratch, "places"))
        source, clean = SourceSettings(places=f"{scratch}/places"), None
        for trait in ("", "two_localisers", "rare_corrections"):
            path = spoiled(drive, trait, Path(scratch)) if trait else drive
            itinerary = itinerary_of(path, source)
            names, kinds = np.array([itinerary.at(time) for time, _ in scans]).T
            clean = names if clean is None else clean
            scores = score([[Answer(s[1], k, 1) for s, k in zip(scans, kinds, strict=True)]])
            same, changes = 100 * np.mean(names == clean), np.sum(names[1:] != names[:-1])
            table.append([f"`{trait}`" if trait else "clean", both(scores), f"{same:.1f}", changes])
    print_table(["fr079", "Score of `place_class`", "Same place, %", "Changes of place"], table)


if __name__ == "__main__":
    run_parts({each.__name__: each for each in (odometry, people, localisers)})
