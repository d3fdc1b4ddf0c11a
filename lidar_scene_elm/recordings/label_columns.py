"""Which columns of a labels.csv hold the start, the end and the label."""

from __future__ import annotations

import re

from lidar_scene_elm.base.errors import InputError

_NAMES = {
    "start": ("start", "begin", "from"),
    "end": ("end", "stop", "to"),
    "label": ("label", "class", "place"),
}
_HARMLESS = {"s", "sec", "secs", "seconds", "time", "t", "in", "hh", "h", "mm", "ss", "name"}
_NO_TIMES = {"duration", "length", "frame", "frames", "id", "index", "scan", "ms", "min", "minutes"}
_ADVICE = "name the columns start, end and label, with times in seconds"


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
