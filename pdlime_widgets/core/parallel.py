"""Spreads tasks through joblib, and so through whichever backend the user has set."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend

from pdlime_widgets.core.cluster import is_cluster, off_cluster, on_cluster
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.core.parcel import FileParcel, Parcel, on_disk, pack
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
    with closing(_answers(work, shared, tasks, n_jobs)) as answers:
        yield from track(answers, len(tasks), label, progress)


def _answers(
    work: Callable[[Shared, Task], Answer],
    shared: Shared,
    tasks: Sequence[Task],
    n_jobs: int | None,
) -> Generator[Answer, None, None]:
    backend, _ = get_active_backend()
    if len(tasks) > 1 and n_jobs != 1 and is_cluster(backend):
        yield from on_cluster(backend, shared, [partial(_perform, work, task) for task in tasks])
    elif len(tasks) < 2 or effective_n_jobs(n_jobs) == 1:
        yield from (_perform_here(work, shared, task) for task in tasks)
    elif getattr(backend, "supports_sharedmem", False):
        yield from _through_joblib(backend, n_jobs, [delayed(work)(shared, task) for task in tasks])
    else:
        with _parcel_for(backend, shared) as parcel:
            calls = [delayed(_perform)(work, task, parcel) for task in tasks]
            yield from _through_joblib(backend, n_jobs, calls)


def _perform_here(work: Callable[[Shared, Task], Answer], shared: Shared, task: Task) -> Answer:
    with off_cluster():
        return work(shared, task)


def _parcel_for(backend: object, shared: object) -> AbstractContextManager[Parcel | FileParcel]:
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        return on_disk(shared)
    return nullcontext(Parcel(pack(shared)))  # Its workers may be on other machines.


def _perform(
    work: Callable[[Any, Task], Answer], task: Task, parcel: Parcel | FileParcel
) -> Answer:
    return work(parcel.open(), task)


def _through_joblib(backend: Any, n_jobs: int | None, calls: Sequence[Any]) -> Iterator[Any]:
    if not backend.supports_return_generator:
        yield from Parallel(n_jobs=n_jobs)(calls)
        return
    answers = Parallel(n_jobs=n_jobs, return_as="generator")(calls)
    try:
        for answer in answers:  # noqa: UP028  (`yield from` would close it outside the filter)
            yield answer
    except GeneratorExit:
        # After an interrupt, joblib's advice about unused answers is only noise.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            answers.close()
        raise
