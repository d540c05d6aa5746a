"""Spreads tasks through joblib, and so through whichever backend the user has set."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.core.progress import Progress, track

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Answer = TypeVar("Answer")


def check_n_jobs(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if not is_integer(n_jobs) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    return int(n_jobs)


def run_tasks(
    work: Callable[[Shared, Task], Answer],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    label: str,
    progress: Progress,
) -> Iterator[Answer]:
    """Yield ``work(shared, task)`` for each task, in order. ``shared`` holds the model and data."""
    if len(tasks) < 2 or effective_n_jobs(n_jobs) == 1:
        answers = (work(shared, task) for task in tasks)
    else:
        calls = (delayed(work)(shared, task) for task in tasks)
        answers = Parallel(n_jobs=n_jobs, return_as="generator")(calls)
    return track(answers, len(tasks), label, progress)
