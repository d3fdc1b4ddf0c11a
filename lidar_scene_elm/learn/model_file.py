"""Saving and loading models. The format is described in docs/formats.md."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import check_classes
from lidar_scene_elm.base.limits import MAX_NEURONS
from lidar_scene_elm.learn.archive import Arrays, checked, read_archive, write_archive
from lidar_scene_elm.learn.hidden import HiddenLayer
from lidar_scene_elm.learn.model import Head, Model, Sample
from lidar_scene_elm.scan.inputs import FEATURE_SETS, FRONT, heads_of, input_count

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).parents[1] / "models" / "default.npz"
FEATURE_SETTINGS = {
    "feature_set": 1,
    "far_metres": 10.0,
    "max_dropout_degrees": 8,
    "classic_no_return_metres": 80.0,
}
"""What format 1 files say of the first feature sets. It never changes."""

_LACKING = "it needs features that this release lacks; upgrade lidar_scene_elm"

_REHEARSAL_LEVELS = 31  # five bits a value, once compressed
_LARGEST_VALUE = 1e9  # keeps every sum finite in float32


def model_path(path: str | Path) -> Path:
    """An empty path, or the word "shipped", means the shipped model."""
    return SHIPPED_MODEL if path in ("", "shipped") else Path(path).expanduser()


def save_model(model: Model, path: str | Path) -> None:
    meta = {
        "classes": model.classes,
        "inputs": model.inputs,
        "feature_settings": FEATURE_SETTINGS,
        "regularisation": model.regularisation,
        "heads": {
            name: {"activation": head.hidden.activation, "sharpness": head.sharpness}
            for name, head in model.heads.items()
        },
        "trained_on": model.trained_on,
    }
    arrays = {
        f"{name}.{part}": array
        for name, head in model.heads.items()
        for part, array in _arrays_of(head).items()
    }
    write_archive(Path(path), "model", FORMAT_VERSION, meta, arrays)


def load_model(path: str | Path = "", *, rehearsal: bool = True) -> Model:
    """Load and check a model. Only adaptation needs `rehearsal`, which takes some memory."""
    with read_archive(model_path(path), "model", FORMAT_VERSION) as (meta, arrays):
        classes, kind = (
            tuple(meta["classes"]),
            _FEATURE_SET_BY_VERSION[meta["format_version"]](meta),
        )
        check_classes(classes)
        if kind not in FEATURE_SETS:
            raise InputError(_LACKING)
        if any(np.abs(array).max(initial=0).item() > _LARGEST_VALUE for array in arrays.values()):
            raise InputError("damaged: it holds absurdly large weights")
        heads = {}
        for name in (name for name in heads_of(kind) if name == FRONT or name in meta["heads"]):
            hidden = _hidden(arrays, name, input_count(kind), meta["heads"][name]["activation"])
            outputs = checked(arrays, f"{name}.output_weights", len(hidden.biases), len(classes))
            sharpness = float(meta["heads"][name]["sharpness"])
            if not 0 < sharpness < _LARGEST_VALUE:
                raise InputError(f"damaged: its sharpness is {sharpness}")
            heads[name] = Head(
                hidden,
                outputs.astype(np.float32),
                sharpness,
                _rehearsal(arrays, name, input_count(kind), len(classes), None if rehearsal else 0),
            )
        trained_on = tuple(dict(step) for step in meta["trained_on"])
        return Model(classes, kind, heads, float(meta["regularisation"]), trained_on)


def _feature_set_of_format_1(meta: dict[str, Any]) -> str:
    if meta["feature_settings"] != FEATURE_SETTINGS:
        raise InputError(_LACKING)
    return str(meta["inputs"])


_FEATURE_SET_BY_VERSION = {1: _feature_set_of_format_1}


def storable(hidden: HiddenLayer) -> HiddenLayer:
    """Round a layer to the file's precision before fitting, so that saving changes no answer."""
    projection = np.clip(hidden.projection, -6e4, 6e4).astype(np.float16)
    return replace(hidden, projection=projection).astype(np.float32)


def _arrays_of(head: Head) -> Arrays:
    rows = head.rehearsal.rows
    low, high = (rows.min(axis=0), rows.max(axis=0)) if len(rows) else np.zeros((2, rows.shape[1]))
    step = np.maximum(high - low, 1e-9) / _REHEARSAL_LEVELS
    return {
        "input_weights": head.hidden.projection.astype(np.float16),
        **({} if head.hidden.fan is None else {"fan": head.hidden.fan}),
        "biases": head.hidden.biases,
        "output_weights": head.output_weights,
        "rehearsal_levels": np.ascontiguousarray(((rows - low) / step).round().astype(np.uint8).T),
        "rehearsal_scale": np.array([low, step], np.float32),
        "rehearsal_labels": head.rehearsal.labels.astype(np.uint8),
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


def _rehearsal(arrays: Arrays, head: str, inputs: int, classes: int, kept: int | None) -> Sample:
    labels = checked(arrays, f"{head}.rehearsal_labels", -1).astype(np.intp)
    levels = checked(arrays, f"{head}.rehearsal_levels", inputs, len(labels))
    low, step = checked(arrays, f"{head}.rehearsal_scale", 2, inputs)
    if ((labels < 0) | (labels >= classes)).any():
        raise InputError("damaged: its stored scans have classes that it lacks")
    return Sample((low + step * levels.T[:kept]).astype(np.float32), labels[:kept])
