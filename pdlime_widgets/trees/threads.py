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
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, tasks))
