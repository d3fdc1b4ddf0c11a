"""Saving and loading models. The format is described in docs/formats.md."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import MAX_NEURONS, InputError
from lidar_scene_elm.base.files import typed_path
from lidar_scene_elm.base.labels import check_classes
from lidar_scene_elm.learn.archive import Arrays, checked, read_archive, write_archive
from lidar_scene_elm.learn.cnn import CNN, FEATURE_COUNT, LAYERS
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.learn.model import DOOR, PLACE, Head, Model, Sample
from lidar_scene_elm.scan.inputs import FEATURE_SETS, FRONT, heads_of, input_count

FORMAT_VERSION = 4
SHIPPED_MODEL = Path(__file__).parents[1] / "models" / "default.npz"
FEATURE_SETTINGS = {
    "feature_set": 1,
    "far_metres": 10.0,
    "max_dropout_degrees": 8,
    "classic_no_return_metres": 80.0,
}
"""What format 1 files say of the first feature sets. It never changes."""

# The feature set of each ELM that reads the grid, with its numbers of inputs and of outputs.
_WITH_A_CNN = {DOOR: ("filters", FEATURE_COUNT, 1), PLACE: ("filters", FEATURE_COUNT, 1)}
_WITHOUT_A_CNN = {DOOR: ("gap", 406, 6), PLACE: ("floor", 109, 1)}
_LACKING = "it needs features that this release lacks; upgrade lidar_scene_elm"

_BUFFER_LEVELS = 31  # five bits a value, once compressed
_LARGEST_VALUE = 1e9  # keeps every sum finite in float32


def model_path(path: str | Path) -> Path:
    """An empty path, or the word "shipped", means the shipped model, or SCENE_ELM_MODEL's."""
    if path in ("", "shipped"):
        path = os.environ.get("SCENE_ELM_MODEL") or SHIPPED_MODEL
    return typed_path(path)


def save_model(model: Model, path: str | Path) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"save_model takes a model, as in train([BAG]).model, and not {type(model).__name__}; "
            "save a bare ELM with pickle"
        )
    others = {DOOR: model.door, PLACE: model.place}
    heads = model.heads | {name: head for name, head in others.items() if head}
    of_the_grid = _WITH_A_CNN if model.cnn else _WITHOUT_A_CNN
    meta = {
        "classes": model.classes,
        "regularisation": model.regularisation,
        "heads": {
            name: {
                "inputs": of_the_grid[name][0] if name in of_the_grid else model.inputs,
                "activation": head.hidden.activation,
                "sharpness": head.inverse_temperature,
            }
            for name, head in heads.items()
        },
        "trained_on": model.trained_on,
    }
    arrays = {
        f"{name}.{part}": array
        for name, head in heads.items()
        for part, array in _arrays_of(head).items()
    }
    for name, weights in model.cnn.weights.items() if model.cnn else ():
        arrays[f"filters.{name}.weights"] = weights.astype(np.float16)
    for name, biases in model.cnn.biases.items() if model.cnn else ():
        arrays[f"filters.{name}.biases"] = biases
    write_archive(Path(path), "model", FORMAT_VERSION, meta, arrays)


def load_model(path: str | Path = "", *, replay_buffers: bool = True) -> Model:
    """Load and check a model. Only adaptation needs `replay_buffers`, which take some memory."""
    unread = () if replay_buffers else (".rehearsal_levels",)
    with read_archive(model_path(path), "model", FORMAT_VERSION, unread) as (meta, arrays):
        described = _HEADS_BY_VERSION[meta["format_version"]](meta)
        classes, kind = tuple(meta["classes"]), described[FRONT]["inputs"]
        check_classes(classes)
        has_filters = described.get(DOOR, {}).get("inputs") == _WITH_A_CNN[DOOR][0]
        of_the_grid = _WITH_A_CNN if has_filters else _WITHOUT_A_CNN
        if kind not in FEATURE_SETS or any(
            each["inputs"] != of_the_grid.get(name, [kind])[0] for name, each in described.items()
        ):
            raise InputError(_LACKING)
        if any(np.abs(array).max(initial=0).item() > _LARGEST_VALUE for array in arrays.values()):
            raise InputError("damaged: it holds absurdly large weights")

        def head(name: str, inputs: int, outputs: int) -> Head:
            hidden = _hidden(arrays, name, inputs, described[name]["activation"])
            weights = checked(arrays, f"{name}.output_weights", len(hidden.biases), outputs)
            inverse_temperature = float(described[name]["sharpness"])
            if not 0 < inverse_temperature < _LARGEST_VALUE:
                raise InputError(f"damaged: its sharpness is {inverse_temperature}")
            rows = Sample(np.empty((0, inputs), np.float32), np.empty(0, np.intp))
            if replay_buffers:
                rows = _replay_buffer(arrays, name, inputs, max(outputs, 2))
            return Head(hidden, weights.astype(np.float32), inverse_temperature, rows)

        views = (name for name in heads_of(kind) if name in described)
        return Model(
            classes,
            kind,
            {name: head(name, input_count(kind), len(classes)) for name in views},
            float(meta["regularisation"]),
            tuple(dict(step) for step in meta["trained_on"]),
            head(DOOR, *of_the_grid[DOOR][1:]) if DOOR in described else None,
            head(PLACE, *of_the_grid[PLACE][1:]) if PLACE in described else None,
            _cnn(arrays) if has_filters else None,
        )


