"""The report of a drive: its tables, and its labels over time and in the building."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.base.labels import UNKNOWN, colours_of, in_order
from lidar_scene_elm.report import plots
from lidar_scene_elm.report.drive_plots import building_figure
from lidar_scene_elm.report.page import heading, image, legend, page, side_by_side
from lidar_scene_elm.report.tables import Table
from lidar_scene_elm.training.scoring.evaluation import Evaluation, Track

_KEY = "Grey: the walls that the scans saw. Orange bars: tracked doors. "
_KEY_OF_MISTAKES = "Black dots: wrong labels, with the numbers of the mistakes below. "
_DRIFT = "Poses drift, so a long drive comes in parts."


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
