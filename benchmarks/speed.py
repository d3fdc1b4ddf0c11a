"""Every speed figure, as a ratio to something measured beside it in the same run."""

from __future__ import annotations

import contextlib
import io
import itertools
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hpelm
import numpy as np
from common import LOCALISED, entries_of, print_machine, print_table
from node_cost import COMMANDS, Subject, as_messages, started

from lidar_scene_elm.demo.process import node_command, running, stay_on_loopback
from lidar_scene_elm.jobs.mapping import map_places
from lidar_scene_elm.learn.elm import ELMClassifier
from lidar_scene_elm.nodes.common.runtime import latched, ros_started
from lidar_scene_elm.recordings.bag import open_bag
from lidar_scene_elm.recordings.recording import Entry
from lidar_scene_elm.recordings.writer import Moving, serialised, write_bag
from lidar_scene_elm.scan.messages import Scan, StaticTransform
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour, TourStep

Row = list[str]

LIVE_SCANS, LIVE_RATE = 1200, 20
PACE_SECONDS, FAST_RATE = 20, 40
ROWS, INPUTS, NEURONS = 50_000, 181, 2000
PEAK_MEMORY = (
    "import re, sys; from lidar_scene_elm.cli.main import main; assert not main(sys.argv[1:]);"
    r"print(re.findall(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[0])"
)


