"""Progress of long work, as log lines."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 2.0  # often enough to show life, and no flood
_log = logging.getLogger(__name__)


def counted(items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    """Pass the items on, and say every few seconds how far they are."""
    due = time.monotonic() + _SECONDS_BETWEEN_LINES
    for done, item in enumerate(items):
        if time.monotonic() > due:
            _log.info("%s: %d of %d", what, done, total)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
        yield item
