"""Where the modules and names of earlier releases are now, served under their old paths."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_PACKAGE = "lidar_scene_elm."

MOVED = {
    "errors": "base.errors",
    "exits": "base.exits",
    "files": "base.files",
    "labels": "base.labels",
    "limits": "base.limits",
    "palette": "base.labels",
    "progress": "base.progress",
    "settings": "base.settings",
    "training_job": "jobs.training",
    "base.aliases": "released.paths",
    "base.palette": "base.labels",
    "doors.grid": "world.grid",
    "doors.motion": "world.motion",
    "doors.plan": "world.plan",
    "nodes.demo": "replay.demo",
    "nodes.door_topics": "nodes.classifier.door_topics",
    "nodes.health": "nodes.classifier.health",
    "nodes.inbox": "nodes.common.inbox",
    "nodes.log": "nodes.common.runtime",
    "nodes.loopback": "replay.loopback",
    "nodes.map_worker": "nodes.places.map_worker",
    "nodes.marker_parts": "nodes.common.markers",
    "nodes.markers": "nodes.classifier.markers",
    "nodes.outputs": "nodes.classifier.outputs",
    "nodes.parameters": "nodes.common.parameters",
    "nodes.player": "replay.player",
    "nodes.process": "replay.process",
    "nodes.ros": "nodes.main",
    "nodes.status": "nodes.common.status",
    "nodes.tf_input": "nodes.common.tf_input",
    "nodes.trail": "released.trail",
    "nodes.wire": "nodes.common.wire",
    "scan.field": "scan.blind",
    "scan.lidar": "scan.blind",
    "sim.nav2_map": "sim.painted_map",
    "trail": "released.trail",
    "training.calibration": "training.scene.fitting",
    "training.conversion": "training.classic.conversion",
    "training.door_elm": "training.doors.fitting",
    "training.door_lessons": "training.doors.teaching",
    "training.evaluation": "training.scoring.evaluation",
    "training.gain": "training.scoring.gain",
    "training.gap_examples": "training.doors.examples",
    "training.holdout": "training.examples.holdout",
    "training.mistakes": "training.scoring.evaluation",
    "training.rehearsal": "training.scene.training_set",
    "training.starts": "training.scene.initial_heads",
    "training.study": "training.classic.study",
    "training.surroundings": "training.scoring.surroundings",
    "training.tours": "recordings.tours",
}
"""Old modules whose names all stand in one module now. Both paths give the same object."""

_SCATTERED = {
    "doors.pace": ("released.steps", "doors.schedule"),
    "doors.survey": ("released.steps", "doors.judge"),
    "doors.tracker": ("released.steps", "doors.tracking"),
    "jobs.mapping": ("places.folder",),
    "maps.typed_yaml": ("released.offline",),
    "nodes.classifier": ("nodes.classifier.node",),
    "nodes.place_markers": ("released.nodes",),
    "nodes.places": ("nodes.places.node",),
    "nodes.runtime": ("released.nodes", "nodes.common.runtime"),
    "nodes.speed_limit": ("nodes.speed_limit.node",),
    "pipeline": ("released.steps",),
    "report.html": ("report.page",),
    "scan.memory": ("released.steps", "world.memory", "world.motion"),
    "scan.observer": ("released.steps", "scan.sweep"),
    "scan.odometry": ("world.odometry", "world.motion", "scan.rigid"),
    "training.examples": ("training.examples.store", "training.examples.records"),
    "training.fitting": ("training.scene.fitting", "training.scene.training_set"),
    "training.lesson": ("released.offline",),
    "training.observing": ("released.offline", "recordings.playback"),
    "training.records": ("released.offline", "training.examples.records"),
}
"""Modules, gone or still there, and where the names that they have lost are sought, in order."""


def serve_old_modules() -> None:
    sys.meta_path.insert(0, _OldModules())


def old_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module or folder that something has left."""

    def find(name: str) -> Any:
        if _is_old(f"{module}.{name}"):
            return import_module(f"{module}.{name}")
        for home in () if name.startswith("_") else _homes(module):
            if name in vars(home):
                return vars(home)[name]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def _is_old(module: str) -> bool:
    short = module.removeprefix(_PACKAGE)
    return short != module and (short in MOVED or short in _SCATTERED)


def _homes(module: str) -> list[ModuleType]:
    homes = _SCATTERED.get(module.removeprefix(_PACKAGE), ())
    return [import_module(_PACKAGE + home) for home in homes]


class _OldModules(MetaPathFinder, Loader):
    """Classes and exceptions are the same objects under both paths."""

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not _is_old(fullname):
            return None
        if (spec := PathFinder.find_spec(fullname, path)) and spec.origin:
            spec.loader = _WithOldNames(fullname, spec.origin)
            return spec
        return ModuleSpec(fullname, self)

    def exec_module(self, module: ModuleType) -> None:
        if home := MOVED.get(module.__name__.removeprefix(_PACKAGE)):
            sys.modules[module.__name__] = import_module(_PACKAGE + home)
        for each in reversed(_homes(module.__name__)):
            vars(module).update({k: v for k, v in vars(each).items() if not k.startswith("_")})


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = old_names(module.__name__)
