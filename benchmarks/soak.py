"""100,000 scans through the live node, with bad ones and jumps in time. Needs no data."""

from __future__ import annotations

import itertools
import math
import sys
from collections import Counter
from typing import Any

import numpy as np
from common import print_machine, print_table
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from node_cost import started
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.nodes.runtime import ros_started
from lidar_scene_elm.recordings.writer import serialised
from lidar_scene_elm.replay.loopback import stay_on_loopback
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.sim.building import random_building
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.tour import Tour

SCANS, READINGS = 100_000, 5
BAD_SHARE, JUMP_CHANCE = 0.05, 0.0005
MOST_GROWTH = 1.05


def spoiled(scan: Scan, rng: np.random.Generator) -> Scan:
    odd = [0.0, -1.0, 1e30, math.inf, -math.inf, math.nan]
    field = rng.choice(["angle_min", "angle_increment", "range_min", "range_max", "ranges"])
    value = rng.choice(odd + [2.0], rng.integers(2000)) if field == "ranges" else rng.choice(odd)
    change: dict[str, Any] = {str(field): value}
    return scan._replace(**change)


def main() -> None:
    stay_on_loopback()
    print_machine()
    rng, shift, memory = np.random.default_rng(0), 0.0, {}
    steps = list(Tour(random_building(rng), Lidar(), rng, 500))
    with ros_started([]), started("classifier", steps[0].scan) as node:
        player = node.player
        reports: list[DiagnosticArray] = []
        player.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 10)
        player.create_subscription(MarkerArray, "scene/markers", lambda _: None, 1, raw=True)
        player.labels.clear()
        for number, step in enumerate(itertools.islice(itertools.cycle(steps), SCANS), 1):
            if rng.random() < JUMP_CHANCE:
                shift = rng.uniform(-1e6, 1e6)
            scan = step.scan._replace(stamp=step.scan.stamp + shift)
            player.send(step.odometry._replace(stamp=scan.stamp))
            node.latency(serialised(spoiled(scan, rng) if rng.random() < BAD_SHARE else scan))
            if number % (SCANS // READINGS) == 0:
                memory[number] = node.resident_megabytes()
        counts = Counter(player.labels)
        node.latency(serialised(steps[0].scan))
        player.pause(1.2)
    print_table(["Scans", *map(str, memory)], [["MB", *(f"{v:.1f}" for v in memory.values())]])
    status, (first, *_, last) = reports[-1].status[0], memory.values()
    print(f"\n{counts.total()} answers, {counts['unknown']} unknown; at the end: {status.message}")
    if status.level != DiagnosticStatus.OK or last > MOST_GROWTH * first:
        sys.exit("the node is unhealthy, or its memory grew")


if __name__ == "__main__":
    main()
