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
from lidar_scene_elm.report.page import heading, image, legend, page, side_by_side
from lidar_scene_elm.report.plots import Colours
from lidar_scene_elm.report.tables import Table
from lidar_scene_elm.scan.rigid import driven_along
from lidar_scene_elm.scoring.evaluation import Evaluation, Track, WrongRun

_KEY = "Grey: the walls that the scans saw. Orange bars: tracked doors. "
_KEY_OF_MISTAKES = "Black dots: wrong labels, with the numbers of the mistakes below. "
_DRIFT = "Poses drift, so a long drive comes in parts."

_PART_METRES, _MOST_PARTS = 50.0, 12  # drift smears the walls of a longer part


def write_report(
    path: str | Path,
    title: str,
    tables: Iterable[Table],
    evaluation: Evaluation | None,
    more: Iterable[str] = (),
) -> None:
    """`more` are further parts of the page."""
    parts = [
        *_warnings(evaluation),
        side_by_side(tables),
        *(_pictures(evaluation) if evaluation else ()),
        *more,
    ]
    with replacing(path) as draft:
        draft.write_text(page(title, parts), encoding="utf-8", errors="replace")


def drive_tables(track: Track) -> list[Table]:
    """What there is to say of a drive without true labels."""
    scans, seen = max(len(track.times), 1), track.surroundings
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
    return [
        Table("Labels", [["", "of the scans"], *labels]),
        Table("Lidar health", [["", ""], *health]),
    ]


def _warnings(evaluation: Evaluation | None) -> Iterator[str]:
    for track in evaluation.tracks if evaluation else ():
        for doubt in track.surroundings.doubts:
            yield f"<p><strong>Warning:</strong> {escape(f'{track.name}: {doubt}')}.</p>"


def _pictures(evaluation: Evaluation) -> Iterator[str]:
    shown = {name for track in evaluation.tracks for answer in track.answers for name in answer[:2]}
    names, runs = [*in_order(map(str, shown)), UNKNOWN], evaluation.wrong_runs
    colours = colours_of(evaluation.classes, names)
    for number, track in enumerate(evaluation.tracks):
        if not track.times:
            continue
        yield heading(track.name) + legend(names, colours)
        yield image(plots.timeline(track, colours), "The labels over time")
        if any(position is not None for position in track.positions):
            own = {n: run for n, run in enumerate(runs, 1) if run.track == number}
            yield f"<p>{_KEY}{_KEY_OF_MISTAKES * bool(runs)}{_DRIFT}</p>"
            yield image(building_figure(track, colours, own), "The path among the walls and doors")
    if runs:
        yield heading("The longest mistakes, each at another place")
        figure = plots.mistake_plots(evaluation.mistakes, colours, [run.scans for run in runs])
        yield image(figure, "Scans labelled wrongly")


def building_figure(track: Track, colours: Colours, mistakes: Mapping[int, WrongRun]) -> Figure:
    """`mistakes` come with the numbers to show."""
    places = np.array([np.nan if each is None else each for each in track.positions], complex)
    parts = _parts(places)
    columns = min(len(parts), 2)
    rows = -(-len(parts) // columns)
    figure = Figure(figsize=(11, 4.8 * rows if columns > 1 else 7), constrained_layout=True)
    for number, scans in enumerate(parts, 1):
        axes = figure.add_subplot(rows, columns, number)
        _draw_surroundings(axes, track, scans, colours)
        _draw_path(axes, places[scans], [track.answers[scan][:2] for scan in scans], colours)
        for rank, run in mistakes.items():
            if (middle := run.first + run.scans // 2) in scans and np.isfinite(
                at := places[middle]
            ):
                halo = [withStroke(linewidth=3, foreground="w")]
                axes.annotate(
                    str(rank),
                    (at.real, at.imag),
                    (7, 7),
                    textcoords="offset points",
                    weight="bold",
                    path_effects=halo,
                )
        title = f"{track.times[scans[0]]:.0f} to {track.times[scans[-1]]:.0f} s"
        axes.set(title=title, xlabel="x, m")
        axes.set_aspect("equal", "datalim")
    return figure


def _parts(places: np.ndarray) -> list[range]:
    driven = driven_along(places)
    count = int(np.clip(round(driven[-1] / _PART_METRES), 1, _MOST_PARTS))
    edges = [*driven.searchsorted(np.arange(count) * driven[-1] / count).tolist(), len(places)]
    return [range(*pair) for pair in itertools.pairwise(edges) if pair[0] < pair[1]]


def _draw_surroundings(axes: Any, track: Track, scans: range, colours: Colours) -> None:
    seen = track.surroundings
    walls = np.concatenate([[], *(points for scan, points in seen.glimpses if scan in scans)])
    axes.plot(walls.real, walls.imag, ".", color="#444444", ms=1.2, alpha=0.25, mew=0)
    listed = {door.id for _, door in seen.log.rows()}
    for door in {d.id: d for scan, d in seen.doors if scan in scans and d.id in listed}.values():
        jambs = np.array(door.jambs)
        axes.plot(jambs.real, jambs.imag, color=colours[DOORWAY], lw=3, solid_capstyle="butt")


def _draw_path(axes: Any, places: np.ndarray, answers: list[Any], colours: Colours) -> None:
    truths, labels = np.array(answers).T
    names, counts = np.unique(labels, return_counts=True)
    for name in names[np.argsort(-counts)]:  # the rarest last, so that doorways stay visible
        own = places[labels == name]
        axes.plot(own.real, own.imag, ".", color=colours[name], ms=6, mew=0)
    wrong = places[(truths != labels) & (truths != UNKNOWN)]
    axes.plot(wrong.real, wrong.imag, "k.", ms=3, mew=0)
