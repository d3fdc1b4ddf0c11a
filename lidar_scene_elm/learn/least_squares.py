"""Weighted least squares over data that arrives in chunks."""

from __future__ import annotations

import numpy as np


class LeastSquares:
    """With regularisation it sums HᵀH and HᵀT. Without, it keeps the R of a QR of [H T].

    R gives the same pseudo-inverse solution as H itself, whereas HᵀH loses half the digits.
    """

    def __init__(self, regularisation: float) -> None:
        self._regularisation = regularisation
        self._left = self._right = np.empty((0, 0))

    def add(self, hidden: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        """Overwrites `hidden`."""
        if (weights != 1).any():
            roots = np.sqrt(weights, dtype=hidden.dtype)[:, None]
            hidden *= roots
            targets = targets * roots
        neurons, first = hidden.shape[1], not self._left.size
        if not self._regularisation:
            earlier = [] if first else [[self._left, self._right]]
            stacked = np.block([*earlier, [hidden, targets]]).astype(float)
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
            self._left, self._right = triangle[:neurons, :neurons], triangle[:neurons, neurons:]
            return
        if first:
            self._left = self._regularisation * np.eye(neurons)
            self._right = np.zeros((neurons, targets.shape[1]))
        self._left += hidden.T @ hidden  # numpy sees the symmetry, and does half the work
        self._right += (targets.T @ hidden).T

    def solve(self) -> np.ndarray:
        if self._regularisation:
            return np.linalg.solve(self._left, self._right)
        return np.linalg.pinv(self._left, rcond=1e-12) @ self._right
