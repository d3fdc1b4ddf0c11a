"""One self-contained HTML page."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.base.labels import UNKNOWN, in_order
from lidar_scene_elm.base.palette import colours_of
from lidar_scene_elm.report import plots
from lidar_scene_elm.report.tables import Table
from lidar_scene_elm.training.evaluation import Evaluation

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em;
       color: #1a1a1a; background: #fff; overflow-wrap: anywhere }
img { max-width: 100% }
.tables { display: flex; flex-wrap: wrap; gap: 1.5em 3em; align-items: start; overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
caption { font-weight: 600; text-align: left; padding-bottom: .3em }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #ddd }
tr > :first-child { text-align: left; padding-left: 0 }
.swatch { display: inline-block; width: .9em; height: .9em; margin: 0 .3em -.1em 1em }
.swatch:first-child { margin-left: 0 }
"""


def write_report(
    path: str | Path, title: str, tables: Iterable[Table], evaluation: Evaluation | None
) -> None:
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{escape(title)}</h1>",
        f'<div class="tables">{"".join(map(_table, tables))}</div>',
        *(_pictures(evaluation) if evaluation else ()),
        "</body></html>",
    ]
    with replacing(path) as draft:
        draft.write_text("\n".join(parts), encoding="utf-8", errors="replace")


def save_figure(figure: Figure, file: Any, picture_format: str) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(file, format=picture_format, dpi=100, bbox_inches="tight")


def _pictures(evaluation: Evaluation) -> Iterator[str]:
    tracks = [track for track in evaluation.tracks if track.times]
    shown = {name for track in tracks for answer in track.answers for name in answer[:2]}
    names = [*in_order(map(str, shown)), UNKNOWN]
    colours = colours_of(evaluation.classes, names)
    legend = "".join(
        f'<span class="swatch" style="background:{colours[name]}"></span>{escape(name)}'
        for name in names
    )
    for track in tracks:
        yield f"<h2>{escape(track.name)}</h2><p>{legend}</p>"
        yield _image(plots.timeline(track, colours), "True and predicted labels over time")
        if any(position is not None for position in track.positions):
            yield _image(plots.driven_path(track, colours), "The driven path, coloured by label")
    if evaluation.mistakes:
        yield "<h2>The most confident mistakes</h2>"
        yield _image(plots.mistake_plots(evaluation.mistakes, colours), "Scans labelled wrongly")


def _table(table: Table) -> str:
    rows = [
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in [("th", table.rows[0]), *(("td", row) for row in table.rows[1:])]
    ]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><caption>{escape(table.title)}</caption>{body}</table>"


def _image(figure: Figure, description: str) -> str:
    picture = io.BytesIO()
    save_figure(figure, picture, "png")
    data = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{data}">'
