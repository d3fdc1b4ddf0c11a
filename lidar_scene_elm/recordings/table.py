"""Scan tables: a row per scan, the class first, then 181 ranges from right to left."""

from __future__ import annotations

import csv
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import SCENE_CLASSES, normalised
from lidar_scene_elm.recordings.text import as_cell, numbered_lines
from lidar_scene_elm.scan.ring import FRONT_SIZE, NO_RETURN

_QUOTE = "'"  # before a class, as in a spreadsheet: take this as text
_NUMBERS = {name: str(number) for number, name in enumerate(SCENE_CLASSES, 1)}


class Table:
    """A checked table. Its rows are read from the file again when they are needed."""

    def __init__(self, path: Path, class_names: str = "") -> None:
        """`class_names` says what class numbers mean, as in 0=room,1=corridor."""
        self.path = path
        classes = [name for name, _ in _rows(path)]
        if not classes:
            raise InputError(f"{path}: not a bag, nor a table with a class and 181 ranges a row")
        self.row_count = len(classes)
        # Numbers that start below 1 follow some other convention, and stay as they are.
        usual = {} if {"0", "-1"} & set(classes) else {n: name for name, n in _NUMBERS.items()}
        self._names = _parsed_names(class_names) if class_names else usual

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        for name, ranges in _rows(self.path):
            quoted = name.startswith(_QUOTE) and _would_change(name[1:])
            yield name[1:] if quoted else self._names.get(name, name), ranges


def write_table(file: TextIO, rows: Iterable[tuple[str, np.ndarray]], delimiter: str) -> int:
    """Write classes and uncleaned front vectors in a form that MATLAB loads; return the count."""
    writer, count = csv.writer(file, delimiter=delimiter, lineterminator="\n"), 0
    for label, ranges in rows:
        cells = [f"{value:.3f}" if value < NO_RETURN else "Inf" for value in ranges.tolist()]
        writer.writerow([_NUMBERS.get(label, _QUOTE * _would_change(label) + label), *cells])
        count += 1
    return count


def _would_change(name: str) -> bool:
    """Whether a bare name would be read as a comment, a formula or another class."""
    name = name.lstrip(_QUOTE)
    if _is_number(name.replace(",", ".")):
        return _class_name(name) != name or name in ("0", "-1", *_NUMBERS.values())
    return name.startswith(("#", "%")) or as_cell(name) != name


def _parsed_names(text: str) -> dict[str, str]:
    pairs = [pair.split("=") for pair in text.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"table_classes must look like 0=room,1=corridor, not {text!r}")
    return {_class_name(number): normalised(name) for number, name in pairs}


def _rows(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    started = False
    for number, line in numbered_lines(path):
        cells = _cells(line)
        if not started and _is_heading(cells):
            continue
        started = True
        if len(cells) != FRONT_SIZE + 1:
            raise InputError(
                f"{path}, line {number}: {len(cells)} values, where a class and "
                f"{FRONT_SIZE} ranges make {FRONT_SIZE + 1}"
            )
        try:
            ranges = np.array([float(cell or "nan") for cell in cells[1:]])
        except ValueError:
            wrong = next(cell for cell in cells[1:] if cell and not _is_number(cell))
            raise InputError(f"{path}, line {number}: {wrong!r} is not a range") from None
        yield _class_name(cells[0]), np.clip(ranges, -NO_RETURN, NO_RETURN).astype(np.float32)


def _cells(line: str) -> list[str]:
    delimiter = next((mark for mark in ";\t," if line.count(mark) > FRONT_SIZE / 2), " ")
    if delimiter == " ":
        line = " ".join(line.split())
    fields = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
    )
    cells = [cell.strip() for cell in next(fields)]
    while len(cells) > FRONT_SIZE + 1 and not cells[-1]:
        cells.pop()
    return cells[:1] + [cell.replace(",", ".") for cell in cells[1:]]


def _is_heading(cells: list[str]) -> bool:
    """A title, column names, or column numbers such as 0..180 or -90..90."""
    values = [float(cell) for cell in cells[1:] if _is_number(cell)]
    if len(values) >= FRONT_SIZE and all(b - a == 1 for a, b in itertools.pairwise(values)):
        return True
    return not _is_number(cells[0]) and len(values) < 10


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _class_name(cell: str) -> str:
    """MATLAB writes class 1 as 1.0000000e+00."""
    number = cell.replace(",", ".")
    if _is_number(number) and math.isnan(float(number)):
        return normalised("")
    if _is_number(number) and float(number).is_integer():
        return str(int(float(number)))
    return normalised(cell)
