"""The keyboard tool that labels a drive while it is recorded."""

from __future__ import annotations

import os
import select
import string
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.node import Node
from std_msgs.msg import String

from lidar_scene_elm.base.errors import InputError
from lidar_scene_elm.base.labels import TRUTH_TOPIC, UNKNOWN
from lidar_scene_elm.nodes.common.runtime import latched

_PAUSE, _QUIT = " ", "q"
_REPEAT_SECONDS = 0.5  # for recorders that do not ask for latched messages
_POLL_SECONDS = 0.05  # a key press seems instant


def keys_for(classes: Sequence[str]) -> dict[str, str]:
    """Each class gets the first free letter of its name, or else any free key."""
    keys = {_PAUSE: UNKNOWN}
    usable = (string.digits + string.ascii_lowercase).replace(_QUIT, "")
    for name in classes:
        free = [key for key in name + usable if key in usable and key not in keys]
        if not free:
            raise InputError(f"there are keys for {len(usable)} classes at most")
        keys[free[0]] = name
    return keys


class Labeller(Node):
    def __init__(self, classes: Sequence[str], namespace: str) -> None:
        super().__init__("scene_labeller", namespace=namespace)
        self._keys = keys_for(classes)
        self._truth, self._prediction = UNKNOWN, "(no classifier)"
        self._publisher = self.create_publisher(String, TRUTH_TOPIC, latched(1))
        self.create_subscription(String, "scene/label", self._on_label, latched(1))
        self.create_timer(_REPEAT_SECONDS, self._publish)

    def run(self, stop: threading.Event) -> None:
        listed = [f"[{key}] {name}" for key, name in self._keys.items() if key != _PAUSE]
        shown, (start, end) = "", ("\r\033[K", "") if sys.stdout.isatty() else ("", "\n")
        with _single_keys():
            print("  ".join([*listed, "[space] pause", f"[{_QUIT}] quit"]), flush=True)
            while not stop.is_set() and self._read_keys():
                rclpy.spin_once(self, timeout_sec=_POLL_SECONDS)
                truth = "paused" if self._truth == UNKNOWN else self._truth
                status = f"you say: {truth:<12} the model says: {self._prediction}"
                if status != shown:
                    print(start + (shown := status), end=end, flush=True)
        print()
        # Otherwise the last label would hold for the rest of the recording.
        self._truth = UNKNOWN
        self._publish()
        time.sleep(0.2)

    def _read_keys(self) -> bool:
        """False once the user has quit."""
        while select.select([sys.stdin], [], [], 0)[0]:
            typed = os.read(sys.stdin.fileno(), 64).decode(errors="ignore").lower()
            if typed.startswith("\033"):  # arrow keys end in letters
                continue
            for key in typed.partition(_QUIT)[0]:
                self._truth = self._keys.get(key, self._truth)
                self._publish()
            if not typed or _QUIT in typed:
                return False
        return True

    def _on_label(self, message: String) -> None:
        self._prediction = message.data if message.data.isprintable() else repr(message.data)

    def _publish(self) -> None:
        self._publisher.publish(String(data=self._truth))


@contextmanager
def _single_keys() -> Iterator[None]:
    """Have a terminal pass keys on without Enter."""
    if not sys.stdin.isatty():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
