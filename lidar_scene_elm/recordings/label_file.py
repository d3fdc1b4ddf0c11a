"""labels.csv: spans of a bag's time, each with a class."""

from __future__ import annotations

import bisect
import csv
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN, normalised
from lidar_scene_elm.recordings.text import from_cell, numbered_lines

_NAMES = {
    "start": ("start", "begin", "from"),
    "end": ("end", "stop", "to"),
    "label": ("label", "class", "place"),
}
_HARMLESS = {"s", "sec", "secs", "seconds", "time", "t", "in", "hh", "h", "mm", "ss", "name"}
_NO_TIMES = {"duration", "length", "frame", "frames", "id", "index", "scan", "ms", "min", "minutes"}
_ADVICE = "name the columns start, end and label, with times in seconds"

_DELIMITERS = (";", "\t", ",")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?)\s*s?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# Only what comes before the first such line is a title. 0-10,room is none, nor is 0 10 room.
_LIKE_A_SPAN = re.compile(
    r"""\s*\d[\d\s.:–-]*[,;\t]\s*\w+\W*$"""
    r"""|[\s"]*-?[.,]?\d[\d.,:e]*\s*s?[\s,;"]+-?[.,]?\d[\d.,:e]*\s*s?[\s,;"]"""
    r"""|([^,;\t]*[,;\t])?[\s"]*\d[\d.:]*[\s"]*[,;\t][^,;\t]*[,;\t]"""
)
_TWO_FIELDS = re.compile(rf"({'|'.join(SCENE_CLASSES)})\s*[,;\t]")
_SEPARATE = "separate the fields by commas, and not by spaces"
_TOO_MANY = (
    "too many fields; name the columns start, end and label in a first line, "
    "and with decimal commas separate the fields by semicolons"
)
_LONE_QUOTE = "a quotation mark has no partner"
_SUMMARY = re.compile(r"((grand|sub) ?-?)?totals?\b.*|sum|summe|gesamt|somme|average", re.I)
_REMARK = re.compile(r"\s#(?!\d).*")  # but "room #2" is a name
_ROUNDING_UP = 1.0
_log = logging.getLogger(__name__)


def columns_named(cells: list[str]) -> list[int] | None:
    """None if these cells are no heading. A heading that leaves a doubt is refused."""
    words = [re.findall(r"[a-z]+", cell.lower()) for cell in cells]
    if len(cells) < 3 or any(re.match(r"[-.,]?\d", cell) for cell in cells):
        return None
    found = [_column(cells, words, names) for names in _NAMES.values()]
    if None not in found:
        return [column for column in found if column is not None]
    hinted = [any(each[:1] == [names[0]] for each in words) for names in _NAMES.values()]
    in_order = all(column in (None, number) for number, column in enumerate(found))
    doubtful = all(words[:3]) and _NO_TIMES & {*words[0], *words[1], *words[2]}
    if doubtful or (sum(hinted) > 1 and not in_order):
        missing = " and ".join(
            name for name, column in zip(_NAMES, found, strict=True) if column is None
        )
        raise InputError(f"no column is named {missing}; {_ADVICE}")
    return None


def _column(cells: list[str], words: list[list[str]], names: tuple[str, ...]) -> int | None:
    """The exact name first, and then one with a unit, such as `Start (s)`."""
    for name in names:
        for extra in (set(), _HARMLESS):
            matches = [
                n for n, each in enumerate(words) if each[:1] == [name] and {*each[1:]} <= extra
            ]
            if len(matches) > 1:
                both = " and ".join(repr(cells[each]) for each in matches)
                raise InputError(f"either of {both} could be the {names[0]}; {_ADVICE}")
            if matches:
                return matches[0]
    return None


class Span(NamedTuple):
    start: float
    end: float
    label: str
    line: int
    last_line: int
    cells: list[str]


class Layout(NamedTuple):
    delimiter: str = ","
    columns: Sequence[int] = (0, 1, 2)  # of start, end and label
    decimal: str = "."
    has_a_heading: bool = False


class LabelFile:
    """A span holds its start and not its end. Time that no span covers is unknown."""

    def __init__(self, path: Path, duration: float, *, may_be_empty: bool = False) -> None:
        lines = list(numbered_lines(path))
        self.layout, spans = _read_spans(path, lines) if lines else (Layout(), [])
        if not (spans or may_be_empty):
            raise InputError(f"{path} has no rows of start,end,label")
        self.spans = sorted(spans)
        self._starts = [span.start for span in self.spans]
        for first, second in itertools.pairwise(self.spans):
            if second.start < first.end:
                earlier, later = sorted((first.line, second.line))
                raise InputError(f"{path}, line {later}: the span overlaps line {earlier}")
        for span in self.spans:
            where, length = f"{path}, line {span.line}", f"which lasts {duration:.1f} s"
            if span.start > duration:
                raise InputError(
                    f"{where}: the span at {span.start:g} s is outside the bag, {length}"
                )
            if span.end > duration + _ROUNDING_UP:
                _log.warning(
                    "%s: the span ends at %g s, outside the bag, %s", where, span.end, length
                )

    def label_at(self, time: float) -> str:
        index = bisect.bisect_right(self._starts, time) - 1
        return self.spans[index].label if index >= 0 and time < self.spans[index].end else UNKNOWN


