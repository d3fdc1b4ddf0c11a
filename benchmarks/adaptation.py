"""Teaching the shipped model one part of a building, and scoring it there and elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from common import both, entries_of, print_machine, print_table, scores_of, spoiled

from lidar_scene_elm import load_model, train
from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.training.examples.holdout import GUARD_SECONDS

WIDE_PEOPLE = {"aside": 0.62, "stance": 0.0, "radius": 0.25, "every": 4.0}


def cell(model: Model, drive: list[Entry]) -> str:
    scores = scores_of(model, drive)
    return f"{both(scores)}; {scores.doors_found} of {scores.doors}, {scores.false_doors}"


def rows(scratch: Path) -> Iterator[list[str]]:
    shipped, east = load_model(), entries_of("fr079_east")
    lessons = {"fr079_west": (entries_of("fr079_west"), east)}
    for trait, options in (("escort", {}), ("bystanders", WIDE_PEOPLE)):
        taught, other = (
            entries_of(spoiled(half, trait, scratch, **options))
            for half in ("fr079_west", "fr079_east")
        )
        lessons[f"fr079_west, `{trait}`"] = taught, other
    whole = entries_of("saarbruecken_360")
    middle = whole[-1].time / 2
    later = [
        each._replace(label=UNKNOWN) if each.time < middle + GUARD_SECONDS else each
        for each in whole
    ]
    lessons["saarbruecken_360, first half"] = [each for each in whole if each.time < middle], later
    for number, (name, (taught, other)) in enumerate(lessons.items()):
        write_bag(path := scratch / str(number), taught)
        models = shipped, train([str(path)], base=shipped).model
        yield [name, *(cell(model, drive) for drive in (taught, other) for model in models)]


if __name__ == "__main__":
    print_machine()
    with TemporaryDirectory() as folder:
        headings = ["Taught", "There, before", "After", "Other half, before", "After"]
        print_table(headings, rows(Path(folder)))
