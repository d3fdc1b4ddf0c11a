"""Running one of the nodes as a child process, wherever the package is installed."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

_SECONDS_TO_STOP = 10  # before it is killed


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
