"""The representation converter, which predicts one array from another, and its use on rings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.base.settings import Settings, setting
from lidar_scene_elm.learn.archive import Arrays, checked, read_archive, write_archive
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.scan.ring import FAR, RING_SIZE, clean

_VALUES_PER_BATCH = 2**22
_ELEMENTS_PER_BATCH = 512
_SAMPLES_FOR_SCALE = 200

FORMAT_VERSION = 1
_LARGEST_FACTOR = 4.0  # by which a range may change; more is a wrong pair of lidars
_OUTLIER_SPREADS = 4.0  # beyond these, two beams have hit different things
_LEAST_SPREAD = 0.01  # so that near-equal lidars keep their pairs


@dataclass(frozen=True)
class ConverterSettings(Settings):
    radius: int = setting(2, "Neighbours read on each side of an element.", (0, 10))
    neurons: int = setting(24, "Hidden neurons of each element's ELM.", (1, 200))
    regularisation: float = setting(3.0, "Ridge penalty on the output weights.", (1e-6, 1e6))
    seed: int = setting(0, "Seed of the random hidden layer.", (0, 2**32 - 1))


@dataclass(frozen=True)
class Converter:
    """One small ELM per element. They share a hidden layer, and each has its own output weights.

    Each predicts the change to its element, so an element without training data stays as it is.
    """

    radius: int
    hidden: HiddenLayer
    output_weights: np.ndarray  # rows x columns x (neurons + 2)

    @classmethod
    def fit(
        cls,
        sources: np.ndarray,
        targets: np.ndarray,
        settings: ConverterSettings | None = None,
        usable: np.ndarray | None = None,
    ) -> Converter:
        """Fit to N x R x C arrays. Elements that are false in `usable` are left out."""
        settings = settings or ConverterSettings()
        sources, targets = np.asarray(sources, np.float32), np.asarray(targets, np.float32)
        if sources.ndim != 3 or sources.shape != targets.shape or not sources.size:
            raise InputError(f"expected two N x R x C arrays, not {sources.shape}, {targets.shape}")
        if not (np.isfinite(sources).all() and np.isfinite(targets).all()):
            raise InputError("the arrays hold values that are not finite")
        count, rows, columns = sources.shape
        weights = (np.ones(sources.shape, bool) if usable is None else usable).reshape(count, -1)
        changes = (targets - sources).reshape(count, -1)
        sample = _neighbourhoods(sources[:: count // _SAMPLES_FOR_SCALE + 1], settings.radius)
        sample = sample[weights[:: count // _SAMPLES_FOR_SCALE + 1].T]
        if not len(sample):
            raise InputError("the two sets of arrays have no usable element in common")
        rng = np.random.default_rng(settings.seed)
        hidden = HiddenLayer.standardised(sample, settings.neurons, "tanh", rng)

        size = settings.neurons + 2
        solved = []
        for part in _slices(rows * columns, _ELEMENTS_PER_BATCH):
            gram, moments = settings.regularisation * np.eye(size), np.zeros((size, 1))
            for batch in _slices(count, _VALUES_PER_BATCH // (rows * columns * size) + 1):
                inputs = _neighbourhoods(sources[batch], settings.radius)[part]
                basis = _basis(hidden, inputs) * weights[batch, part].T[..., None]
                transposed = basis.transpose(0, 2, 1).astype(np.float64)
                gram = gram + transposed @ basis
                moments = moments + transposed @ changes[batch, part].T[..., None]
            solved.append(np.linalg.solve(gram, moments))
        output_weights = np.concatenate(solved).reshape(rows, columns, size).astype(np.float32)
        return cls(settings.radius, hidden, output_weights)

    def convert(self, sources: np.ndarray) -> np.ndarray:
        """Convert one R x C array, or a stack of them."""
        sources = np.asarray(sources, np.float32)
        rows, columns, size = self.output_weights.shape
        if sources.shape[-2:] != (rows, columns):
            raise InputError(f"expected arrays of {rows} x {columns}, not {sources.shape}")
        stack = sources.reshape(-1, rows, columns)
        weights = self.output_weights.reshape(-1, size, 1)
        changes = [
            (_basis(self.hidden, _neighbourhoods(stack[batch], self.radius)) @ weights)[..., 0].T
            for batch in _slices(len(stack), _VALUES_PER_BATCH // self.output_weights.size + 1)
        ]
        return sources + np.concatenate(changes).reshape(sources.shape)

    def to_arrays(self) -> Arrays:
        return {
            "input_weights": self.hidden.weights,
            "biases": self.hidden.biases,
            "output_weights": self.output_weights,
        }

    @classmethod
    def from_arrays(cls, radius: int, arrays: Arrays, rows: int, columns: int) -> Converter:
        ConverterSettings(radius=radius)
        inputs = (2 * min(radius, rows - 1) + 1) * (2 * min(radius, columns - 1) + 1)
        biases = checked(arrays, "biases", -1)
        hidden = HiddenLayer(checked(arrays, "input_weights", inputs, len(biases)), biases, "tanh")
        return cls(
            radius, hidden, checked(arrays, "output_weights", rows, columns, len(biases) + 2)
        )


def _neighbourhoods(arrays: np.ndarray, radius: int) -> np.ndarray:
    """Elements x samples x inputs: each element's value, then its neighbours' offsets from it."""
    count, rows, columns = arrays.shape
    down, across = min(radius, rows - 1), min(radius, columns - 1)
    padded = np.pad(arrays, ((0, 0), (down, down), (across, across)), mode="edge")
    windows = sliding_window_view(padded, (2 * down + 1, 2 * across + 1), (1, 2))  # type: ignore
    centres = arrays.reshape(count, rows * columns, 1)
    offsets = windows.reshape(count, rows * columns, -1) - centres
    offsets = np.delete(offsets, offsets.shape[2] // 2, axis=2)
    return np.concatenate([centres, offsets], axis=2).transpose(1, 0, 2)


def _basis(hidden: HiddenLayer, inputs: np.ndarray) -> np.ndarray:
    """The neurons, with a direct link from the element and a constant for gain and offset."""
    centres = inputs[..., :1]
    return np.concatenate([hidden(inputs), centres, np.ones_like(centres)], axis=2)


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


@dataclass(frozen=True)
class ScanConverter:
    """Works on log ranges, where a lidar's gain is an offset and errors are relative."""

    converter: Converter

    @classmethod
    def fit(
        cls, sources: np.ndarray, targets: np.ndarray, settings: ConverterSettings
    ) -> ScanConverter:
        """Fit to pairs of uncleaned rings."""
        cleaned = np.array([clean(ring) for ring in sources])
        usable = (cleaned < FAR) & (targets < FAR)
        before, after = np.log(cleaned), np.log(np.minimum(targets, FAR))
        first = Converter.fit(before[:, None], after[:, None], settings, usable)
        # Beams that hit different things at an edge would dominate a sum of squares.
        errors = np.abs(first.convert(before[:, None])[:, 0] - after)
        usable &= errors < _OUTLIER_SPREADS * max(np.median(errors[usable]), _LEAST_SPREAD)
        return cls(Converter.fit(before[:, None], after[:, None], settings, usable))

    def __call__(self, ring: np.ndarray) -> np.ndarray:
        """Convert an uncleaned ring. Open space stays open."""
        cleaned = clean(ring)
        logs = np.log(cleaned)
        limit = np.log(_LARGEST_FACTOR, dtype=np.float32)
        change = np.clip(self.converter.convert(logs[None])[0] - logs, -limit, limit)
        return np.where(cleaned < FAR, cleaned * np.exp(change), ring).astype(np.float32)

    def save(self, path: Path) -> None:
        meta = {"radius": self.converter.radius}
        write_archive(path, "converter", FORMAT_VERSION, meta, self.converter.to_arrays())

    @classmethod
    def load(cls, path: str | Path) -> ScanConverter:
        with read_archive(typed_path(path), "converter", FORMAT_VERSION) as (meta, arrays):
            return cls(Converter.from_arrays(meta["radius"], arrays, 1, RING_SIZE))
