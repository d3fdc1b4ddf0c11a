"""Long work: independent jobs on all cores, and progress as log lines."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from logging.handlers import BufferingHandler
from typing import TypeVar

from lidar_scene_elm.base.errors import InputError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
BLAS_THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_log = logging.getLogger("lidar_scene_elm")

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 2.0  # often enough to show life, and no flood


PROGRESS = ContextVar[Callable[[str, int, int], None] | None]("progress", default=None)
"""If it is set, it gets what `counted` would log: the step, how many are done, and of how many."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def use_one_blas_thread() -> None:
    """Before numpy loads. A scan's small products gain nothing from threads, which spin."""
    os.environ.update(dict.fromkeys(BLAS_THREAD_SETTINGS, "1"))


def in_parallel(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int
) -> Iterator[Outcome]:
    """With several workers, the program needs the usual `if __name__ == "__main__"`."""
    if min(workers, len(jobs)) <= 1:
        yield from map(work, jobs)
        return
    others = set(multiprocessing.active_children())
    # A plain fork would copy the threads of DDS and BLAS. The server imports once for all pools.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([getattr(work, "func", work).__module__])
    pool = ProcessPoolExecutor(min(workers, len(jobs)), context, _end_with_the_parent)
    try:
        with _one_blas_thread():
            outcomes = pool.map(partial(_with_warnings, work), jobs)
        for outcome, warnings in outcomes:
            for warning in warnings:
                _log.warning("%s", warning)
            yield outcome
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        if isinstance(error, BrokenProcessPool):
            raise InputError("a worker was killed, most likely for lack of memory") from error
        raise
    finally:
        pool.shutdown()


def _with_warnings(work: Callable[[Job], Outcome], job: Job) -> tuple[Outcome, list[str]]:
    handler = BufferingHandler(1000)
    _log.handlers, _log.propagate = [handler], False
    return work(job), [record.getMessage() for record in handler.buffer]


def _end_with_the_parent() -> None:
    """Ctrl-C is the parent's business, and a worker must not outlive a parent that is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Each worker has a core to itself. Workers read this as they start."""
    before = dict(os.environ)
    use_one_blas_thread()
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def counted(items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    """Pass the items on, and say every few seconds how far they are."""
    due, on_progress = time.monotonic() + _SECONDS_BETWEEN_LINES, PROGRESS.get()
    for done, item in enumerate(items):
        if on_progress:
            on_progress(what, done, total)
        elif time.monotonic() > due:
            _log.info("%s: %d of %d", what, done, total)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
        yield item
