"""Marked cells: widened, narrowed, and their distance. Whole-array shifts beat scipy's filters."""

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


def clearance(blocked: np.ndarray, limit: int) -> np.ndarray:
    """Each cell's distance to the nearest blocked cell, in cells, up to `limit`."""
    squares = (~blocked).astype(np.min_scalar_type(2 * limit**2)) * limit**2
    for _ in range(2):  # along the columns, then the rows; the limit makes this quicker than scipy
        squares, before = squares.copy(order="K"), squares
        for step in range(1, limit):
            further = before + before.dtype.type(step**2)
            np.minimum(squares[step:], further[:-step], out=squares[step:])
            np.minimum(squares[:-step], further[step:], out=squares[:-step])
        squares = squares.T
    return np.sqrt(squares, dtype=np.float32)
