"""Runs compiled walks on all cores.

The kernels release the GIL and the threads end with the call. numba's own pools would abort when
called from two threads at once, or after a fork.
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
def _cores() -> int:
    # joblib knows a container's quota, and sets NUMBA_NUM_THREADS in its workers.
    return min(joblib.cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS") or sys.maxsize))


def spread(work: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
    workers = min(_cores(), len(tasks))
    if workers < 2:
        return list(map(work, tasks))
    pool = ThreadPoolExecutor(workers - 1)
    try:
        futures = [pool.submit(work, task) for task in tasks]
        # This thread is a worker too. It takes the tasks that are still waiting, from the end.
        own = {i: work(tasks[i]) for i in reversed(range(len(tasks))) if futures[i].cancel()}
        return [own[i] if i in own else future.result() for i, future in enumerate(futures)]
    finally:
        pool.shutdown(cancel_futures=True)
