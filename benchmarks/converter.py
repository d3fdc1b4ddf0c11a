"""The converter on real scans, paired with a copy that is degraded like a cheap lidar's."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import HALVES, both, entries_of, print_table, scores_of

from lidar_scene_elm.learn.converter import ConverterSettings, ScanConverter
from lidar_scene_elm.learn.model_file import load_model
from lidar_scene_elm.pipeline import LidarSettings
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.mount import Mount
from lidar_scene_elm.scan.resample import resample
from lidar_scene_elm.training.classic.conversion import range_errors


def degraded(entries: list[Entry], rng: np.random.Generator) -> Iterator[Entry]:
    for time, event, label in entries:
        if isinstance(event, Scan):
            true = event.ranges
            angles = event.angle_min + event.angle_increment * np.arange(len(true))
            gain = 1 + 0.05 * np.sin(2 * angles) + 0.015 * true
            ranges = 0.03 + true * gain + rng.normal(0, 0.01 + 0.01 * true)
            ranges[(rng.random(len(true)) < 0.1) | (true >= event.range_max)] = np.inf
            event = event._replace(ranges=ranges.astype(np.float32))
        yield Entry(time, event, label)


def rings_of(entries: list[Entry]) -> np.ndarray:
    scans = (entry.event for entry in entries if isinstance(entry.event, Scan))
    return np.array([resample(scan, Mount(), LidarSettings().ignore_within)[0] for scan in scans])


def main() -> None:
    good, rng, model = [entries_of(name) for name in HALVES], np.random.default_rng(0), load_model()
    cheap = [list(degraded(half, rng)) for half in good]
    errors, scenes = [], []
    for seen, unseen in ((0, 1), (1, 0)):
        pairs = rings_of(cheap[seen]), rings_of(good[seen])
        converter = ScanConverter.fit(*pairs, ConverterSettings())
        found = range_errors(converter, rings_of(cheap[unseen]), rings_of(good[unseen]))
        errors.append([HALVES[unseen], *(f"{a:.3f} / {b:.3f}" for a, b in found.values())])
        with TemporaryDirectory() as scratch:
            converter.save(path := Path(scratch, "converter.npz"))
            converted = scores_of(
                model, cheap[unseen], lidar=LidarSettings(converter_path=str(path))
            )
        plain = (scores_of(model, drives[unseen]) for drives in (good, cheap))
        scenes.append([HALVES[unseen], *map(both, [*plain, converted])])
    print_table(["Range error on", *map(str.capitalize, found)], errors)
    print_table(["Scene accuracy on", "Original", "Degraded", "Degraded, converted"], scenes)


if __name__ == "__main__":
    main()
