"""Runs tasks in parallel, on whichever joblib backend the user has set.

All the tasks of a call need the same model and data, which can be large. So these are pickled once
into a *broadcast*, and each worker unpickles that once. How it travels depends on the backend:

- Threads share memory, and need no broadcast.
- Processes on this machine get the path of a temporary file, whose arrays they map into memory.
  ``JOBLIB_TEMP_FOLDER`` chooses its folder.
- A Dask cluster keeps one copy on its scheduler, which sends it to each worker, and again to any
  that replaces a lost one. A worker holds two copies: the pickled and the unpickled.
- Any other backend gets the pickled bytes with every task.
"""

import mmap
import os
import pickle
import sys
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend, parallel_config

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.core.progress import Progress, track

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Answer = TypeVar("Answer")

_MIN_MAPPED_BYTES = 2**16
"""A smaller array is copied inside the pickle instead of being mapped from the file."""

_ALIGNMENT = 64
_CAN_DELETE_MAPPED_FILES = os.name != "nt"


def check_n_jobs(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if not is_integer(n_jobs) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    return int(n_jobs)


class Workers(Generic[Shared]):
    """A ``with`` block in which tasks run in parallel, all with the same ``shared`` object.

    ``shared`` usually holds the model and the data. It is sent to the workers at most once, however
    often `run` is called. Leaving the block cancels unfinished tasks and deletes temporary files.
    """

    def __init__(self, shared: Shared, n_jobs: int | None) -> None:
        self._shared, self._n_jobs = shared, n_jobs
        self._backend, _ = get_active_backend()
        self._shared_broadcast: Any = None
        self._broadcast_cleanup, self._run_cleanup = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._broadcast_cleanup:
            self._run_cleanup.close()

    def run(
        self,
        work: Callable[[Shared, Task], Answer],
        tasks: Sequence[Task],
        *,
        label: str,
        progress: Progress,
    ) -> Iterator[Answer]:
        """Yield ``work(shared, task)`` for each task, in order. ``label`` titles the bar."""
        answers = self._run_cleanup.enter_context(closing(self._answers(work, tasks)))
        return track(answers, len(tasks), label, progress)

    def _answers(
        self, work: Callable[[Shared, Task], Answer], tasks: Sequence[Task]
    ) -> Generator[Answer, None, None]:
        backend, n_jobs = self._backend, self._n_jobs
        is_serial = n_jobs == 1 if _is_dask(backend) else effective_n_jobs(n_jobs) == 1
        if is_serial or len(tasks) < 2:
            for task in tasks:
                with off_cluster():
                    answer = work(self._shared, task)
                yield answer
            return
        if getattr(backend, "supports_sharedmem", False):
            calls = [delayed(work)(self._shared, task) for task in tasks]
            yield from _run_with_joblib(backend, n_jobs, calls)
            return
        if self._shared_broadcast is None:
            sending = _broadcast(backend, self._shared)
            self._shared_broadcast = self._broadcast_cleanup.enter_context(sending)
        with _broadcast(backend, work) as work_broadcast:
            jobs = [partial(perform, task) for task in tasks]
            broadcasts = work_broadcast, self._shared_broadcast
            if _is_dask(backend):
                yield from _run_with_dask(backend, jobs, broadcasts)
            else:
                calls = [delayed(job)(*broadcasts) for job in jobs]
                yield from _run_with_joblib(backend, n_jobs, calls)


def perform(task: object, work: "Broadcast", shared: "Broadcast") -> Any:
    """Do one task. This is the function that a worker runs."""
    return work.open()(shared.open(), task)


def _run_with_joblib(backend: Any, n_jobs: int | None, calls: Sequence[Any]) -> Iterator[Any]:
    if not backend.supports_return_generator:
        yield from Parallel(n_jobs=n_jobs)(calls)
        return
    answers = Parallel(n_jobs=n_jobs, return_as="generator")(calls)
    try:
        for answer in answers:  # noqa: UP028  (`yield from` would close it outside the filter)
            yield answer
    except GeneratorExit:
        # After an interrupt, joblib's warning about unused answers is only noise.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            answers.close()
        raise


# Broadcasts


class BytesBroadcast:
    """A pickled object that stays pickled while it is passed on, and is unpickled at most once."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._contents: list[Any] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return BytesBroadcast, (self._pickled,)

    def open(self) -> Any:
        with self._lock:
            if not self._contents:
                self._contents.append(pickle.loads(self._pickled))
        return self._contents[0]


class FileBroadcast(NamedTuple):
    """The path of a pickled object, for workers on this machine.

    They share the memory of its large arrays, except on Windows, where each reads a copy.
    """

    path: Path

    def open(self) -> Any:
        return _read_file(self.path)


Broadcast = BytesBroadcast | FileBroadcast


def _broadcast(backend: object, contents: object) -> AbstractContextManager[Any]:
    """Make an object available to a backend's workers for the length of a ``with`` block."""
    if _is_dask(backend):
        return _broadcast_on_scheduler(backend, contents)
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        return broadcast_on_disk(contents)
    return nullcontext(BytesBroadcast(_dumps(contents)))  # Its workers may be on other machines.


def _dumps(
    contents: Any, keep_inside: Callable[[pickle.PickleBuffer], bool] | None = None
) -> bytes:
    """Pickle an object, leaving out any array for which ``keep_inside`` returns False."""
    try:
        return cloudpickle.dumps(contents, protocol=5, buffer_callback=keep_inside)
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"The model or the data cannot be sent to workers ({type(error).__name__}: {error}). "
            'Pass n_jobs=1, or use threads: with joblib.parallel_config(backend="threading").'
        ) from error


