"""Adapting the shipped model with the first two minutes of a real drive."""

from __future__ import annotations

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import both, entries_of, print_machine, print_table, scores_of

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.recordings.writer import write_bag
from lidar_scene_elm.training.holdout import GUARD_SECONDS

LESSON_SECONDS = 120


def main() -> None:
    print_machine()
    west = entries_of("fr079_west")
    with TemporaryDirectory() as scratch:
        lesson, path = Path(scratch, "lesson"), Path(scratch, "adapted.npz")
        write_bag(lesson, (entry for entry in west if entry.time < LESSON_SECONDS))
        command = [sys.executable, "-m", "lidar_scene_elm", "train", str(lesson), "-o", str(path)]
        started = time.perf_counter()
        subprocess.run([*command, "--from", "shipped"], check=True, capture_output=True)
        print(f"The whole command took {time.perf_counter() - started:.1f} s.")
        models = load_model(), load_model(path)
    start = LESSON_SECONDS + GUARD_SECONDS
    rest = [entry._replace(label=UNKNOWN) if entry.time < start else entry for entry in west]
    drives = {"the rest of fr079_west": rest}
    drives |= {name: entries_of(name) for name in ("fr079_east", "intel", "saarbruecken_360")}
    rows = ([name, *(both(scores_of(m, drive)) for m in models)] for name, drive in drives.items())
    print_table(["Tested on", "Before", "After"], rows)


if __name__ == "__main__":
    main()
