"""Marked cells, widened or narrowed by a square. Whole-array shifts beat scipy's filters."""

from __future__ import annotations

import numpy as np


def widened(marked: np.ndarray, side: int) -> np.ndarray:
    """The cells with a marked one in the square round them."""
    for _ in range(2):  # along the columns, then the rows
        marked, before = marked.copy(order="K"), marked
        for step in range(1, side // 2 + 1):
            marked[step:] |= before[:-step]
        for step in range(1, side - side // 2):
            marked[:-step] |= before[step:]
        marked = marked.T
    return marked


def narrowed(marked: np.ndarray, side: int) -> np.ndarray:
    """The cells whose whole square is marked."""
    return ~widened(~marked, side)