def _read_spans(path: Path, lines: list[tuple[int, str]]) -> tuple[Layout, list[Span]]:
    delimiter, columns, heading = _find_layout(path, lines)
    first = next((n for n, (_, line) in enumerate(lines) if _LIKE_A_SPAN.match(line)), len(lines))
    names = _cells(lines[heading][1], delimiter) if heading is not None else []
    start = first if heading is None else min(first, heading)
    rows = [row for row in _rows(path, lines[start:], delimiter, columns) if row[2] != names]
    rows = [row for row in rows if not _is_summary(path, row[0], row[2], columns)]
    times = [cells[column] for *_, cells in rows for column in columns[:2] if column < len(cells)]
    decimal = "," if delimiter != "," and any("," in time for time in times) else "."
    spans = []
    for number, last, cells in rows:
        try:
            if any(cells[max(len(names), max(columns) + 1) :]) and _TIME.fullmatch(
                cells[columns[2]]
            ):
                raise InputError(_TOO_MANY)
            spans.append(Span(*_span(cells, columns, decimal), number, last, cells))
        except InputError as error:
            hint = f"; also, {_LONE_QUOTE}" * (dict(lines)[number].count('"') % 2)
            raise InputError(f"{path}, line {number}: {error}{hint}") from None
    return Layout(delimiter, columns, decimal, heading is not None), spans


def _is_summary(path: Path, number: int, cells: list[str], columns: list[int]) -> bool:
    """A spreadsheet's last row, whose sums could pass for a span."""
    has_label = columns[2] < len(cells) and re.search(r"[^\W\d]", cells[columns[2]])
    telling = columns if has_label else [0, *columns]  # a note beside a class is only a note
    words = (cells[column].rstrip(": ") for column in telling if column < len(cells))
    if word := next(filter(_SUMMARY.fullmatch, words), ""):
        _log.warning("%s, line %d: the row %r is taken for a sum, and skipped", path, number, word)
    return bool(word)


def _find_layout(path: Path, lines: list[tuple[int, str]]) -> tuple[str, list[int], int | None]:
    """The delimiter, the three columns, and the index of the line that names them."""
    for index, (number, line) in enumerate(lines):
        for delimiter in _DELIMITERS:
            try:
                if columns := columns_named(_cells(line, delimiter)):
                    return delimiter, columns, index
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    for _, line in lines:
        for delimiter in _DELIMITERS:
            cells = _cells(line, delimiter)
            if len(cells) >= 3 and any(_TIME.fullmatch(cell) for cell in cells[:2]):
                return delimiter, [0, 1, 2], None
    raise InputError(f"{path} has no rows of start,end,label; {_SEPARATE}")


def _rows(
    path: Path, lines: list[tuple[int, str]], delimiter: str, columns: list[int]
) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's first and last line, and its cells. A quoted note may run over several lines."""
    texts = (line + "\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    while reader.line_num < len(lines):
        first = reader.line_num
        number = lines[first][0]
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        own = [line for _, line in lines[first : reader.line_num]]
        is_open = len(own) > 1 and "".join(own).count('"') % 2
        if is_open or any(_has_times(line, delimiter, columns) for line in own[1:]):
            raise InputError(f"{path}, line {number}: {_LONE_QUOTE}")
        yield number, lines[reader.line_num - 1][0], cells


def _has_times(line: str, delimiter: str, columns: list[int]) -> bool:
    readings = (_cells(each, delimiter) for each in (line, line.replace('"', "")))
    return any(
        all(column < len(cells) and _TIME.fullmatch(cells[column]) for column in columns[:2])
        for cells in readings
    )


def _cells(line: str, delimiter: str) -> list[str]:
    fields = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
    )
    return [cell.strip() for cell in next(fields)]


def _span(cells: list[str], columns: list[int], decimal: str) -> tuple[float, float, str]:
    if len(cells) <= max(columns) or not cells[columns[2]]:
        hint = _SEPARATE if " " in cells[0] else f"write {UNKNOWN} to skip a span"
        raise InputError(f"expected start, end and label; {hint}")
    start, end = (_seconds(cells[column], decimal) for column in columns[:2])
    if end <= start:
        raise InputError(
            f"the span is reversed or empty: it starts at {start:g} s, ends at {end:g} s"
        )
    label = _REMARK.sub("", cells[columns[2]]).rstrip(",; \t")
    if label.count('"') % 2 and not re.search(r'\d"', label):  # 30" is a width
        raise InputError(f"{label!r} is no class")
    if _TWO_FIELDS.match(label.lower()):
        raise InputError(f"{label!r} holds two fields; use one kind of separator throughout")
    return start, end, normalised(from_cell(label))


def _seconds(text: str, decimal: str) -> float:
    match, grouped = _TIME.fullmatch(text.lower()), _GROUPED.fullmatch(text)
    if text.startswith("-") and _TIME.fullmatch(text[1:]):
        raise InputError(f"{text} is outside the bag, whose time starts at 0")
    if not match:
        raise InputError(f"{text!r} is not a time; write seconds (75.5) or mm:ss (1:15.5)")
    if grouped and grouped[1] != decimal:
        raise InputError(f"{text!r} may be thousands or a fraction; write it without grouping")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    if match[2] and seconds >= 60:
        raise InputError(f"{text!r} is not a time; a minute has 60 seconds")
    return round(3600 * hours + 60 * minutes + seconds, 9)  # so that 1:08.04 equals 68.04
