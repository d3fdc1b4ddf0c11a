"""The labelling page's server. Reading the bag and training each have a thread."""

from __future__ import annotations

import itertools
import logging
import shlex
import threading
from collections.abc import Callable, Iterator
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from aiohttp import web

from lidar_scene_elm.base.cores import PROGRESS
from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import SCENE_CLASSES, UNKNOWN, colours_of, in_order, normalised
from lidar_scene_elm.editor.drive import Drive, class_number
from lidar_scene_elm.editor.site import Handler, Site, fields_of
from lidar_scene_elm.learn.model import Model
from lidar_scene_elm.learn.model_file import load_model, save_model
from lidar_scene_elm.pipeline import LidarSettings, Pipeline, Result
from lidar_scene_elm.recordings import bag as bags
from lidar_scene_elm.recordings.labelling import LabelEditor, Stretch
from lidar_scene_elm.recordings.playback import LabelledScan, classified
from lidar_scene_elm.recordings.recording import Labels, SourceSettings, open_recording
from lidar_scene_elm.recordings.topics import chosen_topic, truth_topic
from lidar_scene_elm.training.recipe import TrainingSettings
from lidar_scene_elm.training.train import train

_RINGS_AT_ONCE = 100
_TRAINING_STEPS = 7  # that report their progress


