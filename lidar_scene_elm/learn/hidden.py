"""An ELM's fixed random hidden layer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lidar_scene_elm.errors import InputError

_SAMPLE_ROWS = 4000


def _sigmoid(sums: np.ndarray) -> np.ndarray:
    sums *= 0.5
    np.tanh(sums, out=sums)  # unlike exp, it cannot overflow
    sums *= 0.5
    sums += 0.5
    return sums


# Each may overwrite its argument.
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sigmoid": _sigmoid,
    "sine": lambda sums: np.sin(sums, out=sums),
    "hard_limit": lambda sums: (sums >= 0).astype(sums.dtype),
    "triangular": lambda sums: np.maximum(1 - np.abs(sums), 0),
    "radial_basis": lambda sums: np.exp(-np.square(np.clip(sums, -6, 6))),
    "tanh": lambda sums: np.tanh(sums, out=sums),
    "relu": lambda sums: np.maximum(sums, 0, out=sums),
}


@dataclass(frozen=True)
class HiddenLayer:
    """activation(inputs @ weights + biases), in the precision of its weights."""

    weights: np.ndarray
    biases: np.ndarray
    activation: str

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            names = ", ".join(ACTIVATIONS)
            raise InputError(f"activation must be one of {names}, not {self.activation!r}")

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        sums = np.asarray(inputs, self.weights.dtype) @ self.weights
        sums += self.biases
        return ACTIVATIONS[self.activation](sums)

    @classmethod
    def classic(
        cls, inputs: int, neurons: int, activation: str, rng: np.random.Generator
    ) -> HiddenLayer:
        """Weights in -1..1 and biases in 0..1, whatever the scale of the inputs."""
        return cls(rng.uniform(-1, 1, (inputs, neurons)), rng.uniform(0, 1, neurons), activation)

    @classmethod
    def standardised(
        cls,
        sample: np.ndarray,
        neurons: int,
        activation: str,
        rng: np.random.Generator,
        shape: np.ndarray | None = None,
    ) -> HiddenLayer:
        """Give each neuron's sum a spread of 1 on the sample, and a zero at one of its rows.

        The inputs' scales are folded into the weights. `shape` multiplies the random directions.
        """
        sample = np.asarray(thinned(sample), np.float32)
        directions = rng.standard_normal((sample.shape[1], neurons), np.float32)
        weights = (directions if shape is None else shape @ directions) / _spread(sample)[:, None]
        sums = sample @ weights
        scale = _spread(sums)
        biases = -sums[rng.integers(len(sample), size=neurons), np.arange(neurons)]
        return cls((weights / scale).astype(np.float32), biases / scale, activation)

    def astype(self, precision: type) -> HiddenLayer:
        return HiddenLayer(
            self.weights.astype(precision), self.biases.astype(precision), self.activation
        )

    def telling_directions(self, sample: np.ndarray, output_weights: np.ndarray) -> np.ndarray:
        """A `shape` that favours the directions in which a fitted ReLU ELM's answer changes."""
        sample = thinned(sample)
        active, weights = self(sample) > 0, self.weights.T * _spread(sample)
        slopes = np.concatenate([(active * column) @ weights for column in output_weights.T])
        strengths, directions = np.linalg.eigh(slopes.T.astype(np.float64) @ slopes)
        # The symmetric root does not depend on the signs that eigh happens to choose.
        return (directions * np.maximum(strengths, 0) ** 0.4) @ directions.T


def thinned(rows: np.ndarray, limit: int = _SAMPLE_ROWS) -> np.ndarray:
    """At most `limit` rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(limit, len(rows))).astype(np.intp)]


def _spread(rows: np.ndarray) -> np.ndarray:
    """Each column's standard deviation; 1 where it is constant but for rounding."""
    spread = rows.std(axis=0, dtype=np.float64)
    return np.where(spread > 1e-6 * np.abs(rows).max(axis=0), spread, 1).astype(np.float32)
