"""Fitting a converter to paired scans, and its error on pairs that were held out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.learn.converter import ConverterSettings, ScanConverter
from lidar_scene_elm.learn.hidden import thinned
from lidar_scene_elm.recordings.recording import NO_ODOMETRY, Labels, SourceSettings, open_recording
from lidar_scene_elm.scan.blind import NONE
from lidar_scene_elm.scan.classic import neighbour_mean
from lidar_scene_elm.scan.lidars import Lidars
from lidar_scene_elm.scan.messages import Scan, StaticTransform
from lidar_scene_elm.scan.mount import MountSettings
from lidar_scene_elm.scan.ring import FAR, clean, front_of
from lidar_scene_elm.training.holdout import hold_out

MAX_STAMP_GAP = 0.05  # seconds between two scans that show the same scene
_LEAST_PAIRS, _MOST_PAIRS = 40, 20_000


class Pairs(NamedTuple):
    """Uncleaned rings of the same moments."""

    times: np.ndarray
    sources: np.ndarray
    targets: np.ndarray


class RangeError(NamedTuple):
    """In metres, over the front degrees where the target has a return."""

    mean_absolute: float
    root_mean_square: float


def pair_topics(
    bag: str, source_topic: str, target_topic: str, mount: MountSettings, max_gap: float
) -> Pairs:
    """Pair each source scan with the target scan nearest in stamp. `mount` is the source's."""
    times, stamps, sources = _rings(bag, source_topic, mount)
    _, target_stamps, targets = _rings(bag, target_topic, MountSettings(mount.base_frame))
    order = np.argsort(target_stamps)
    rising = target_stamps[order]
    nearest = order[((rising[1:] + rising[:-1]) / 2).searchsorted(stamps)]
    close = np.abs(target_stamps[nearest] - stamps) <= max_gap
    if not close.any():
        raise InputError(f"no stamps of {source_topic} and {target_topic} are within {max_gap} s")
    return Pairs(times[close], sources[close], targets[nearest[close]])


def pair_tables(source: str, target: str) -> Pairs:
    """Pair two tables row by row."""
    (times, _, sources), (_, _, targets) = (
        _rings(t, "", MountSettings()) for t in (source, target)
    )
    if len(sources) != len(targets):
        raise InputError(f"{source} has {len(sources)} rows, but {target} has {len(targets)}")
    return Pairs(times, sources, targets)


def fit_converter(
    pairs: Pairs, settings: ConverterSettings
) -> tuple[ScanConverter, dict[str, RangeError]]:
    """Return a converter fitted to all pairs, and the errors of one that never saw the last."""
    pairs = Pairs(*(thinned(each, _MOST_PAIRS) for each in pairs))
    if len(pairs.times) < _LEAST_PAIRS:
        raise InputError(f"there are {len(pairs.times)} pairs of scans; {_LEAST_PAIRS} are needed")
    alike = np.zeros(len(pairs.times), int)
    training, held_out = hold_out(alike, alike, pairs.times)
    errors = {}
    if held_out.any():
        converter = ScanConverter.fit(pairs.sources[training], pairs.targets[training], settings)
        errors = range_errors(converter, pairs.sources[held_out], pairs.targets[held_out])
    return ScanConverter.fit(pairs.sources, pairs.targets, settings), errors


def range_errors(
    converter: ScanConverter, sources: np.ndarray, targets: np.ndarray
) -> dict[str, RangeError]:
    """Every estimate is capped at the same range, so that none pays for 80 m stand-ins."""
    estimates: dict[str, Iterable[np.ndarray]] = {
        "neighbour mean": neighbour_mean(front_of(sources)),
        "cleaned input": (clean(ring) for ring in sources),
        "converted": (clean(converter(ring)) for ring in sources),
    }
    truth, errors = front_of(targets), {}
    if not (truth < FAR).any():
        return {}
    for name, rings in estimates.items():
        misses = (np.minimum(front_of(np.array(list(rings))), FAR) - truth)[truth < FAR]
        errors[name] = RangeError(float(np.abs(misses).mean()), float(np.sqrt(np.mean(misses**2))))
    return errors


def _rings(path: str, topic: str, settings: MountSettings) -> tuple[np.ndarray, ...]:
    """Times, stamps and rings. An unusable scan keeps its place, with no returns."""
    lidars, rows = Lidars(settings, blind_bearings=NONE), []
    source = SourceSettings(scan_topic=topic, odom_topic=NO_ODOMETRY)
    with open_recording(path, source, Labels.IGNORED) as recording:
        for time, event, _ in recording.entries:
            if isinstance(event, StaticTransform):
                lidars.mounts.add(event)
            elif isinstance(event, Scan):
                rows.append((time, event.stamp, lidars.sweep(event, lambda *_: None).ring))
    return tuple(np.array(column) for column in zip(*rows, strict=True))
