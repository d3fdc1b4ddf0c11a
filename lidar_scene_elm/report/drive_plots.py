"""A drive as a plan: its path over the walls that it saw, with doors and mistakes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from lidar_scene_elm.base.labels import DOORWAY, UNKNOWN
from lidar_scene_elm.report.plots import Colours
from lidar_scene_elm.training.scoring.evaluation import Track, WrongRun
from lidar_scene_elm.world.motion import driven_along

_PART_METRES, _MOST_PARTS = 50.0, 12  # drift smears the walls of a longer part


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
    for door in {door.id: door for scan, door in seen.doors if scan in scans}.values():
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
