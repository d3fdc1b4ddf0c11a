"""How programs end: a user's mistake is one line, a signal is quiet, a bug keeps its traceback."""

from __future__ import annotations

import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import TextIO

from lidar_scene_elm.base.errors import InputError

INTERRUPTED, CLOSED_PIPE = 130, 141
# By its import name, each library of which a workspace may have an old version, or none.
_NEEDED = {"rosbags": "rosbags>=0.11.7", "backports": "rosbags>=0.11.7", "mcap": "mcap>=1.6"}


def run(program: str, work: Callable[[], None]) -> int:
    """Do the work, and return the exit status."""
    # SIGINT too, which a script's background job starts out ignoring.
    for number in _stop_signals():
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
    try:
        work()
        sys.stdout.flush()
    except KeyboardInterrupt:
        for number in _stop_signals():  # a launch file repeats the terminal's Ctrl-C
            signal.signal(number, signal.SIG_IGN)
        return INTERRUPTED
    except BrokenPipeError:
        silence(sys.stdout)
        return CLOSED_PIPE
    except MemoryError:
        return _failed(program, "out of memory; close other programs, or ask for less at once")
    except ImportError as error:
        if not (needed := _NEEDED.get((error.name or "").partition(".")[0])):
            raise
        return _failed(program, f"{error}; this needs {needed}: pip install '{needed}'")
    except InputError as error:
        return _failed(program, str(error))
    except OSError as error:
        if error.errno == errno.ENOSPC and not error.filename:  # other files name themselves
            silence(sys.stdout)
            return _failed(program, f"cannot write the standard output: {error.strerror}")
        return _failed(
            program, f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    return 0


def _stop_signals() -> list[signal.Signals]:
    is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_under_nohup else [signal.SIGHUP])]


def tell(line: str) -> None:
    """A message for the user. The work goes on when nobody reads them."""
    try:
        print(line, file=sys.stderr)
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Or Python would fail again, as it flushes the stream at the end."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _failed(program: str, cause: str) -> int:
    tell(f"{program}: error: {' '.join(cause.splitlines())}")
    return 1


def stop_requests() -> threading.Event:
    """Ctrl-C, SIGTERM and SIGHUP now only set this, for a loop that ends in its own time."""
    stop = threading.Event()
    for number in _stop_signals():
        signal.signal(number, lambda *_: stop.set())
    return stop
