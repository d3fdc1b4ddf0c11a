"""Where a bag's labels are kept, and changing them without losing a line of the file."""

from __future__ import annotations

import codecs
import csv
import hashlib
import io
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from lidar_scene_elm.base.errors import Conflict, InputError
from lidar_scene_elm.base.files import replacing
from lidar_scene_elm.base.labels import LABEL_FILE, UNKNOWN, check_classes, in_order, normalised
from lidar_scene_elm.recordings import bag as bags
from lidar_scene_elm.recordings.label_file import LabelFile, Layout, Span
from lidar_scene_elm.recordings.text import as_cell

Stretch = tuple[float, float, str]  # start, end and class
_HEADING = b"start,end,label\n"
_log = logging.getLogger(__name__)


def label_file_of(bag: Path) -> Path | None:
    """The newest, if a bag that was read-only has two."""
    shared, own, fallback = _label_paths(bag)
    if shared.exists() and _shares_its_folder(bag) and not (own.exists() or fallback.exists()):
        raise InputError(
            f"{shared} lies beside several bag files, so it may not describe {bag.name}; "
            f"give the folder of a split bag, or rename it to {own.name}"
        )
    usual = own if own.exists() or _shares_its_folder(bag) else shared
    files = [file for file in (usual, fallback) if file.exists()]
    newest = max(files, key=lambda file: file.stat().st_mtime_ns, default=None)
    if newest == fallback:
        _log.info("the labels of %s are those in %s", bag.name, newest)
    return newest


def _label_paths(bag: Path) -> tuple[Path, Path, Path]:
    """The folder's file, that of one bag file among several, and that of a read-only bag."""
    folder, files = bag if bag.is_dir() else bag.parent, bags.storage_files(bag)
    typed = (file for file in sorted(folder.iterdir()) if file.name.lower() == LABEL_FILE)
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    key = hashlib.sha256(repr([(f.resolve(), f.stat().st_size) for f in files]).encode())
    shared = next(typed, folder / LABEL_FILE)
    own = folder / f"{files[0].name}.{LABEL_FILE}" if len(files) == 1 else shared
    return shared, own, data / "lidar_scene_elm" / key.hexdigest()[:16] / LABEL_FILE


def _shares_its_folder(bag: Path) -> bool:
    return len(bags.parts_in(bag if bag.is_dir() else bag.parent)) > len(bags.storage_files(bag))


