"""What the benchmarks share: the real recordings, scoring and printing."""

from __future__ import annotations

import os
import platform
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import shipped_model
from lidar_scene_elm.maps.occupancy_grid import OccupancyGrid
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.places.derive import derived
from lidar_scene_elm.places.places import Places
from lidar_scene_elm.places.segmentation.segment import segment
from lidar_scene_elm.recordings.recording import Entry, Recording, SourceSettings, open_recording
from lidar_scene_elm.scan.messages import Odometry
from lidar_scene_elm.scoring.evaluation import Evaluation
from lidar_scene_elm.scoring.metrics import Scores

DATA = Path(os.environ.get("SCENE_ELM_DATA", Path(__file__).parents[2] / "shared" / "data"))
LOCALISED = DATA / "localised" / "fr079"
OFFSETS = int(os.environ.get("OFFSETS", "3"))
LEAST_CELLS = 100
HALVES = ("fr079_west", "fr079_east")


def bag(name: str) -> str:
    if not (DATA / "labelled" / name).exists():
        sys.exit(f"{name} is absent; SCENE_ELM_DATA names the folder with labelled/ and maps/")
    return str(DATA / "labelled" / name)


@cache
def tool(name: str) -> dict[str, Any]:
    """One of the scripts that come with the data."""
    sys.path.append(str(folder := DATA.parent / "tools"))
    return runpy.run_path(str(folder / f"{name}.py"))


def spoiled(name: str, trait: str, folder: Path, **options: Any) -> str:
    """A copy of a bag with one trait of a real robot."""
    scripts = map(tool, ("spoil", "optics", "glitches"))
    script = next(each for each in scripts if trait in each["TRAITS"])
    copy = Path(mkdtemp(dir=folder), f"{Path(name).name}_{trait}")
    script["write"](copy, script["TRAITS"][trait](script["read"](bag(name)), **options))
    return str(copy)


def entries_of(name: str, source: SourceSettings | None = None) -> list[Entry]:
    """Of a labelled bag by its name, or of any by its full path."""
    with open_recording(bag(name), source) as recording:
        return list(recording.entries)


def evaluated(
    model: Model, *drives: Iterable[Entry], lidar: LidarSettings | None = None
) -> Evaluation:
    """Of drives that exist only in memory, as `evaluate` gives of bags."""
    evaluation = Evaluation(model.classes)
    for drive in drives:
        evaluation.add_recording(Recording("drive", 0, iter(drive)), Pipeline(model, lidar))
    return evaluation


def scores_of(model: Model, *drives: Iterable[Entry], lidar: LidarSettings | None = None) -> Scores:
    return evaluated(model, *drives, lidar=lidar).scores()


def shifted(entries: Iterable[Entry], x: float, y: float) -> Iterator[Entry]:
    for entry in entries:
        if isinstance(pose := entry.event, Odometry):
            entry = entry._replace(event=pose._replace(x=pose.x + x, y=pose.y + y))
        yield entry


def over_offsets(
    model: Model, drives: Sequence[list[Entry]], lidar: LidarSettings | None = None
) -> list[Scores]:
    """The same drives with the odometry's origin moved by less than a cell of the CNN's output."""
    offsets = np.random.default_rng(0).uniform(0, 0.1, (OFFSETS, 2)).tolist()
    return [scores_of(model, *(shifted(d, *at) for d in drives), lidar=lidar) for at in offsets]


def both(*scores: Scores) -> str:
    """Accuracy / balanced accuracy in per cent; of several scores, the mean."""
    accuracy, balanced = np.mean([(s.accuracy, s.balanced_accuracy) for s in scores], axis=0)
    return f"{100 * accuracy:.1f} / {100 * balanced:.1f}"


def doors_found(scores: Scores) -> list[str]:
    return [f"{scores.doors_found} of {scores.doors}", str(scores.false_doors)]


def places_of(grid: OccupancyGrid) -> Places:
    return derived(segment(grid, shipped_model()), grid)[0]


def recall_and_precision(true: np.ndarray, found: np.ndarray) -> list[float]:
    """Each room's largest overlap with one of the other side, over its area (Bormann et al.)."""
    overlaps = np.zeros((int(true.max()) + 1, int(found.max()) + 1))
    np.add.at(overlaps, (true.ravel(), found.ravel()), 1)
    shares = []
    for table in (overlaps, overlaps.T):
        areas = table[1:].sum(axis=1)
        shares.append(
            np.mean(table[1:, 1:].max(axis=1)[areas > LEAST_CELLS] / areas[areas > LEAST_CELLS])
        )
    return shares


def true_doors(folder: Path = LOCALISED) -> list[Door]:
    """In the frame of the folder's map."""
    lines = (folder / "doors.csv").read_text().split()[1:]
    rows = [[float(each) for each in line.split(",")] for line in lines]
    return [Door(0, (complex(*row[:2]), complex(*row[2:]))) for row in rows]


def run_parts(parts: Mapping[str, Callable[[], None]]) -> None:
    """Those that the command line names, or all."""
    print_machine()
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name]()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, ready for the docs."""
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_machine() -> None:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{os.cpu_count()} cores of {(names or [platform.machine()])[0]}"
    print(f"{cores}, Python {platform.python_version()}, numpy {np.__version__}")