def row(what: str, ours: float, theirs: float, unit: str) -> Row:
    return [what, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", f"{ours / theirs:.2f}×"]


def live_rows(entries: list[Entry]) -> Iterator[Row]:
    events = [entry.event for entry in entries]
    drive, first = as_messages(events), next(e for e in events if isinstance(e, Scan))
    for case, with_odometry in (("With odometry", True), ("With none", False)):
        with started("classifier", first) as ours, started("constant", first) as floor:
            nodes = (ours, floor)
            before, latencies = [node.cpu_seconds() for node in nodes], []
            for pose, scan in drive[:LIVE_SCANS]:
                for node in nodes:  # in turns, so that both meet the same noise
                    if with_odometry:
                        node.player.odometry.publish(pose)
                    node.player.pause(0.25 / LIVE_RATE)  # takes any label that is not this scan's
                    latencies.append(1000 * node.latency(scan))
                    time.sleep(0.25 / LIVE_RATE)
            cpu = np.subtract([node.cpu_seconds() for node in nodes], before) * 1000 / LIVE_SCANS
            median, worst = np.percentile(np.reshape(latencies, (-1, 2)), [50, 99], axis=0)
            memory = [node.resident_megabytes() for node in nodes]
        yield row(f"{case}: median latency", median[0], median[1], "ms")
        yield row(f"{case}: p99 latency", worst[0], worst[1], "ms")
        yield row(f"{case}: CPU time for a scan", cpu[0], cpu[1], "ms")
        yield row(f"{case}: resident memory", memory[0], memory[1], "MB")


def tour_at(rate: float) -> list[TourStep]:
    rng = np.random.default_rng(0)
    tour = Tour(random_building(rng), Lidar(rate=rate), rng, 40)
    return list(itertools.islice(tour, round(PACE_SECONDS * rate)))


def one_core_rows() -> Iterator[Row]:
    """A scan also waits for the work after the last label, such as the CNN."""
    steps = tour_at(FAST_RATE)
    messages = as_messages([event for step in steps for event in step[:2]])
    for case, with_odometry in (("With odometry", True), ("With none", False)):
        with started("classifier", steps[0].scan) as node:
            node.keep_to_one_core()
            start, latencies = time.perf_counter(), []
            for number, (pose, scan) in enumerate(messages):
                time.sleep(max(start + number / FAST_RATE - time.perf_counter(), 0))
                if with_odometry:
                    node.player.odometry.publish(pose)
                latencies.append(1000 * node.latency(scan))
        worst = float(np.percentile(latencies, 99))
        yield row(f"{case}: p99 latency at {FAST_RATE} Hz", worst, 1000 / FAST_RATE, "ms")


def pace_rows() -> Iterator[Row]:
    """CPU time for each second of a simulated drive, which is played in real time."""

    def cost(name: str, steps: list[TourStep], poses: int) -> float:
        messages = as_messages([event for step in steps for event in step[:2]])
        with started(name, steps[0].scan) as node:
            return 100 * node.load(len(steps) / PACE_SECONDS, messages, poses)

    slow, fast = tour_at(10), tour_at(FAST_RATE)
    noise = partial(np.random.default_rng(0).normal, 0, Lidar().noise)
    parked = [
        step._replace(
            odometry=slow[0].odometry._replace(stamp=step.scan.stamp),
            scan=slow[0].scan._replace(
                stamp=step.scan.stamp, ranges=slow[0].scan.ranges + noise(len(step.scan.ranges))
            ),
        )
        for step in slow
    ]
    for case, steps, poses in (
        ("10 Hz", slow, 1),
        ("10 Hz, with odometry at 50 Hz", slow, 5),
        ("10 Hz, with no odometry", slow, 0),
        ("10 Hz, parked", parked, 1),
        ("10 Hz, parked, with no odometry", parked, 0),
        ("40 Hz", fast, 1),
    ):
        ours, floor = (cost(name, steps, poses) for name in COMMANDS)
        yield row(f"CPU at {case}", ours, floor, "%")


def companion_rows() -> Iterator[Row]:
    """All three nodes on the localised drive, each beside the empty node in the same seconds."""
    from tf2_msgs.msg import TFMessage

    with open_bag(LOCALISED / "drive") as bag:
        frames = [serialised(Moving(*m[0])) for *_, m in bag.messages(["/tf"])]
    events = [entry.event for entry in entries_of(str(LOCALISED / "drive"))]
    first = next(event for event in events if isinstance(event, Scan))
    with TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        map_places(LOCALISED, Path(scratch))
        ours, floor = (stack.enter_context(started(name, first)) for name in COMMANDS)
        player, nodes = ours.player, {"scene_classifier": ours}
        others = {"scene_places": {"places_path": scratch}, "scene_speed_limit": {}}
        for name, parameters in others.items():
            command = node_command(name, parameters, ["-r", "__ns:=/classifier"])
            process = stack.enter_context(running(command, stderr=subprocess.DEVNULL))
            nodes[name] = Subject(player, process.pid)
        links = player.create_publisher(TFMessage, "tf", 10)
        mount = StaticTransform("base_link", first.frame, (0, 0, 0), (0, 0, 0, 1))
        player.create_publisher(TFMessage, "tf_static", latched(1)).publish(serialised(mount))
        player.pause(8)
        before = {node: node.cpu_seconds() for node in (*nodes.values(), floor)}
        for number, (pose, scan) in enumerate(as_messages(events)[: 10 * PACE_SECONDS]):
            for message in frames[2 * number : 2 * number + 2]:
                links.publish(message)
            for node in (ours, floor):
                node.player.odometry.publish(pose)
                node.player.scans.publish(scan)
                node.player.pause(0.05)
        cpu = {node: 100 * (node.cpu_seconds() - before[node]) / PACE_SECONDS for node in before}
        for name, node in nodes.items():
            memory = node.resident_megabytes(), floor.resident_megabytes()
            yield row(f"CPU of `{name}`", cpu[node], cpu[floor], "%")
            yield row(f"Memory of `{name}`", *memory, "MB")


def elm_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((ROWS + 10_000, 12))
    inputs = causes @ rng.standard_normal((12, INPUTS)) / 12**0.5
    inputs += rng.normal(0, 0.1, inputs.shape)
    labels = np.digitize(causes[:, 0] * causes[:, 1] + causes[:, 2], [-0.5, 0.5])

    def fit_ours() -> ELMClassifier:
        return ELMClassifier(NEURONS, "tanh").fit(inputs[:ROWS], labels[:ROWS])

    def fit_theirs(precision: str) -> hpelm.ELM:
        elm = hpelm.ELM(INPUTS, 3, norm=1.0, precision=precision)
        elm.add_neurons(NEURONS, "tanh")
        with contextlib.redirect_stdout(io.StringIO()):
            elm.train(inputs[:ROWS], np.eye(3)[labels[:ROWS]], "c")
        return elm

    fits: list[Callable[[], Any]] = [fit_ours]
    fits += [partial(fit_theirs, precision) for precision in ("single", "double")]
    elms = [fit() for fit in fits]
    seconds = best_seconds(fits, calls=1, rounds=4)
    answers = best_seconds([partial(e.predict, inputs[:1]) for e in elms], calls=200, rounds=30)
    peer = 1 + seconds[1:].argmin()
    said = elms[0].predict(inputs[ROWS:]), elms[peer].predict(inputs[ROWS:]).argmax(axis=1)
    ours, theirs = (100 * np.mean(each == labels[ROWS:]) for each in said)
    yield row("Fit", seconds[0], seconds[peer], "s")
    yield row("Test accuracy of that fit", ours, theirs, "%")
    ours, theirs = 1e6 * answers[0], 1e6 * answers[1:].min()
    yield row("Answer for one sample", ours, theirs, "µs")


def best_seconds(jobs: Sequence[Callable[[], object]], calls: int, rounds: int) -> np.ndarray:
    """The jobs take turns, so that all meet the same noise."""
    times = [[timeit.timeit(job, number=calls) for job in jobs] for _ in range(rounds)]
    return np.min(times, axis=0) / calls


def repeated(entries: list[Entry], times: int) -> Iterator[Entry]:
    for shift in np.arange(times) * (entries[-1].time + 1):
        for moment, event, label in entries:
            if not isinstance(event, StaticTransform):
                event = event._replace(stamp=event.stamp + shift)
            yield Entry(moment + shift, event, label)


def cost_of(*arguments: object) -> tuple[float, float]:
    command, start = [sys.executable, "-c", PEAK_MEMORY, *map(str, arguments)], time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, int(printed.split()[-1]) / 1024


def scaling_rows(entries: list[Entry]) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        bags = {times: Path(scratch, f"times_{times}") for times in (10, 1)}
        for times, path in bags.items():
            write_bag(path, repeated(entries, times))
        for name, options in (("train", ["-o", Path(scratch, "model.npz")]), ("classify", [])):
            long, short = (cost_of(name, path, *options) for path in bags.values())
            yield row(f"`{name}`: time", long[0], short[0], "s")
            yield row(f"`{name}`: memory", long[1], short[1], "MB")


def main() -> None:
    stay_on_loopback()
    print_machine()
    entries = entries_of("fr079_east")
    beside_the_empty_node = ("Ours", "Empty node")
    parts = {
        "live": (beside_the_empty_node, live_rows(entries)),
        "pace": (beside_the_empty_node, pace_rows()),
        "one_core": (("Ours", "One period"), one_core_rows()),
        "companions": (beside_the_empty_node, companion_rows()),
        "elm": (("Ours", "hpelm"), elm_rows()),
        "bags": (("Ten times the bag", "The bag"), scaling_rows(entries)),
    }
    with ros_started([]):
        for name in sys.argv[1:] or parts:
            headings, rows = parts[name]
            print_table([f"`{name}`", *headings, "Ratio"], rows)


if __name__ == "__main__":
    main()
