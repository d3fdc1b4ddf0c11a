"""The pictures: polar plots, timelines and driven paths."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN, colours_of, in_order
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.scan.ring import BEARINGS, FAR, FRONT_SIZE, NO_RETURN
from lidar_scene_elm.scan.sweep import Observation
from lidar_scene_elm.scoring.evaluation import Mistake, Track

Colours = Mapping[str, str]

_MISTAKES_PER_ROW = 4
_LONGEST_SCAN_SECONDS = 3.0


def class_plots(by_class: Mapping[str, Sequence[Observation]], count: int) -> Figure:
    """A row for each class: some scans before cleaning, and the same ones after."""
    names = [*in_order(by_class), *([UNKNOWN] if UNKNOWN in by_class else [])]
    colours = colours_of(names)
    figure = Figure(figsize=(10, 4.6 * len(names)), constrained_layout=True)
    for row, name in enumerate(names):
        before = _polar(figure, (len(names), 2, 2 * row + 1), f"{name}: as measured")
        after = _polar(figure, (len(names), 2, 2 * row + 2), f"{name}: cleaned")
        for index in thinned(np.arange(len(by_class[name])), count):
            scan, style = by_class[name][index], {"color": colours[name], "lw": 0.9}
            if name == UNKNOWN:
                style["color"] = "#555555"
            before.plot(BEARINGS[:FRONT_SIZE], np.where(scan.raw < NO_RETURN, scan.raw, 0), **style)
            after.plot(BEARINGS[:FRONT_SIZE], scan.ring[:FRONT_SIZE], **style)
            if scan.has_rear:
                after.plot(BEARINGS[FRONT_SIZE:], scan.ring[FRONT_SIZE:], ".", ms=1.5, **style)
    figure.suptitle("Ahead is up. Left: no return is drawn at 0 m. Right: dots are the rear.")
    return figure


def mistake_plots(
    mistakes: Sequence[Mistake], colours: Colours, lengths: Sequence[int] = ()
) -> Figure:
    """`lengths` are the scans that each mistake lasted."""
    rows = -(-len(mistakes) // _MISTAKES_PER_ROW)
    figure = Figure(figsize=(11, 3.2 * rows), constrained_layout=True)
    for number, (recording, time, answer, ring) in enumerate(mistakes, 1):
        lasted = f", scans: {lengths[number - 1]}" if lengths else ""
        title = (
            f"{number}. {recording[:14]}, {time:.0f} s{lasted}\n"
            f"{answer.truth[:14]}; said {answer.label[:14]} ({answer.confidence:.0%})"
        )
        axes = _polar(figure, (rows, _MISTAKES_PER_ROW, number), title, reach=6)
        axes.fill(BEARINGS, np.where(ring < FAR, ring, 0), color=colours[answer.label], alpha=0.35)
        axes.plot(BEARINGS[ring < FAR], ring[ring < FAR], "k.", ms=1.5)
    return figure


def timeline(track: Track, colours: Colours) -> Figure:
    figure = Figure(figsize=(11, 1.6), constrained_layout=True)
    axes: Any = figure.add_subplot()
    times = np.array(track.times)
    gaps = np.diff(times, append=times[-1] + 0.1)
    ends = times + np.where(gaps > _LONGEST_SCAN_SECONDS, np.median(gaps), gaps)
    stretches = np.cumsum(np.roll(gaps > _LONGEST_SCAN_SECONDS, 1))
    bars = dict(zip(("predicted", "true"), _predicted_and_true(track), strict=True))
    if set(bars["true"]) == {UNKNOWN}:
        del bars["true"]
    for height, labels in enumerate(bars.values()):
        spans: dict[str, list[tuple[float, float]]] = {}
        keys = list(zip(labels, stretches, strict=True))
        for (label, _), run in itertools.groupby(range(len(times)), keys.__getitem__):
            scans = list(run)
            spans.setdefault(label, []).append((times[scans[0]], ends[scans[-1]] - times[scans[0]]))
        for label, parts in spans.items():
            axes.broken_barh(parts, (height - 0.45, 0.9), color=colours[label], lw=0)
    axes.set(yticks=range(len(bars)), yticklabels=list(bars), xlabel="seconds")
    return figure


def speed_timeline(
    times: Sequence[float], distances: Sequence[float], percents: Sequence[float]
) -> Figure:
    figure = Figure(figsize=(11, 3.2), constrained_layout=True)
    above, below = figure.subplots(2, sharex=True)
    above.plot(
        times, np.where(np.isfinite(distances), distances, np.nan), color=colours_of([])[DOORWAY]
    )
    above.set(ylabel="door ahead, m", ylim=(0, 3))
    below.step(times, percents, "k", where="post", lw=1)
    below.set(ylabel="speed limit, %", ylim=(0, 105), xlabel="seconds")
    return figure


def _predicted_and_true(track: Track) -> tuple[list[str], list[str]]:
    return [each.label for each in track.answers], [each.truth for each in track.answers]


def _polar(figure: Figure, place: tuple[int, int, int], title: str, reach: float = FAR) -> Any:
    axes: Any = figure.add_subplot(*place, projection="polar")
    axes.set_theta_zero_location("N")
    axes.set_thetagrids([0, 90, 180, 270], ["ahead", "left", "behind", "right"], fontsize=8)
    axes.set_rgrids(np.arange(2, reach, 2), fmt="%g m", fontsize=7)
    axes.set_rlim(0, reach * 1.02)
    axes.set_title(title.replace("$", r"\$"), fontsize=10)  # $ would start a formula
    return axes
