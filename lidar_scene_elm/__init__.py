"""Room, doorway or corridor, from a 2D lidar.

The names below are the library. Each is imported when it is first used, so that a node which
needs only numpy never loads rosbags, scipy or matplotlib.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "Pipeline": "pipeline",
    "Result": "pipeline",
    "LidarSettings": "pipeline",
    "SmoothingSettings": "learn.smoothing",
    "Scan": "scan.messages",
    "Odometry": "scan.messages",
    "StaticTransform": "scan.messages",
    "Door": "doors.door",
    "load_places": "places.storage.folder",
    "load_model": "learn.model_file",
    "save_model": "learn.model_file",
    "open_recording": "recordings.recording",
    "train": "training.train",
    "evaluate": "scoring.evaluation",
    "SceneClient": "nodes.client",
    "ELM": "learn.elm",
    "ELMClassifier": "learn.elm",
    "InputError": "base.errors",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
