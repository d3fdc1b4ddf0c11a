"""YAML that people edit: every value is text until it is asked for, and errors name their line."""

from __future__ import annotations

import logging
import math
import re
from pathlib import Path

import yaml

from lidar_scene_elm.base.errors import InputError

_log = logging.getLogger(__name__)
_LARGEST_FILE = 20 * 2**20  # bytes; a thousand places take a hundredth of it


class YamlNode:
    """One node of a file. YAML's own guesses would turn 007 into 7, and no into false."""

    def __init__(self, path: Path, node: yaml.Node | None) -> None:
        self._path, self._node = path, node

    @classmethod
    def read(cls, path: Path) -> YamlNode:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} passes the limit of {_LARGEST_FILE >> 20} MiB")
        try:
            return cls(path, yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.BaseLoader))
        except yaml.MarkedYAMLError as error:
            mark = error.context_mark if "simple key" in str(error.context) else error.problem_mark
            line = f", line {mark.line + 1}" if mark else ""
            hint = "indent with spaces, and put text with : # [ or { in a pair of double quotes"
            raise InputError(f"{path}{line}: {error.problem}; {hint}") from error
        except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(
                f"{path} is not YAML text in UTF-8, or has an impossible \\U escape"
            ) from error

    def error(self, cause: str) -> InputError:
        line = f", line {self._node.start_mark.line + 1}" if self._node else ""
        return InputError(f"{self._path}{line}: {cause}")

    def entries(self) -> dict[str, YamlNode]:
        """Those of a mapping that have a value."""
        if self._node and not isinstance(self._node, yaml.MappingNode):
            raise self.error("expected entries such as `key: value`")
        found: dict[str, YamlNode] = {}
        for key, value in self._node.value if self._node else ():
            name = YamlNode(self._path, key)
            if name.text() in found:
                raise name.error(f"{name.text()!r} is given twice")
            if value.value != "" or value.style:
                found[name.text()] = YamlNode(self._path, value)
        return found

    def entry(self, key: str) -> YamlNode:
        if found := self.entries().get(key):
            return found
        raise self.error(f"there is no {key!r} entry")

    def items(self, count: int | None = None) -> list[YamlNode]:
        if not isinstance(self._node, yaml.SequenceNode) or count not in (
            None,
            len(self._node.value),
        ):
            raise self.error(f"expected a list{f' of {count} values' if count else ''}")
        return [YamlNode(self._path, node) for node in self._node.value]

    def text(self) -> str:
        if not isinstance(self._node, yaml.ScalarNode):
            raise self.error("expected text; put it in double quotes")
        text = str(self._node.value).strip()
        if text[:1] in ("“", "„", "‘") and not self._node.style:
            raise self.error('these are typographic quotes; use plain ones: "')
        return text

    def name(self) -> str:
        """Text in which a # is more likely to be meant than to start a comment."""
        text = self.text()
        if isinstance(self._node, yaml.ScalarNode) and not self._node.style:
            mark = self._node.end_mark
            start = mark.pointer or 0
            rest = (mark.buffer or "")[start : start + 200].partition("\n")[0]
            advice = "YAML takes # for a comment; put the name in double quotes"
            if re.fullmatch(r" #(\S.*| (\d+\w?|\w\d*)\s*)", rest.rstrip("\0")):
                raise self.error(advice)
            if rest.lstrip().startswith("#"):
                _log.warning("%s", self.error(f"this is read as {text!r}, since {advice}"))
        return text

    def number(self, low: float = -1e9, high: float = 1e9) -> float:
        try:
            value = float(self.text())
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            limits = f" from {low:g} to {high:g}" if high < 1e9 else ""
            raise self.error(f"expected a number{limits}, not {self.text()!r}")
        return value

    def whole_number(self, low: int, high: int) -> int:
        if not (value := self.number(low, high)).is_integer():
            raise self.error(f"expected a whole number, not {self.text()!r}")
        return int(value)
