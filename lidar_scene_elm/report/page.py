"""The parts of a self-contained HTML page. All text is escaped here."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from matplotlib.figure import Figure

from lidar_scene_elm.report.tables import Table

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em;
       color: #1a1a1a; background: #fff; overflow-wrap: anywhere }
img { max-width: 100% }
.wide { overflow-x: auto }
.wide img, .labelled { min-width: 760px }
.labelled { position: relative; width: fit-content; line-height: 0 }
.labelled span { position: absolute; transform: translate(-50%, -50%); white-space: nowrap;
                 font-size: 13px; line-height: 1; text-shadow: 0 0 3px #fff, 0 0 3px #fff }
.parts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)) }
.tables { display: flex; flex-wrap: wrap; gap: 1.5em 3em; align-items: start; overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
caption { font-weight: 600; text-align: left; padding-bottom: .3em }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #ddd }
td { max-width: 32em }
.words { text-align: left }
tr > :first-child { text-align: left; padding-left: 0 }
.swatch { display: inline-block; width: .9em; height: .9em; margin: 0 .3em -.1em 1em }
.swatch:first-child { margin-left: 0 }
@media (max-width: 600px) {
  body { font-size: 13px; padding: 0 .5em }
  table { font-size: 12px }
  th, td { padding: .2em .35em }
}
"""


def page(title: str, parts: Iterable[str]) -> str:
    lines = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{escape(title)}</h1>",
        *parts,
        "</body></html>",
    ]
    return "\n".join(lines)


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def legend(names: Iterable[str], colours: Mapping[str, str]) -> str:
    swatches = (
        f'<span class="swatch" style="background:{colours[name]}"></span>{escape(name)}'
        for name in names
    )
    return f"<p>{''.join(swatches)}</p>"


def side_by_side(tables: Iterable[Table]) -> str:
    return f'<div class="tables">{"".join(map(_table, tables))}</div>'


def image(figure: Figure, description: str, *, crop: bool = True) -> str:
    picture = io.BytesIO()
    save_figure(figure, picture, "png", crop=crop)
    data = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'


def wide(picture: str) -> str:
    """On a phone it scrolls sideways, so that its text stays readable."""
    return f'<div class="wide">{picture}</div>'


def labelled_image(figure: Figure, description: str, names: Iterable[tuple[complex, str]]) -> str:
    """Names at points of the first axes become the page's text: a browser has every script."""
    picture, axes = image(figure, description, crop=False), figure.axes[0]
    onto = axes.transData + figure.transFigure.inverted()
    placed = ((onto.transform((point.real, point.imag)), name) for point, name in names)
    spans = (
        f'<span style="left:{x:.2%};top:{1 - y:.2%}">{escape(name)}</span>'
        for (x, y), name in placed
        if 0 < x < 1 and 0 < y < 1  # a typed pose may lie anywhere
    )
    return wide(f'<div class="labelled">{picture}{"".join(spans)}</div>')


def save_figure(figure: Figure, file: Any, picture_format: str, *, crop: bool = True) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(file, format=picture_format, bbox_inches="tight" if crop else None)


def _table(table: Table) -> str:
    """Columns of numbers are set to the right, and those of words to the left."""
    columns = zip(*table.rows[1:] or table.rows, strict=True)
    styles = [
        (
            ' class="words"'
            if all(not cell[:1].isdigit() and cell[:1] not in ("-", "–") for cell in column)
            else ""
        )
        for column in columns
    ]
    rows = [
        "".join(
            f"<{tag}{style}>{escape(cell)}</{tag}>" for cell, style in zip(row, styles, strict=True)
        )
        for tag, row in [("th", table.rows[0]), *(("td", row) for row in table.rows[1:])]
    ]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><caption>{escape(table.title)}</caption>{body}</table>"
