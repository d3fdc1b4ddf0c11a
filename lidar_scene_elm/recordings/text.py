"""Text files that people edit, and text that spreadsheets will open."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from lidar_scene_elm.base.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@")
_COMMENT = re.compile(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]))")  # a spreadsheet's #REF! starts none


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators and are no comment, with their numbers."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise UnicodeError
                if line.strip().strip(',;\t "') and not _COMMENT.match(line):
                    yield number, line.rstrip("\n")
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text, nor a bag; save a spreadsheet as CSV UTF-8"
        ) from None


def as_cell(text: str) -> str:
    """Keep a spreadsheet from running a class name as a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
