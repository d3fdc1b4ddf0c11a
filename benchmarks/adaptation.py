"""What the shipped model gains by fine-tuning, and what it loses elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import DATA, bag, both, entries_of, print_table, run_parts, scores_of, spoiled

from lidar_scene_elm import Pipeline, load_model, train
from lidar_scene_elm.base.cores import in_parallel, usable_cores
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN
from lidar_scene_elm.demo.demo import demo_tour
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.recordings.playback import played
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
        tour, floor = Path(scratch, "tour"), load_map(drive.with_name("furnished.yaml"))
        write_tour(tour, TourSettings(metres=metres), Lidar(360.0), floor)
        return train([str(tour)], base=load_model()).model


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


def elsewhere() -> None:
    """What a narrow set of labels does to drives that have nothing to do with it."""
    homes = [entries_of(str(each)) for each in sorted(DATA.glob("plans/homes/*/drive"))]
    escorted, works = entries_of(str(DATA / "lidars/lds01_escorted")), DATA / "cheap/slambot_works"

    def row(name: str, model: Model) -> list[str]:
        scores, labels = scores_of(model, *homes), played(escorted, Pipeline(model))
        new = np.mean([result.label == "workshop" for _, result in labels])
        shares = np.array([*scores.recall.values(), scores.needless_warning_share, new])
        return [name, *(f"{100 * each:.1f}" for each in shares)]

    with TemporaryDirectory() as scratch:
        write_bag(demo := Path(scratch, "demo"), demo_tour(0)[1])
        part = (e for e in entries_of(str(works)) if e.time < 570)
        one_room = (e._replace(label="room" if e.time > 496 else UNKNOWN) for e in part)
        write_bag(room := Path(scratch, "room"), one_room)
        cases = {
            "One room of slambot_works": [str(room)],
            "The demo's drive": [str(demo)],
            "slambot_works as `workshop`, and fr079_west": [f"workshop={works}", bag("fr079_west")],
        }
        rows = (row(name, train(bags, base=load_model()).model) for name, bags in cases.items())
        headings = ["Labelled", *SCENE_CLASSES, "Needless warnings", "`workshop` in lds01_escorted"]
        print_table(headings, [row("Nothing", load_model()), *rows])


if __name__ == "__main__":
    run_parts({"homes": homes, "offices": offices, "elsewhere": elsewhere})
