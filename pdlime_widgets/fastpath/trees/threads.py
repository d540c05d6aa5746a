"""Runs compiled walks on all cores.

The kernels release the GIL, so ordinary threads will do, and they end with the call. numba's own
thread pools would abort when called from two threads at once, or after a fork.
"""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

Task = TypeVar("Task")
Answer = TypeVar("Answer")


@cache
def _n_cores() -> int:
    # joblib knows a container's quota, and sets NUMBA_NUM_THREADS in its workers.
    return min(joblib.cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS") or sys.maxsize))


def map_in_threads(work: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
    n_threads = min(_n_cores(), len(tasks))
    if n_threads < 2:
        return list(map(work, tasks))
    pool = ThreadPoolExecutor(n_threads - 1)
    try:
        futures = [pool.submit(work, task) for task in tasks]
        # This thread is a worker too. It takes the tasks that are still waiting, from the end.
        done_here = {i: work(tasks[i]) for i in reversed(range(len(tasks))) if futures[i].cancel()}
        return [done_here[i] if i in done_here else futures[i].result() for i in range(len(tasks))]
    finally:
        pool.shutdown(cancel_futures=True)
