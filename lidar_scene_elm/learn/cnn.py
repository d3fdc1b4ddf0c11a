"""The CNN: a small U-Net, fitted once by gradient descent and then frozen.

Arrays are [windows, rows, columns, channels]. A layer's name ends in its cells' size in cm.
Stored models depend on every value here.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lidar_scene_elm.local_map.window import FULL_LEVEL, Window
from lidar_scene_elm.scan.se2 import SE2

SIDE, CELL = 34, 0.2
"""The middle of a window has features: so many cells of so many metres."""

CENTRES = (np.arange(SIDE) + 1j * np.arange(SIDE)[:, None] - (SIDE - 1) / 2 * (1 + 1j)) * CELL
INPUTS = (np.column_stack(np.divmod(np.arange(256), 16)) / FULL_LEVEL).astype(np.float32)
"""Floor and wall, for each byte of a window."""

# The last layer's channels. The classes only shape the CNN; an ELM takes their place.
CLASSES, DOOR_MIDDLE, OFFSET, DIRECTION, WIDTH, DEPTH = np.s_[:3], 3, np.s_[4:6], np.s_[6:8], 8, 9


class Layer(NamedTuple):
    inputs: int
    outputs: int
    size: int = 1
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    relu: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        """Of its weights. Rows run through the kernel's rows, its columns, and the inputs."""
        return self.size**2 * self.inputs, self.outputs


LAYERS = {
    "down_40": Layer(2, 32, 6, stride=4, padding=1),
    "mix_40": Layer(32, 32, 3, padding=1),
    "down_80": Layer(32, 48, 2, stride=2),
    "mix_80": Layer(48, 48, 3, padding=1),
    "down_160": Layer(48, 64, 2, stride=2),
    "mix_160": Layer(64, 64, 3, padding=1),
    "wide_160": Layer(64, 64, 3, padding=2, dilation=2),
    "whole": Layer(64, 64),
    "up_80": Layer(64, 48, relu=False),
    "join_80": Layer(48, 48, 3),
    "up_40": Layer(48, 32, relu=False),
    "join_40": Layer(32, 32, 3),
    "again_40": Layer(32, 32, 3, padding=1),
    "up_20": Layer(32, 16, relu=False),
    "fine_20": Layer(2, 16, 4, stride=2),
    "join_20": Layer(16, 32, 3),
    "last": Layer(32, 10, relu=False),
}
FEATURE_COUNT = sum(LAYERS[name].outputs for name in ("join_20", "again_40", "join_80", "whole"))


def forward(x: Any, layer: Callable[[str, Any], Any], doubled: Callable[[Any], Any]) -> list[Any]:
    """The last layer, and the features from fine to coarse. It serves numpy and torch alike."""
    at_40 = layer("mix_40", layer("down_40", x))
    at_80 = layer("mix_80", layer("down_80", at_40))
    at_160 = layer("mix_160", layer("down_160", at_80))
    at_160 = at_160 + layer("wide_160", at_160)
    at_160 = _middle(at_160, 6) + layer("whole", at_160.mean((1, 2))[:, None, None])
    at_80 = layer("join_80", doubled(layer("up_80", at_160)) + _middle(at_80, 12))
    at_40 = layer("join_40", doubled(layer("up_40", at_80)) + _middle(at_40, 20))
    at_40 = at_40 + layer("again_40", at_40)
    at_20 = layer("join_20", doubled(layer("up_20", at_40)) + layer("fine_20", _middle(x, 74)))
    return [layer("last", at_20), at_20, at_40, at_80, at_160]


def _middle(x: Any, side: int) -> Any:
    rim = (x.shape[1] - side) // 2
    return x[:, rim:-rim, rim:-rim]


class FeatureMap(NamedTuple):
    """What the CNN makes of one window."""

    last: np.ndarray  # [SIDE, SIDE, channels]
    levels: list[np.ndarray]
    pose: SE2  # of the window

    def cell_of(self, point: complex) -> tuple[int, int] | None:
        cell = self.pose.inverse()(point) / CELL + SIDE / 2 * (1 + 1j)
        inside = 0 <= cell.real < SIDE and 0 <= cell.imag < SIDE
        return (int(cell.imag), int(cell.real)) if inside else None

    def features(self, rows: Any, columns: Any) -> np.ndarray:
        """[..., FEATURE_COUNT]: those of each cell, and of the coarser cells that hold it."""
        parts = []
        for number, level in enumerate(self.levels):
            rim = ((len(level) << number) - SIDE) // 2
            parts.append(level[(rows + rim) >> number, (columns + rim) >> number])
        return np.concatenate(parts, axis=-1)


class CNN(NamedTuple):
    weights: Mapping[str, np.ndarray]  # by layer
    biases: Mapping[str, np.ndarray]

    def infer(self, window: Window) -> FeatureMap:
        inputs = INPUTS.take(window.levels[None], axis=0)
        last, *levels = (each[0] for each in forward(inputs, self._layer, _doubled))
        return FeatureMap(last, levels, window.pose)

    def _layer(self, name: str, x: np.ndarray) -> np.ndarray:
        _, _, size, stride, padding, dilation, relu = LAYERS[name]
        if padding:
            inner, width = x, x.shape[1] + 2 * padding
            x = np.zeros((len(x), width, width, x.shape[3]), np.float32)
            x[:, padding:-padding, padding:-padding] = inner
        side = (x.shape[1] - dilation * (size - 1) - 1) // stride + 1
        each, row, column, channel = x.strides
        steps = each, stride * row, stride * column, dilation * row, dilation * column, channel
        patches = as_strided(x, (len(x), side, side, size, size, x.shape[3]), steps)
        sums = patches.reshape(len(x) * side * side, -1) @ self.weights[name]
        sums += self.biases[name]
        return np.asarray(np.maximum(sums, 0, out=sums) if relu else sums).reshape(
            len(x), side, side, -1
        )


def _doubled(x: np.ndarray) -> np.ndarray:
    return x.repeat(2, axis=2).repeat(2, axis=1)
