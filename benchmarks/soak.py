"""Long runs of the live nodes, which fail if memory grows. They need no data."""

from __future__ import annotations

import itertools
import math
import subprocess
import sys
from array import array
from collections import Counter, deque
from typing import Any

import numpy as np
from common import print_table, run_parts
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from node_cost import Subject, started
from visualization_msgs.msg import MarkerArray

from lidar_scene_elm.demo.player import Player
from lidar_scene_elm.demo.process import node_command, running, stay_on_loopback
from lidar_scene_elm.nodes.common.runtime import latched, ros_started
from lidar_scene_elm.recordings.writer import serialised
from lidar_scene_elm.scan.messages import Scan
from lidar_scene_elm.scan.se2 import driven_along
from lidar_scene_elm.sim.lidar import Lidar
from lidar_scene_elm.sim.maps import map_of_building
from lidar_scene_elm.sim.styles import random_building
from lidar_scene_elm.sim.tour import Tour

SCANS, READINGS = 250_000, 5
SCANS_AT_ONCE = 8  # fewer than the node's queue holds
BAD_SHARE, JUMP_CHANCE = 0.05, 0.0005
DRIVE_METRES = 11_500  # as planned; the robot cuts corners
MAPS = 360  # an hour of them, at one in 10 s
MOST_GROWTH = 1.05


def spoiled(scan: Scan, rng: np.random.Generator) -> Scan:
    odd = [0.0, -1.0, 1e30, math.inf, -math.inf, math.nan]
    field = rng.choice(["angle_min", "angle_increment", "range_min", "range_max", "ranges"])
    value = rng.choice(odd + [2.0], rng.integers(2000)) if field == "ranges" else rng.choice(odd)
    change: dict[str, Any] = {str(field): value}
    return scan._replace(**change)


def scans() -> None:
    rng, shift, memory = np.random.default_rng(0), 0.0, {}
    steps = list(Tour(random_building(rng), Lidar(rate=20), rng, 300, crowded=True))
    with started("classifier", steps[0].scan) as node:
        player, counts = node.player, Counter[str]()
        reports: deque[DiagnosticArray] = deque(maxlen=1)
        player.create_subscription(DiagnosticArray, "/diagnostics", lambda m: reports.append(m), 10)
        player.create_subscription(MarkerArray, "scene/markers", lambda _: None, 1, raw=True)
        player.labels.clear()
        for number, step in enumerate(itertools.islice(itertools.cycle(steps), SCANS), 1):
            if rng.random() < JUMP_CHANCE:
                shift = rng.uniform(-1e6, 1e6)
            scan = step.scan._replace(stamp=step.scan.stamp + shift)
            if number % 2:
                player.send(step.odometry._replace(stamp=scan.stamp))
            player.send(spoiled(scan, rng) if rng.random() < BAD_SHARE else scan)
            if number % SCANS_AT_ONCE == 0:
                player.wait_until(lambda: len(player.labels) >= SCANS_AT_ONCE, "labels")
                counts.update(player.labels)
                player.labels.clear()
            if number % (SCANS // READINGS) == 0:
                memory[number] = node.resident_megabytes()
                print(f"{number:,} scans: {memory[number]:.1f} MB", file=sys.stderr)
        player.send(steps[0].odometry)
        node.latency(serialised(steps[0].scan))
        player.pause(1.2)
    status = reports[-1].status[0]
    print(f"\n{counts.total()} answers: {dict(counts)}; at the end: {status.message}")
    check("Scans", memory, status.level == DiagnosticStatus.OK)


def drive() -> None:
    """With no odometry, so that the matcher, the grids and all three ELMs work."""
    rng, memory = np.random.default_rng(0), {}
    tour = Tour(random_building(rng, "office"), Lidar(360), rng, DRIVE_METRES)
    driven = driven_along(tour.positions)
    readings = {len(driven) * part // READINGS - 1 for part in range(1, READINGS + 1)}
    with started("classifier", next(iter(tour)).scan) as node:
        for number, step in enumerate(tour):
            node.latency(serialised(step.scan))
            if number in readings:
                memory[round(driven[number])] = node.resident_megabytes()
    check("Metres", memory, True)


def maps() -> None:
    """The map is explored from left to right, and its origin moves with each message."""
    grid, memory = map_of_building(random_building(np.random.default_rng(0), "office")), {}
    player, answers = Player("soak"), deque[bytes](maxlen=1)
    publisher = player.create_publisher(OccupancyGrid, "map", latched(1))
    player.create_subscription(
        MarkerArray, "scene/place_markers", lambda m: answers.append(m), latched(1), raw=True
    )
    with running(
        node_command("scene_places", {}, ["-r", "__ns:=/soak"]), stderr=subprocess.DEVNULL
    ) as process:
        node = Subject(player, process.pid)
        for number in range(1, MAPS + 1):
            explored = min(1, 0.2 + number / MAPS * READINGS / 2)
            cells = grid.cells[:, : round(explored * grid.cells.shape[1])]
            cells = np.pad(cells, (margin := number % 20, 0), constant_values=-1)
            message = OccupancyGrid(data=array("b", cells.tobytes()))
            message.info.height, message.info.width = cells.shape
            origin = message.info.origin.position
            message.info.resolution = grid.layout.resolution
            origin.x = origin.y = -margin * grid.layout.resolution
            answers.clear()
            publisher.publish(message)
            player.wait_until(lambda: answers, "the places")
            if number % (MAPS // READINGS) == 0 and explored == 1:
                player.pause(1)
                memory[number] = node.resident_megabytes()
    check("Maps", memory, True)


def check(what: str, memory: dict[int, float], healthy: bool) -> None:
    print_table(
        [what, *(f"{n:,}" for n in memory)], [["MB", *(f"{v:.1f}" for v in memory.values())]]
    )
    first, *_, last = memory.values()
    if not healthy or last > MOST_GROWTH * first:
        sys.exit("the node is unhealthy, or its memory grew")


if __name__ == "__main__":
    stay_on_loopback()
    with ros_started([]):
        run_parts({"drive": drive, "scans": scans, "maps": maps})
