"""Released modules and names that have moved, served under their old paths."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "lidar_scene_elm."

MOVED = {
    "errors": "base.errors",
    "exits": "base.exits",
    "files": "base.files",
    "labels": "base.labels",
    "limits": "base.limits",
    "palette": "base.palette",
    "progress": "base.progress",
    "settings": "base.settings",
    "trail": "nodes.trail",
    "training_job": "jobs.training",
    "nodes.demo": "replay.demo",
    "nodes.loopback": "replay.loopback",
    "nodes.player": "replay.player",
    "nodes.process": "replay.process",
    "sim.nav2_map": "sim.painted_map",
    "report.html:save_figure": "report.page",
    "training.fitting:calibrated": "training.calibration",
    "training.fitting:REHEARSAL_ROWS": "training.rehearsal",
}
"""Old module, or old `module:name`, and the module that it is or is in now."""


def serve_old_modules() -> None:
    sys.meta_path.append(_OldModules())


def old_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module or folder that something has left."""

    def find(name: str) -> Any:
        if home := _new_home(f"{module}:{name}"):
            return getattr(import_module(home), name)
        if _new_home(f"{module}.{name}"):
            return import_module(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def _new_home(old: str) -> str | None:
    new = MOVED.get(old.removeprefix(_PACKAGE)) if old.startswith(_PACKAGE) else None
    return new and _PACKAGE + new


class _OldModules(MetaPathFinder, Loader):
    """Both paths give the same module object, so classes and exceptions stay identical."""

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        home = _new_home(fullname)
        return ModuleSpec(fullname, self, loader_state=home) if home else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)
