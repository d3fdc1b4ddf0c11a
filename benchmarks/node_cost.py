"""What a running node costs, measured from outside it."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lidar_scene_elm.demo.player import Player
from lidar_scene_elm.demo.process import node_command, running
from lidar_scene_elm.recordings.writer import serialised
from lidar_scene_elm.scan.messages import Odometry, Scan

COMMANDS = {
    "classifier": node_command("scene_classifier", {}),
    "constant": [sys.executable, str(Path(__file__).with_name("constant_node.py")), "--ros-args"],
}


class Subject:
    def __init__(self, player: Player, pid: int) -> None:
        self.player, self._process = player, Path("/proc", str(pid))

    def latency(self, scan: bytes) -> float:
        player, answered, started = self.player, len(self.player.labels), time.perf_counter()
        player.scans.publish(scan)
        player.wait_until(lambda: len(player.labels) > answered, "a label")
        return time.perf_counter() - started

    def cpu_seconds(self) -> float:
        threads = self._process.glob("task/*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def resident_megabytes(self) -> float:
        return int(re.findall(r"VmRSS:\s*(\d+)", (self._process / "status").read_text())[0]) / 1024

    def load(self, rate: float, drive: Sequence[tuple[bytes, bytes]], poses: int = 1) -> float:
        """The share of a core that it takes to answer at that rate, with `poses` a scan."""
        before, started = self.cpu_seconds(), time.perf_counter()
        for number, (pose, scan) in enumerate(drive):
            for part in range(parts := max(poses, 1)):
                if poses:
                    self.player.odometry.publish(pose)
                if not part:
                    self.player.scans.publish(scan)
                due = started + (number + (part + 1) / parts) / rate
                self.player.pause(due - time.perf_counter())
        return (self.cpu_seconds() - before) / (time.perf_counter() - started)

    def keep_to_one_core(self) -> None:
        for thread in self._process.glob("task/*"):
            os.sched_setaffinity(int(thread.name), {0})


@contextmanager
def started(name: str, scan: Scan) -> Iterator[Subject]:
    player, command = Player(name), [*COMMANDS[name], "-r", f"__ns:=/{name}"]
    with running(command, stderr=subprocess.DEVNULL) as process:

        def answered() -> bool:
            player.send(scan)
            return bool(player.labels)

        player.wait_until(answered, "the first label")
        subject = Subject(player, process.pid)
        player.connect(confidences=False)
        yield subject
    player.destroy_node()


def as_messages(events: Sequence[object]) -> list[tuple[bytes, bytes]]:
    """Each scan, with the pose that came before it."""
    pairs, pose = [], None
    for event in events:
        if isinstance(event, Odometry):
            pose = serialised(event)
        elif isinstance(event, Scan) and pose:
            pairs.append((pose, serialised(event)))
    return pairs