@contextmanager
def broadcast_on_disk(contents: Any) -> Iterator[FileBroadcast]:
    """Write an object to a temporary file: first its pickle, then the bytes of its large arrays."""
    large_arrays: list[memoryview] = []

    def keep_inside(buffer: pickle.PickleBuffer) -> bool:
        if (array := buffer.raw()).nbytes < _MIN_MAPPED_BYTES:
            return True
        large_arrays.append(array)
        return False

    pickled = _dumps(contents, keep_inside)
    parent = None
    if configured := os.environ.get("JOBLIB_TEMP_FOLDER"):
        parent = Path(configured).expanduser().absolute()
        parent.mkdir(parents=True, exist_ok=True)
    # After an interrupt, a worker on Windows may still be reading the file.
    with tempfile.TemporaryDirectory(None, "pdlime-", parent, ignore_cleanup_errors=True) as folder:
        path = Path(folder, "broadcast")
        with path.open("wb") as file:
            pickle.dump((pickled, [array.nbytes for array in large_arrays]), file)
            for array in large_arrays:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                file.write(array)
        yield FileBroadcast(path)


@lru_cache(maxsize=2)  # A worker needs two at a time: the shared object and the function to run.
def _read_file(path: Path) -> Any:
    with path.open("rb") as file:
        pickled, sizes = pickle.load(file)
        end = file.tell()
        if _CAN_DELETE_MAPPED_FILES:
            # The map is copy-on-write, because some compiled models refuse read-only arrays.
            contents = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        else:  # An idle worker keeps what it has read, so a map would keep the file on the disk.
            contents = memoryview(bytearray(path.stat().st_size))
            file.seek(0)
            file.readinto(contents)
    large_arrays = []
    for size in sizes:
        start = end + -end % _ALIGNMENT
        end = start + size
        large_arrays.append(contents[start:end])
    return pickle.loads(pickled, buffers=large_arrays)


# Dask
#
# Tasks go straight to the Dask client, and not through `joblib.Parallel`. That would scatter the
# shared data, which is then lost with its worker; wait for ever on a task that Dask has given up;
# and send the steps of a Pipeline back to the scheduler from inside every task.


def off_cluster() -> AbstractContextManager[Any]:
    """Return a context in which a model's own use of joblib stays in this process.

    Under the Dask backend, a ColumnTransformer would otherwise send every batch to the cluster.
    """
    if _is_dask(get_active_backend()[0]):
        return parallel_config(backend="threading", n_jobs=1)
    return nullcontext()


def _is_dask(backend: object) -> bool:
    distributed = sys.modules.get("distributed")
    client = getattr(backend, "client", None)
    return distributed is not None and isinstance(client, distributed.Client)


@contextmanager
def _broadcast_on_scheduler(backend: Any, contents: object) -> Iterator[Any]:
    # As a task, the broadcast stays with the scheduler, which sends it again if its workers end.
    # Dask takes it for a small object, and so spreads the jobs however large it is.
    with _without_size_warning():
        future = backend.client.submit(BytesBroadcast, _dumps(contents), **_dask_options(backend))
    try:
        yield future
    finally:
        backend.client.cancel(future)


def _run_with_dask(
    backend: Any, jobs: Sequence[Callable[..., Any]], broadcasts: Sequence[Any]
) -> Generator[Any, None, None]:
    """Yield ``job(*broadcasts)`` for each job, in order. Dask schedules and retries the jobs."""
    futures: deque[Any] = deque()
    try:
        with _without_size_warning():
            repeated = ([broadcast] * len(jobs) for broadcast in broadcasts)
            futures += backend.client.map(_pdlime_job, jobs, *repeated, **_dask_options(backend))
        with backend.retrieval_context():
            while futures:
                answer = futures[0].result()
                futures.popleft().release()
                yield answer
    finally:
        backend.client.cancel(list(futures))


def _dask_options(backend: Any) -> dict[str, Any]:
    return {**backend.submit_kwargs, "pure": False}


def _without_size_warning() -> AbstractContextManager[Any]:
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize})


def _pdlime_job(job: Callable[..., Any], *broadcasts: Broadcast) -> Any:
    """Run a job. Dask's dashboard shows the tasks under this function's name."""
    return job(*broadcasts)
