"""Spreads tasks through joblib, and so through whichever backend the user has set."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from typing import Any, Generic, Self, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend

from pdlime_widgets.core.broadcast import Broadcast, FileBroadcast, on_disk, pack
from pdlime_widgets.core.cluster import is_cluster, off_cluster, on_cluster, on_scheduler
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


class Workers(Generic[Shared]):
    """A ``with`` block whose tasks all need ``shared``, the model and the data.

    That is sent at most once, however many runs the block holds, and each run's ``work`` likewise.
    """

    def __init__(self, shared: Shared, n_jobs: int | None) -> None:
        self._shared, self._n_jobs = shared, n_jobs
        self._backend, _ = get_active_backend()
        self._broadcast: Any = None
        self._sent, self._running = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        with self._sent:
            self._running.close()

    def run(
        self,
        work: Callable[[Shared, Task], Answer],
        tasks: Sequence[Task],
        *,
        label: str,
        progress: Progress,
    ) -> Iterator[Answer]:
        """Yield ``work(shared, task)`` for each task, in order."""
        answers = self._running.enter_context(closing(self._answers(work, tasks)))
        return track(answers, len(tasks), label, progress)

    def _answers(
        self, work: Callable[[Shared, Task], Answer], tasks: Sequence[Task]
    ) -> Generator[Answer, None, None]:
        backend, n_jobs = self._backend, self._n_jobs
        alone = n_jobs == 1 if is_cluster(backend) else effective_n_jobs(n_jobs) == 1
        if alone or len(tasks) < 2:
            yield from (_perform_here(work, self._shared, task) for task in tasks)
        elif getattr(backend, "supports_sharedmem", False):
            calls = [delayed(work)(self._shared, task) for task in tasks]
            yield from _through_joblib(backend, n_jobs, calls)
        else:
            if self._broadcast is None:
                self._broadcast = self._sent.enter_context(_send(backend, self._shared))
            with _send(backend, work) as sent:
                jobs, broadcasts = (
                    [partial(perform, task) for task in tasks],
                    (sent, self._broadcast),
                )
                if is_cluster(backend):
                    yield from on_cluster(backend, jobs, broadcasts)
                else:
                    calls = [delayed(job)(*broadcasts) for job in jobs]
                    yield from _through_joblib(backend, n_jobs, calls)


def _send(backend: object, contents: object) -> AbstractContextManager[Any]:
    if is_cluster(backend):
        return on_scheduler(backend, contents)
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        return on_disk(contents)
    return nullcontext(Broadcast(pack(contents)))  # Its workers may be on other machines.


def perform(
    task: object, work: Broadcast | FileBroadcast, shared: Broadcast | FileBroadcast
) -> Any:
    return work.open()(shared.open(), task)


def _perform_here(work: Callable[[Shared, Task], Answer], shared: Shared, task: Task) -> Answer:
    with off_cluster():
        return work(shared, task)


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
