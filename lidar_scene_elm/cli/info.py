"""scene_elm info"""

from __future__ import annotations

import argparse
import json
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lidar_scene_elm.cli.options import add_json, add_settings
from lidar_scene_elm.learn.archive import kind_of
from lidar_scene_elm.learn.converter import ScanConverter
from lidar_scene_elm.learn.model import UNTRAINED
from lidar_scene_elm.learn.model_file import load_model, model_path
from lidar_scene_elm.pipeline import LidarSettings, Pipeline
from lidar_scene_elm.places.storage.folder import is_places, load_places
from lidar_scene_elm.recordings.bag import is_bag, open_bag
from lidar_scene_elm.recordings.playback import classified
from lidar_scene_elm.recordings.recording import (
    Entry,
    Labels,
    SourceSettings,
    open_recording,
    split_argument,
)
from lidar_scene_elm.scan.messages import Scan

_SCANS_VIEWED = 400  # from the start; enough to learn the blind bearings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a model, converter, folder of places, bag or table (default: the shipped model)"
    parser.add_argument("path", nargs="?", default="shipped", help=text)
    add_json(parser)
    add_settings(parser, recordings=SourceSettings, lidar=LidarSettings)


def run(options: argparse.Namespace) -> None:
    path = model_path(options.path)
    if is_places(path):
        facts = _of_places(path)
    elif path.suffix == ".npz" or (not is_bag(path) and zipfile.is_zipfile(path)):
        facts = _of_converter(path) if kind_of(path) == "converter" else _of_model(path)
    else:
        facts = _of_recording(options)
    print(json.dumps(facts, indent=2) if options.json else "\n".join(_lines(facts)))


def _of_places(path: Path) -> dict[str, Any]:
    places = load_places(path)
    each_place = {
        place.name: {"class": place.kind, "area": place.area, "pose": place.pose}
        for place in places.by_id.values()
    }
    return {
        "folder": str(path),
        "frame": places.frame,
        "doors": len(places.passages),
        "places": each_place,
    }


def _of_converter(path: Path) -> dict[str, Any]:
    converter = ScanConverter.load(path).converter
    reads = f"{converter.radius} degrees on each side"
    return {"converter": str(path), "neurons": len(converter.hidden.biases), "reads": reads}


def _of_model(path: Path) -> dict[str, Any]:
    model = load_model(path, replay_buffers=False)
    return {
        "model": str(path),
        "classes": model.classes,
        "inputs": model.inputs,
        "views": {
            name: f"{len(head.hidden.biases)} {head.hidden.activation} neurons"
            for name, head in model.heads.items()
        },
        "filters": f"{sum(each.size for each in model.cnn.weights.values())} weights"
        if model.cnn
        else "none",
        "door_elm": f"{len(model.door.hidden.biases)} neurons" if model.door else "none",
        "place_elm": f"{len(model.place.hidden.biases)} neurons" if model.place else "none",
        "trained_on": {f"step {n}": step for n, step in enumerate(model.trained_on, 1)},
    }


def _of_recording(options: argparse.Namespace) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    labels: Counter[str] = Counter()
    views: Counter[str] = Counter()
    source, lidar = SourceSettings.pick(vars(options)), LidarSettings.pick(vars(options))
    with open_recording(options.path, source, Labels.OPTIONAL) as recording:
        start = recording._replace(entries=_up_to(_SCANS_VIEWED, recording.entries))
        for seen, _ in classified(start, pipeline := Pipeline(UNTRAINED, lidar)):
            labels[seen.truth] += 1
            views[seen.observation.view.value] += 1
        labels.update(label for _, event, label in recording.entries if isinstance(event, Scan))
        lidar_facts = {"scans_viewed": views.total(), "blind_bearings": pipeline.blind_bearings()}
        facts = {"recording": recording.name, "scans": recording.scan_count}
    path = split_argument(options.path)[1]
    if is_bag(path):
        with open_bag(path) as bag:
            topics = {name: f"{t.messages} {t.message_type}" for name, t in bag.topics.items()}
            facts |= {"seconds": round(bag.duration, 1), "topics": topics}
    return facts | {"labels": dict(labels), "views": dict(views), **lidar_facts}


def _up_to(scans: int, entries: Iterator[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield entry
        if isinstance(entry.event, Scan) and not (scans := scans - 1):
            return


def _lines(facts: dict[str, Any]) -> list[str]:
    lines = []
    for name, value in facts.items():
        if isinstance(value, dict):
            lines += [f"{name}:", *(f"  {line}" for line in _lines(value))]
        elif isinstance(value, list | tuple):
            lines.append(f"{name}: {', '.join(map(str, value))}")
        else:
            lines.append(f"{name}: {value}")
    return lines