class Labelling:
    def __init__(
        self,
        bag: Path,
        model: str,
        classes: list[str],
        source: SourceSettings,
        lidar: LidarSettings,
    ) -> None:
        """`classes` are offered besides the model's."""
        self._bag, self._source, self._lidar = bag.absolute(), source, lidar
        self._model = load_model(model)
        self._classes = [*SCENE_CLASSES, *self._model.classes, *classes]
        with bags.open_bag(bag) as opened:
            scans = chosen_topic(opened, bags.LASER_SCAN, source.scan_topic, "scan")
            self._labels = LabelEditor(self._bag, opened.duration, _recorded(opened, scans))
            self._duration, count = opened.duration, opened.topics[scans].messages
        self._drive = Drive(count)
        self._reading: dict[str, Any] = {"share": 0.0, "isDone": False}
        self._training: dict[str, Any] | None = None
        self._after: dict[str, Any] = {}  # the last trained model's classes and answers

    def serve(self, port: int, *, open_a_browser: bool) -> None:
        site = Site("labelling page", "labelling.html", port)
        self._start(self._read, self._reading, 1)
        gets: dict[str, Handler] = {
            "labels": self._view,
            "drive": self._scans,
            "rings": self._rings,
        }
        gets |= {"progress": self._progress, "after": self._answers}
        site.serve(gets, {"edit": self._edit, "train": self._train}, open_a_browser=open_a_browser)

    async def _view(self, request: web.Request) -> web.Response:
        if request.query.get("seen") == (revision := self._labels.revision()):
            return web.Response(status=204)
        spans, (undo, redo) = self._labels.spans(), self._labels.steps()
        classes = in_order([*self._classes, *(name for *_, name in spans)])
        view = {
            "name": self._bag.resolve().name,
            "file": str(self._labels.path),
            "duration": self._duration,
            "modelClasses": self._model.classes,
            "classes": classes,
            "colours": list(colours_of(self._model.classes, classes).items()),
        }
        state = {"revision": revision, "spans": spans, "undo": undo, "redo": redo}
        return web.json_response(view | state)

    async def _edit(self, request: web.Request) -> web.Response:
        asked = await fields_of(request, "seen", "verb", "values")
        if asked["verb"] in ("undo", "redo"):
            self._labels.go(-1 if asked["verb"] == "undo" else 1, asked["seen"])
        else:
            try:
                stretches = [(float(a), float(b), str(name)) for a, b, name in asked["values"]]
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError("the request is malformed") from error
            self._labels.label(stretches, str(asked["verb"])[:200], asked["seen"])
        return await self._view(request)

    async def _scans(self, request: web.Request) -> web.Response:
        return web.json_response(self._drive.since(_first_of(request)))

    async def _rings(self, request: web.Request) -> web.Response:
        return web.json_response(self._drive.rings(_first_of(request), _RINGS_AT_ONCE))

    async def _progress(self, _: web.Request) -> web.Response:
        return web.json_response({"reading": self._reading, "training": self._training})

    async def _answers(self, _: web.Request) -> web.Response:
        return web.json_response(self._after)

    async def _train(self, _: web.Request) -> web.Response:
        if self._training and not self._training["isDone"]:
            raise InputError("a training is running already")
        if not self._labels.spans():
            raise InputError("label a stretch first")
        self._training = {"share": 0.0, "isDone": False, "step": "starting"}
        self._start(self._fine_tune, self._training, _TRAINING_STEPS)
        return web.Response(status=204)

    def _start(self, work: Callable[[], dict[str, Any]], state: dict[str, Any], steps: int) -> None:
        """The work's result, or else its error, joins `state`."""
        started = itertools.count()

        def on_progress(what: str, done: int, total: int) -> None:
            state["done"] = next(started) if done == 0 else state["done"]
            share = (state["done"] + done / max(total, 1)) / steps
            state.update(step=what, share=max(state["share"], min(share, 0.99)))

        def run() -> None:
            PROGRESS.set(on_progress)
            outcome = {"error": "it has failed; the reason is in the terminal"}
            try:
                outcome = work()
            except (InputError, OSError) as error:
                outcome = {"error": str(error)}
            finally:
                state.update(outcome, isDone=True, share=1.0)

        threading.Thread(target=run, daemon=True).start()

    def _played(self, model: Model) -> Iterator[tuple[LabelledScan, Result, Pipeline]]:
        pipeline = Pipeline(model, self._lidar)
        with open_recording(self._bag, self._source, Labels.IGNORED) as recording:
            yield from ((*each, pipeline) for each in classified(recording, pipeline))

    def _read(self) -> dict[str, Any]:
        for seen, result, pipeline in self._played(self._model):
            self._drive.add(seen.time, result, pipeline)
        return {}

    def _fine_tune(self) -> dict[str, Any]:
        (log := logging.getLogger("lidar_scene_elm.training")).addHandler(
            warnings := BufferingHandler(100)
        )
        warnings.setLevel(logging.WARNING)
        try:
            settings, bag = TrainingSettings(held_out_share=0.0), [str(self._bag)]
            model, *_, gain = train(bag, settings, self._source, self._lidar, self._model)
        finally:
            log.removeHandler(warnings)
        assert gain
        (folder := self._labels.path.parent).mkdir(parents=True, exist_ok=True)
        paths = (folder / f"model_{number}.npz" for number in itertools.count(1))
        save_model(model, path := next(each for each in paths if not each.exists()))
        answers = [class_number(result, pipeline) for _, result, pipeline in self._played(model)]
        self._after = {"classes": model.classes, "answers": answers}
        return {
            "model": str(path),
            "summary": [*gain.summary(), *dict.fromkeys(r.getMessage() for r in warnings.buffer)],
            "command": f"ros2 param set /scene_classifier model_path {shlex.quote(str(path))}",
        }


def _recorded(bag: bags.Bag, scan_topic: str) -> list[Stretch]:
    """The labels on scene/truth. Each holds until the next."""
    topic = truth_topic(bag, scan_topic)
    told = (
        (time, normalised(each.data)) for _, time, each in bag.messages([topic] if topic else [])
    )
    changes = [next(run) for _, run in itertools.groupby(told, lambda each: each[1])]
    times = [max(time - 0.0005, 0.0) for time, _ in changes]  # before a scan of the same stamp
    spans = zip(times, [*times[1:], bag.duration + 0.01], changes, strict=False)
    rounded = ((round(start, 4), round(end, 4), name) for start, end, (_, name) in spans)
    return [span for span in rounded if span[0] < span[1] and span[2] != UNKNOWN]


def _first_of(request: web.Request) -> int:
    if not ((first := request.query.get("first", "")).isdecimal() and len(first) < 10):
        raise InputError("the request is malformed")
    return int(first)