def shipped_model() -> Model:
    """Whose CNN and ELMs read the grid for a model that cannot."""
    return _loaded_once(model_path(""))


@cache
def _loaded_once(path: Path) -> Model:
    return load_model(path, replay_buffers=False)


def _cnn(arrays: Arrays) -> CNN:
    weights, biases = {}, {}
    for name, layer in LAYERS.items():
        weights[name] = checked(arrays, f"filters.{name}.weights", *layer.shape).astype(np.float32)
        biases[name] = checked(arrays, f"filters.{name}.biases", layer.outputs).astype(np.float32)
    return CNN(weights, biases)


def _heads_of_format_1(meta: dict[str, Any]) -> dict[str, Any]:
    """It names one feature set for the whole model."""
    if meta["feature_settings"] != FEATURE_SETTINGS:
        raise InputError(_LACKING)
    return {name: {**head, "inputs": meta["inputs"]} for name, head in meta["heads"].items()}


_HEADS_BY_VERSION: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: _heads_of_format_1,
    2: lambda meta: meta["heads"],
    3: lambda meta: meta["heads"],  # it may have a place ELM, which older releases would ignore
    4: lambda meta: meta["heads"],  # it may have a CNN
}


def storable(hidden: HiddenLayer) -> HiddenLayer:
    """Round a layer to the file's precision before fitting, so that saving changes no answer."""
    projection = np.clip(hidden.projection, -6e4, 6e4).astype(np.float16)
    return replace(hidden, projection=projection).astype(np.float32)


def _arrays_of(head: Head) -> Arrays:
    rows = head.replay_buffer.rows
    low, high = (rows.min(axis=0), rows.max(axis=0)) if len(rows) else np.zeros((2, rows.shape[1]))
    step = np.maximum(high - low, 1e-9) / _BUFFER_LEVELS
    return {
        "input_weights": head.hidden.projection.astype(np.float16),
        **({} if head.hidden.fan is None else {"fan": head.hidden.fan}),
        "biases": head.hidden.biases,
        "output_weights": head.output_weights,
        "rehearsal_levels": np.ascontiguousarray(((rows - low) / step).round().astype(np.uint8).T),
        "rehearsal_scale": np.array([low, step], np.float32),
        "rehearsal_labels": head.replay_buffer.labels.astype(np.uint8),
    }


def _hidden(arrays: Arrays, head: str, inputs: int, activation: str) -> HiddenLayer:
    biases = checked(arrays, f"{head}.biases", -1)
    if not 0 < len(biases) <= MAX_NEURONS:
        raise InputError(f"it has {len(biases)} neurons; the limit is {MAX_NEURONS}")
    columns, fan = len(biases), None
    if f"{head}.fan" in arrays:
        fan = checked(arrays, f"{head}.fan", -1, -1)
        columns = len(fan) * -(-len(biases) // fan.shape[1])
    projection = checked(arrays, f"{head}.input_weights", inputs, columns)
    return HiddenLayer(projection, biases, activation, fan).astype(np.float32)


def _replay_buffer(arrays: Arrays, head: str, inputs: int, classes: int) -> Sample:
    labels = checked(arrays, f"{head}.rehearsal_labels", -1).astype(np.intp)
    levels = checked(arrays, f"{head}.rehearsal_levels", inputs, len(labels))
    low, step = checked(arrays, f"{head}.rehearsal_scale", 2, inputs)
    if ((labels < 0) | (labels >= classes)).any():
        raise InputError("damaged: its stored scans have classes that it lacks")
    return Sample((low + step * levels.T).astype(np.float32), labels)
