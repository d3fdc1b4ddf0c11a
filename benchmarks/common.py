"""What the benchmarks share: the real recordings, scoring and printing."""

from __future__ import annotations

import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from lidar_scene_elm.learn.metrics import Scores
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.recordings.recording import Entry, Recording, open_recording
from lidar_scene_elm.training.evaluation import Evaluation

DATA = Path(os.environ.get("SCENE_ELM_DATA", Path(__file__).parents[2] / "shared" / "data"))
HALVES = ("fr079_west", "fr079_east")


def bag(name: str) -> str:
    if not (DATA / "labelled" / name).exists():
        sys.exit(f"{name} is absent; SCENE_ELM_DATA names the folder with labelled/ and maps/")
    return str(DATA / "labelled" / name)


def entries_of(name: str) -> list[Entry]:
    with open_recording(bag(name)) as recording:
        return list(recording.entries)


def scores_of(model: Model, *drives: Iterable[Entry], lidar: LidarSettings | None = None) -> Scores:
    """Score drives that exist only in memory, as `evaluate` scores bags."""
    evaluation = Evaluation(model.classes)
    for drive in drives:
        evaluation.add_recording(Recording("drive", 0, iter(drive)), Pipeline(model, lidar))
    return evaluation.scores()


def both(*scores: Scores) -> str:
    """Accuracy / balanced accuracy in per cent; of several scores, the mean."""
    accuracy, balanced = np.mean([(s.accuracy, s.balanced_accuracy) for s in scores], axis=0)
    return f"{100 * accuracy:.1f} / {100 * balanced:.1f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, ready for the docs."""
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_machine() -> None:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{os.cpu_count()} cores of {(names or [platform.machine()])[0]}"
    print(f"{cores}, Python {platform.python_version()}, numpy {np.__version__}")
