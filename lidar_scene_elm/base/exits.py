"""How programs end: a user's mistake is one line, a signal is quiet, a bug keeps its traceback."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Callable

from lidar_scene_elm.base.errors import InputError

INTERRUPTED = 130
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(program: str, work: Callable[[], None]) -> int:
    """Do the work, and return the exit status."""
    for number in _STOP_SIGNALS:  # SIGINT too, which a script's background job starts out ignoring
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
    try:
        work()
        sys.stdout.flush()
    except KeyboardInterrupt:
        for number in _STOP_SIGNALS:  # a launch file repeats the terminal's Ctrl-C
            signal.signal(number, signal.SIG_IGN)
        return INTERRUPTED
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print(f"{program}: error: {' '.join(cause.splitlines())}", file=sys.stderr)
        return 1
    return 0


def stop_requests() -> threading.Event:
    """From now on Ctrl-C and SIGTERM only set this event, for a loop that ends in its own time."""
    stop = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    return stop
