"""Independent jobs on all cores, with the results in the jobs' order."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from logging.handlers import BufferingHandler
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
BLAS_THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_log = logging.getLogger("lidar_scene_elm")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def in_parallel(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int
) -> Iterator[Outcome]:
    """With several workers, the program needs the usual `if __name__ == "__main__"`."""
    if min(workers, len(jobs)) <= 1:
        yield from map(work, jobs)
        return
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")  # a fork would copy the threads of DDS and BLAS
    pool = ProcessPoolExecutor(min(workers, len(jobs)), context, _leave_ctrl_c_to_the_parent)
    try:
        with _one_blas_thread():
            outcomes = pool.map(partial(_with_warnings, work), jobs)
        for outcome, warnings in outcomes:
            for warning in warnings:
                _log.warning("%s", warning)
            yield outcome
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        raise
    finally:
        pool.shutdown()


def _with_warnings(work: Callable[[Job], Outcome], job: Job) -> tuple[Outcome, list[str]]:
    handler = BufferingHandler(1000)
    _log.handlers, _log.propagate = [handler], False
    return work(job), [record.getMessage() for record in handler.buffer]


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Each worker has a core to itself. Workers read this as they start."""
    before = dict(os.environ)
    os.environ.update(dict.fromkeys(BLAS_THREAD_SETTINGS, "1"))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
