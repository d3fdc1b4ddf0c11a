"""What the shipped model gains by a lesson: in the home that it was taught, and elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import DATA, both, entries_of, print_table, run_parts, scores_of, spoiled

from lidar_scene_elm import load_model, train
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.tours import TourSettings, write_tour
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.scoring.metrics import Scores
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import load_map
from lidar_scene_elm.training.holdout import GUARD_SECONDS

LESSON_METRES = {"Two minutes, 40 m": 40, "A tour of 600 m": 600}
WIDE_PEOPLE = {"aside": 0.62, "stance": 0.0, "radius": 0.25, "every": 4.0}


def cell(model: Model, drive: list[Entry]) -> str:
    scores = scores_of(model, drive)
    return f"{both(scores)}; {scores.doors_found} of {scores.doors}, {scores.false_doors}"


def rows(scratch: Path) -> Iterator[list[str]]:
    shipped, east = load_model(), entries_of("fr079_east")
    sets = {"fr079_west": (entries_of("fr079_west"), east)}
    for trait, options in (("escort", {}), ("bystanders", WIDE_PEOPLE)):
        fine_tuned, other = (
            entries_of(spoiled(half, trait, scratch, **options))
            for half in ("fr079_west", "fr079_east")
        )
        sets[f"fr079_west, `{trait}`"] = fine_tuned, other
    whole = entries_of("saarbruecken_360")
    middle = whole[-1].time / 2
    later = [
        each._replace(label=UNKNOWN) if each.time < middle + GUARD_SECONDS else each
        for each in whole
    ]
    sets["saarbruecken_360, first half"] = [each for each in whole if each.time < middle], later
    for number, (name, (fine_tuned, other)) in enumerate(sets.items()):
        write_bag(path := scratch / str(number), fine_tuned)
        models = shipped, train([str(path)], base=shipped).model
        yield [name, *(cell(model, drive) for drive in (fine_tuned, other) for model in models)]


def offices() -> None:
    with TemporaryDirectory() as folder:
        headings = ["Taught", "There, before", "After", "Other half, before", "After"]
        print_table(headings, rows(Path(folder)))


def taught_at_home(drive: Path, metres: float) -> Model:
    with TemporaryDirectory() as scratch:
        bag, floor = Path(scratch, "tour"), load_map(drive.with_name("furnished.yaml"))
        write_tour(bag, TourSettings(metres=metres), Lidar(360.0), floor)
        return train([str(bag)], base=load_model()).model


def scores_at_home(drive: Path) -> list[Scores]:
    models = [load_model(), *(taught_at_home(drive, each) for each in LESSON_METRES.values())]
    return [scores_of(model, entries_of(str(drive))) for model in models]


def homes() -> None:
    drives = sorted(DATA.glob("plans/homes/*/drive"))
    before, *after = zip(*in_parallel(scores_at_home, drives, usable_cores()), strict=True)

    def row(name: str, scores: tuple[Scores, ...]) -> list[object]:
        found, doors, false = np.sum([(s.doors_found, s.doors, s.false_doors) for s in scores], 0)
        worse = sum(a.false_doors > b.false_doors for a, b in zip(scores, before, strict=True))
        return [name, both(*scores), f"{found} of {doors}", false, f"{worse} of {len(scores)}"]

    headings = ["Lesson", "Score", "Passages found", "False doors", "Homes with more false doors"]
    print_table(headings, map(row, ["None", *LESSON_METRES], [before, *after]))


if __name__ == "__main__":
    run_parts({"homes": homes, "offices": offices})
