"""Results as titled tables, which the terminal and the HTML report both show."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.labels import UNKNOWN
from lidar_scene_elm.doors.door import Door
from lidar_scene_elm.doors.registry import KnownDoor
from lidar_scene_elm.scan.classic import PREPARATIONS
from lidar_scene_elm.scoring.metrics import IN_TIME_METRES, Scores
from lidar_scene_elm.training.classic.study import SINGLE_RUNS, Study, Task
from lidar_scene_elm.training.gain import Gain

_SPOTS_SHOWN = 8
_RIGHT = 0.8  # of a spot's scans


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # the first holds the headings


_DOORS_LISTED = 12
_ANNOUNCED: list[tuple[str, Callable[[Scores], str]]] = [
    (f"{IN_TIME_METRES} m ahead", lambda each: f"{each.announced_in_time} of {each.doors}"),
    ("ahead, median", lambda each: f"{np.median(each.announced_metres or [0]):.1f} m"),
    ("needlessly, scans", lambda each: _percent(each.needless_warning_share)),
]


def as_text(tables: Iterable[Table]) -> str:
    blocks = []
    for title, rows in tables:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
            for first, *rest in rows
        ]
        blocks.append("\n".join([title, *(f"  {line}" for line in lines)]))
    return "\n\n".join(blocks)


def score_tables(title: str, columns: Mapping[str, Scores]) -> list[Table]:
    """Scores of the same scans side by side, then the last one's confusion matrix."""
    every, last = list(columns.values()), list(columns.values())[-1]
    counts = dict(zip(last.classes, last.confusion.sum(axis=1), strict=True))
    rows = [
        ["", *columns],
        ["accuracy", *(_percent(each.accuracy) for each in every)],
        ["balanced accuracy", *(_percent(each.balanced_accuracy) for each in every)],
        *(
            [f"recall: {name} ({counts[name]} scans)", *(_percent(e.recall[name]) for e in every)]
            for name in last.recall
        ),
        ["doors found", *(f"{each.doors_found} of {each.doors}" for each in every)],
        ["false doors", *(str(each.false_doors) for each in every)],
        *(
            [f"doors announced {what}", *map(cell, every)]
            for what, cell in _ANNOUNCED
            if last.doors
        ),
        ["label changes", *(f"{each.label_changes} ({each.true_changes} true)" for each in every)],
        ["calibration error", *(f"{each.calibration_error:.3f}" for each in every)],
    ]
    matrix = _confusion(
        f"Confusion matrix ({last.scans} scans)",
        last.classes,
        last.confusion,
        (*last.classes, UNKNOWN),
    )
    return [Table(f"{title} ({last.scans} scans)", rows), matrix]


def announcement_tables(scores: Scores) -> list[Table]:
    """How far ahead each door was announced, ten passages to a row."""
    cells = [f"{metres:.1f}" if metres else "–" for metres in scores.announced_metres]
    rows = [
        [f"{at + 1} to {min(at + 10, len(cells))}", *(cells[at : at + 10] + [""] * 9)[:10]]
        for at in range(0, len(cells), 10)
    ]
    title = "Metres of driving by which each door was announced"
    return [Table(title, [["passages", *[""] * 10], *rows])] if cells else []


def door_table(doors: Sequence[tuple[float, Door]]) -> Table:
    rows = [
        [str(door.id), f"{time:.0f}", f"{door.width:.2f}", f"{door.confidence:.0%}"]
        for time, door in doors[:_DOORS_LISTED]
    ]
    title = f"Doors: {len(doors)}" + (
        "; `scene_elm doors` lists them all" if len(doors) > len(rows) else ""
    )
    return Table(title, [["id", "first seen, s", "width, m", "confidence"], *rows])


def state_tables(changes: Sequence[tuple[float, KnownDoor]]) -> list[Table]:
    """Of the doors that were ever shut."""
    ever_shut = {known.door.id for _, known in changes if known.shut}
    rows = [
        [known.name or str(known.door.id), f"{time:.1f}", known.state]
        for time, known in changes
        if known.door.id in ever_shut
    ]
    title = "Doors that shut" + (
        "; `scene_elm doors --states` lists all" if len(rows) > 2 * _DOORS_LISTED else ""
    )
    return (
        [Table(title, [["door", "from, s", "state"], *rows[: 2 * _DOORS_LISTED]])] if rows else []
    )


