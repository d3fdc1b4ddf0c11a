"""The nodes as child processes, whose made-up scans stay away from real robots."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

_SECONDS_TO_STOP = 10  # before it is killed

_SETTINGS_THAT_REACH_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
    "ZENOH_CONFIG_OVERRIDE",
    "ZENOH_ROUTER_CONFIG_URI",
    "ZENOH_SESSION_CONFIG_URI",
)


def node_command(
    name: str, parameters: Mapping[str, Any], ros_arguments: Sequence[str] = ()
) -> list[str]:
    """JSON is YAML, so each value arrives with its type, and text stays text."""
    program = f"import sys; from lidar_scene_elm.nodes.main import {name}; sys.exit({name}())"
    command = [sys.executable, "-c", program, "--ros-args", *ros_arguments]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    return command


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Start a process, and stop it when the block ends."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                process.kill()


def stay_on_loopback() -> None:
    """Confine this process and its children to this machine, and to a domain of their own."""
    for name in _SETTINGS_THAT_REACH_OUT:
        os.environ.pop(name, None)
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        del os.environ["RMW_IMPLEMENTATION"]  # its router, even a local one, may lead to robots
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    domains = [str(number) for number in range(50, 100)]
    free = [domain for domain in domains if domain != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = free[os.getpid() % len(free)]
