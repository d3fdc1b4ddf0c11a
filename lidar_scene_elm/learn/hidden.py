"""An ELM's fixed random hidden layer."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lidar_scene_elm.base.errors import InputError

_SAMPLE_ROWS = 4000  # enough to measure a spread
_BLOCK_SIZE = 64  # sums; part of the file format, as `HiddenLayer` tells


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
    """activation(inputs @ weights + biases), in the precision of its weights.

    A large layer keeps its weights as two factors, which are far less to read for each answer.
    `projection` [inputs, blocks × 64] mixes the inputs into blocks of 64 random sums. The `fan`
    [64, neurons per block] then fans each block out into many neurons. Together the blocks are
    longer than the inputs, so they lose nothing. Without a fan, `projection` is the weights.
    """

    projection: np.ndarray
    biases: np.ndarray
    activation: str
    fan: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            names = ", ".join(ACTIVATIONS)
            raise InputError(f"activation must be one of {names}, not {self.activation!r}")

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        sums = self._fanned(np.asarray(inputs, self.projection.dtype) @ self.projection)
        sums += self.biases
        return ACTIVATIONS[self.activation](sums)

    def first(self, neurons: int) -> HiddenLayer:
        """Those neurons alone, or all if it has no more."""
        projection = self.projection[:, :neurons] if self.fan is None else self.projection
        return HiddenLayer(projection, self.biases[:neurons], self.activation, self.fan)

    @property
    def weights(self) -> np.ndarray:
        """A row for each input and a column for each neuron."""
        return self._fanned(self.projection)

    def _fanned(self, projected: np.ndarray) -> np.ndarray:
        """[..., blocks × 64] gives [..., neurons]."""
        if self.fan is None:
            return projected
        block_size, neurons_per_block = self.fan.shape
        sums = projected.reshape(-1, block_size) @ self.fan
        width = projected.shape[-1] // block_size * neurons_per_block
        return sums.reshape(*projected.shape[:-1], width)[..., : len(self.biases)]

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
        """Give each neuron's sum a spread near 1 on the sample, and a zero at one of its rows.

        The inputs' scales are folded into the weights. `shape` [inputs, inputs] multiplies the
        random directions.
        """
        sample = np.asarray(thinned(sample), np.float32)
        inputs, columns, fan = sample.shape[1], neurons, None
        blocks = inputs // _BLOCK_SIZE + 2
        worth_factoring = inputs > 2 * _BLOCK_SIZE and neurons > 4 * blocks * _BLOCK_SIZE
        if worth_factoring:
            columns = blocks * _BLOCK_SIZE
            fan = rng.standard_normal((_BLOCK_SIZE, math.ceil(neurons / blocks)), np.float32)
            fan /= np.linalg.norm(fan, axis=0)
        directions = rng.standard_normal((inputs, columns), np.float32)
        if shape is not None:
            directions = (shape @ directions).astype(np.float32)
        projection = directions / _spread(sample)[:, None]
        projection /= _spread(sample @ projection)
        layer = cls(projection, np.zeros(neurons, np.float32), activation, fan)
        anchors = sample[rng.integers(len(sample), size=neurons)]  # [neurons, inputs]
        return replace(layer, biases=-(anchors * layer.weights.T).sum(axis=1))

    def astype(self, precision: type) -> HiddenLayer:
        fan: np.ndarray | None = None if self.fan is None else self.fan.astype(precision)
        return HiddenLayer(
            self.projection.astype(precision), self.biases.astype(precision), self.activation, fan
        )

    def telling_directions(self, sample: np.ndarray, output_weights: np.ndarray) -> np.ndarray:
        """A `shape` that favours the directions in which a fitted ReLU ELM's answer changes.

        It is a power of the slopes' mean outer product, as in recursive feature machines.
        """
        sample = thinned(sample)
        active = self(sample) > 0  # [rows, neurons]
        weights = self.weights.T * _spread(sample)  # [neurons, inputs], per spread of an input
        # The gradient of each output at each row: [outputs × rows, inputs]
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