class LabelEditor:
    """A row that was typed, and that an edit covers or trims, stays in the file as a comment."""

    def __init__(self, bag: Path, duration: float, recorded: Sequence[Stretch] = ()) -> None:
        """`recorded` are the bag's own labels, which count until there is a file."""
        shared, own, fallback = _label_paths(bag)
        self._source = self.path = label_file_of(bag) or (
            own if _shares_its_folder(bag) else shared
        )
        if not all(os.access(p, os.W_OK) for p in (self.path.parent, self.path) if p.exists()):
            self.path = fallback
        self._duration, self._recorded = duration, recorded
        self._written: set[bytes] = set()
        # The file's contents; None for no file. Each has an id, and says what made it.
        self._states: list[tuple[bytes | None, str, str]] = []
        self._at = -1
        self.spans()

    def revision(self) -> str:
        return hashlib.sha256(repr(self._content()).encode()).hexdigest()[:20]

    def spans(self) -> list[Stretch]:
        if self._content() is None:
            return list(self._recorded)
        return [span[:3] for span in self._read().spans if span.label != UNKNOWN]

    def steps(self) -> list[dict[str, str] | None]:
        """What undo would take back, and what redo would do."""
        self._note_a_change_by_hand()
        steps: list[dict[str, str] | None] = [{"id": s[1], "what": s[2]} for s in self._states]
        return [None, *steps[1:], None][self._at : self._at + 2]

    def label(self, stretches: Sequence[Stretch], what: str, seen: str) -> None:
        """The stretches must not overlap each other. The class unknown clears one."""
        self._check(seen)
        new = sorted((round(a, 3), round(b, 3), normalised(name)) for a, b, name in stretches)
        if not new or not all(0 <= a < b <= self._duration + 1 for a, b, _ in new):
            raise InputError("a stretch must lie within the bag, and end after it starts")
        check_classes(in_order(name for *_, name in [*new, *self.spans()]), at_least=0)
        file = self._read() if (content := self._content()) else None
        layout, content = file.layout if file else Layout(), _ended(content or b"")
        if not (layout.has_a_heading or (file and file.spans)):
            content += _HEADING
        lines = content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        ending = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"

        def row(start: float, end: float, name: str, cells: Sequence[str] = ()) -> bytes:
            line = _row(layout, (start, end, name), cells) + ending
            self._written |= {line}
            return line

        for span in file.spans if file else ():
            if (parts := self._uncovered(span, new)) != [span[:2]]:
                own = lines[span.line - 1 : span.last_line]
                kept = [] if b"".join(own) in self._written else [b"# was: " + each for each in own]
                kept += [row(*part, span.label, span.cells) for part in parts]
                lines[span.line - 1 : span.last_line] = [b"".join(kept)] + [b""] * (len(own) - 1)
        for stretch in self._recorded if self._content() is None else ():
            lines += [row(*part, stretch[2]) for part in self._uncovered(stretch, new)]
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        self._write(b"".join([mark, *lines, *(row(*stretch) for stretch in new)]), new)
        self._append(what)

    def go(self, steps: int, seen: str) -> None:
        """Undo with -1, and redo with 1."""
        self._check(seen)
        if not 0 <= self._at + steps < len(self._states):
            raise InputError(f"there is nothing to {'undo' if steps < 0 else 'redo'}")
        if (content := self._states[self._at + steps][0]) is None:
            self.path.unlink()
        else:
            self._write(content, [])
        self._at += steps

    def _uncovered(self, span: Span | Stretch, new: Sequence[Stretch]) -> list[tuple[float, float]]:
        inner = (min(max(time, span[0]), span[1]) for stretch in new for time in stretch[:2])
        edges = [span[0], *inner, span[1]]
        parts = zip(edges[::2], edges[1::2], strict=True)
        return [(start, end) for start, end in parts if start < end and start <= self._duration]

    def _content(self) -> bytes | None:
        return self._source.read_bytes() if self._source.exists() else None

    def _read(self) -> LabelFile:
        return LabelFile(self._source, self._duration, may_be_empty=True)

    def _check(self, seen: str) -> None:
        if seen != self.revision():
            raise Conflict("the labels were changed elsewhere, so this was not done; look again")
        self._note_a_change_by_hand()

    def _note_a_change_by_hand(self) -> None:
        if not self._states or self._states[self._at][0] != self._content():
            self._append("the changes by hand")

    def _append(self, what: str) -> None:
        self._at += 1
        self._states[self._at :] = [(self._content(), os.urandom(8).hex(), what)]

    def _write(self, content: bytes, expected: Sequence[Stretch]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as draft:
            draft.write_bytes(content)
            spans = LabelFile(draft, self._duration, may_be_empty=True).spans if expected else []
            if lost := set(expected) - {span[:3] for span in spans}:
                raise InputError(f"{LABEL_FILE} cannot hold a class named {min(lost)[2]!r}")
        self._source = self.path


def _row(layout: Layout, stretch: Stretch, cells: Sequence[str]) -> bytes:
    """In the file's own columns, separator and decimal mark."""
    delimiter, columns, decimal, _ = layout
    row = [*cells, *[""] * (max(columns) + 1 - len(cells))]
    for column, time in zip(columns, stretch[:2], strict=False):
        row[column] = f"{time:.4f}".replace(".", decimal)  # three decimals could be thousands
    row[columns[2]] = row[columns[2]] or as_cell(stretch[2])
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerow(row)
    return text.getvalue().removesuffix("\r\n").encode()


def _ended(content: bytes) -> bytes:
    return content if content.endswith((b"\n", b"\r")) or not content else content + b"\n"
