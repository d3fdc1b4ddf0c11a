"""The report of a drive: its tables, and its labels over time and in the building."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN, colours_of, in_order
from lidar_scene_elm.report import plots
from lidar_scene_elm.report.page import heading, image, legend, page, side_by_side, wide
from lidar_scene_elm.report.plots import Colours
from lidar_scene_elm.report.tables import Table
from lidar_scene_elm.scan.se2 import driven_along
from lidar_scene_elm.scoring.evaluation import Evaluation, Track, WrongRun

_KEY = "Grey: the walls that the scans saw. Orange bars: tracked doors, with their numbers. "
_KEY += "Arrows: the direction, with the time. "
_KEY_OF_MISTAKES = "Black dots: wrong labels, with the numbers of the mistakes below. "
_DRIFT = "Poses drift, so a long drive comes in parts."

_TIME_MARKS = 5
_PART_METRES, _MOST_PARTS = 40.0, 12  # drift smears the walls of a longer part


def write_report(
    path: str | Path,
    title: str,
    tables: Iterable[Table],
    evaluation: Evaluation | None,
    more: Iterable[str] = (),
    summary: Iterable[str] = (),
) -> None:
    """`more` are further parts of the page, and `summary` its first lines of text."""
    parts = [
        *(f"<p>{escape(line)}</p>" for line in summary),
        *_warnings(evaluation),
        side_by_side(tables),
        *(_pictures(evaluation) if evaluation else ()),
        *more,
    ]
    with replacing(path) as draft:
        draft.write_text(page(title, parts), encoding="utf-8", errors="replace")


def drive_tables(track: Track) -> list[Table]:
    """What there is to say of a drive without true labels."""
    scans, seen = max(len(track.times), 1), track.drive_log
    seconds = track.times[-1] - track.times[0] if track.times else 0

    def shares(counts: Counter[str], what: str = "") -> list[list[str]]:
        return [[what + name, f"{count / scans:.1%}"] for name, count in counts.most_common()]

    health = [
        ["scans", f"{len(track.times)} in {seconds:.0f} s"],
        ["rate", f"{(scans - 1) / seconds if seconds else 0:.1f} Hz"],
        ["beams with a return", f"{seen.valid_shares / scans:.1%}"],
        *shares(seen.motions, "motion from "),
        *shares(seen.views, "view: "),
        *shares(seen.sources, "doorway from "),
        *shares(seen.problems, "unusable: "),
        *map(list, seen.facts.items()),
    ]
    labels = shares(Counter(answer.label for answer in track.answers))
    ends = [*(time for time, _ in seen.visits[1:]), *track.times[-1:]]
    visits = [[n, f"{a:.1f}", f"{b:.1f}"] for (a, n), b in zip(seen.visits, ends, strict=False)]
    return [
        Table("Labels", [["", "of the scans"], *labels]),
        Table("Lidar health", [["", ""], *health]),
        Table("Visits", [["place", "from, s", "to, s"], *visits]),
    ]


def _warnings(evaluation: Evaluation | None) -> Iterator[str]:
    for track in evaluation.tracks if evaluation else ():
        for doubt in track.drive_log.warnings:
            yield f"<p><strong>Warning:</strong> {escape(f'{track.name}: {doubt}')}.</p>"


def _pictures(evaluation: Evaluation) -> Iterator[str]:
    shown = {name for track in evaluation.tracks for answer in track.answers for name in answer[:2]}
    names, runs = [*in_order(map(str, shown)), UNKNOWN], evaluation.wrong_runs
    colours = colours_of(evaluation.classes, names)
    for number, track in enumerate(evaluation.tracks):
        if not track.times:
            continue
        yield heading(track.name) + legend(names, colours)
        yield wide(image(plots.timeline(track, colours), "The labels over time"))
        if any(position is not None for position in track.positions):
            own = {n: run for n, run in enumerate(runs, 1) if run.track == number}
            yield f"<p>{_KEY}{(_KEY_OF_MISTAKES if runs else '')}{_DRIFT}</p>"
            figures = building_figures(track, colours, own)
            pictures = (image(each, "The path among the walls and doors") for each in figures)
            yield f'<div class="parts">{"".join(pictures)}</div>'
    if runs:
        yield heading("The longest mistakes, each at another place")
        figure = plots.mistake_plots(evaluation.mistakes, colours, [run.scans for run in runs])
        yield wide(image(figure, "Scans labelled wrongly"))


def building_figures(
    track: Track, colours: Colours, mistakes: Mapping[int, WrongRun]
) -> Iterator[Figure]:
    """Each is small enough to be read on a phone. `mistakes` come with the numbers to show."""
    places = np.array([np.nan if each is None else each for each in track.positions], complex)
    for scans in _parts(places):
        figure = Figure(figsize=(4.4, 4.4), dpi=180, constrained_layout=True)
        axes = figure.add_subplot()
        _draw_surroundings(axes, track, scans, colours)
        _draw_path(axes, places[scans], [track.answers[scan][:2] for scan in scans], colours)
        _draw_the_course(axes, places[scans], np.array(track.times)[scans])
        for rank, run in mistakes.items():
            if (middle := run.first + run.scans // 2) in scans and np.isfinite(places[middle]):
                _write(axes, f"({rank})", places[middle], weight="bold")
        title = f"{track.times[scans[0]]:.0f} to {track.times[scans[-1]]:.0f} s"
        axes.set(title=title, xlabel="x, m")
        axes.set_aspect("equal", "datalim")
        yield figure


def _write(axes: Any, text: str, at: complex, offset: complex = 4 + 4j, **style: Any) -> None:
    style |= {
        "textcoords": "offset points",
        "path_effects": [withStroke(linewidth=3, foreground="w")],
    }
    axes.annotate(text, (at.real, at.imag), (offset.real, offset.imag), **style)


def _draw_the_course(axes: Any, places: np.ndarray, times: np.ndarray) -> None:
    places, times = places[np.isfinite(places)], times[np.isfinite(places)]
    if not len(places):
        return
    axes.plot(places[0].real, places[0].imag, "ks", mfc="w")
    _write(axes, "start", places[0], -12 + 6j, weight="bold")
    driven = driven_along(places)
    for metres in np.linspace(0, driven[-1], _TIME_MARKS + 2)[1:-1] if driven[-1] > 2 else ():
        before, scan = driven.searchsorted([metres - 0.2, metres])
        at, way = places[scan], np.exp(1j * np.angle(places[scan] - places[min(before, scan - 1)]))
        arrow = way * np.array([1, -1 + 0.6j, -0.5, -1 - 0.6j, 1])
        axes.plot(at.real, at.imag, "k", marker=arrow.view(float).reshape(-1, 2), ms=9, mew=0)
        _write(axes, f"{times[scan]:.0f} s", at, 4 - 11j)


def _parts(places: np.ndarray) -> list[range]:
    driven = driven_along(places)
    count = int(np.clip(round(driven[-1] / _PART_METRES), 1, _MOST_PARTS))
    edges = [*driven.searchsorted(np.arange(count) * driven[-1] / count).tolist(), len(places)]
    return [range(*pair) for pair in itertools.pairwise(edges) if pair[0] < pair[1]]


def _draw_surroundings(axes: Any, track: Track, scans: range, colours: Colours) -> None:
    seen = track.drive_log
    walls = np.concatenate([[], *(points for scan, points in seen.keyframes if scan in scans)])
    axes.plot(walls.real, walls.imag, ".", color="#444444", ms=1.0, alpha=0.25, mew=0)
    listed = {door.id for _, door in seen.log.rows()}
    for door in {d.id: d for scan, d in seen.doors if scan in scans and d.id in listed}.values():
        jambs = np.array(door.jambs)
        axes.plot(jambs.real, jambs.imag, color=colours[DOORWAY], lw=3, solid_capstyle="butt")
        _write(axes, str(door.id), door.jambs[0], 2 + 2j, color="#8a4b00", weight="bold")


def _draw_path(axes: Any, places: np.ndarray, answers: list[Any], colours: Colours) -> None:
    truths, labels = np.array(answers).T
    names, counts = np.unique(labels, return_counts=True)
    for name in names[np.argsort(-counts)]:  # the rarest last, so that doorways stay visible
        own = places[labels == name]
        axes.plot(own.real, own.imag, ".", color=colours[name], ms=4, mew=0)
    wrong = places[(truths != labels) & (truths != UNKNOWN)]
    axes.plot(wrong.real, wrong.imag, "k.", ms=2, mew=0)