def study_tables(study: Study) -> list[Table]:
    settings = study.settings
    summary = [["", *(task.name for task in study.tasks)]]
    for kind in PREPARATIONS:
        summary.append([kind, *(_spread(task.classic[kind].test) for task in study.tasks)])
    summary.append(["default recipe", *(f"{100 * t.default_accuracy:.1f}" for t in study.tasks)])
    title = (
        f"Test accuracy, %: mean ± standard deviation of {settings.runs} runs of "
        f"{settings.neurons} {settings.activation} neurons; {study.training_scans} training and "
        f"{study.test_scans} test scans a class"
    )
    return [Table(title, summary), *(table for task in study.tasks for table in _task_tables(task))]


def _task_tables(task: Task) -> list[Table]:
    count = len(task.classic["raw"].test)
    singles = [f"run {number + 1}" for number in range(min(count, SINGLE_RUNS))]
    rows = [["", *singles, "their mean", f"{count} runs"]]
    for kind, runs in task.classic.items():
        for side, values in (("training", runs.training), ("test", runs.test)):
            shown = [*values[:SINGLE_RUNS], values[:SINGLE_RUNS].mean()]
            rows.append([f"{kind}, {side}", *(f"{100 * v:.1f}" for v in shown), _spread(values)])
    matrices = {f"{kind}, mean of runs": runs.confusion for kind, runs in task.classic.items()}
    matrices["default recipe"] = task.default_confusion
    return [
        Table(f"{task.name}: accuracy, %", rows),
        *(
            _confusion(f"{task.name}: {name}", task.classes, matrix, task.classes)
            for name, matrix in matrices.items()
        ),
    ]


def _confusion(title: str, truths: Sequence[str], counts: np.ndarray, said: Sequence[str]) -> Table:
    style = "{:.1f}" if counts.dtype.kind == "f" else "{}"
    rows = [[name, *map(style.format, row)] for name, row in zip(truths, counts, strict=True)]
    return Table(title, [["true \\ predicted", *said], *rows])


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def _spread(values: np.ndarray) -> str:
    return f"{100 * values.mean():.1f} ± {100 * values.std():.1f}"


def gain_tables(gain: Gain) -> list[Table]:
    columns = {"before": gain.before.scores(), "after": gain.after.scores()}
    scores = score_tables("The labelled scans, which the saved model has seen", columns)[0]
    shown = [row for row in scores.rows if not row[0].startswith(("doors ann", "label", "calib"))]
    return [_spots(gain), Table(scores.title, shown), _kept(gain)]


def _spots(gain: Gain) -> Table:
    spots = [spot for spot in gain.spots() if spot.scans > 1]
    rows = [
        [
            f"{s.recording}, {s.time:.0f} s",
            s.truth,
            s.said,
            str(s.scans),
            f"{s.right_now / s.scans:.0%}",
        ]
        for s in spots[:_SPOTS_SHOWN]
    ]
    mended = sum(spot.right_now >= _RIGHT * spot.scans for spot in spots[:_SPOTS_SHOWN])
    title = (
        f"Are the labelled places right now? {mended} of the {len(rows)} longest mistakes are gone"
    )
    if not spots:
        title = "The model made no lasting mistake in the labelled scans"
    return Table(title, [["where", "label", "said before", "scans", "right now"], *rows])


def _kept(gain: Gain) -> Table:
    rows = [
        [
            k.name,
            str(k.rows),
            f"{k.before / k.rows:.1%}",
            f"{k.after / k.rows:.1%}",
            k.lost_to if k.after < k.before else "",
        ]
        for k in gain.kept
    ]
    title = "Did the rest get worse? The stored examples, which stand for other buildings"
    return Table(title, [["", "count", "before", "after", "lost to"], *rows])
