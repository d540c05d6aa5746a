"""Hands tasks to the Dask client that joblib's backend names. Dask schedules and retries them.

`joblib.Parallel` is passed over here. It scatters shared data, which is then lost with its worker;
it waits for ever on a task that Dask has given up; and it sends the steps of a Pipeline back to
the scheduler from inside every task.
"""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from joblib.parallel import get_active_backend, parallel_config

from pdlime_widgets.core.broadcast import Broadcast, pack


def is_cluster(backend: object) -> bool:
    distributed = sys.modules.get("distributed")
    client = getattr(backend, "client", None)
    return distributed is not None and isinstance(client, distributed.Client)


def off_cluster() -> AbstractContextManager[Any]:
    """Keep a model's own use of joblib here: a ColumnTransformer would send out every batch."""
    if is_cluster(get_active_backend()[0]):
        return parallel_config(backend="threading", n_jobs=1)
    return nullcontext()


@contextmanager
def on_scheduler(backend: Any, contents: object) -> Iterator[Any]:
    """Yield the future of a broadcast that holds the contents."""
    # As a task, the broadcast stays with the scheduler, which sends it again if its workers end.
    # Dask takes it for a small object, and so spreads the jobs however large it is.
    with _however_large():
        broadcast = backend.client.submit(Broadcast, pack(contents), **_options(backend))
    try:
        yield broadcast
    finally:
        backend.client.cancel(broadcast)


def on_cluster(
    backend: Any, jobs: Sequence[Callable[..., Any]], broadcasts: Sequence[Any]
) -> Generator[Any, None, None]:
    """Yield what each job makes of the broadcasts from `on_scheduler`, in order."""
    waiting: deque[Any] = deque()
    try:
        with _however_large():
            repeated = ([broadcast] * len(jobs) for broadcast in broadcasts)
            waiting += backend.client.map(_pdlime_job, jobs, *repeated, **_options(backend))
        with backend.retrieval_context():
            while waiting:
                answer = waiting[0].result()
                waiting.popleft().release()
                yield answer
    finally:
        backend.client.cancel(list(waiting))


def _options(backend: Any) -> dict[str, Any]:
    return {**backend.submit_kwargs, "pure": False}


def _however_large() -> AbstractContextManager[Any]:
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize})


def _pdlime_job(job: Callable[..., Any], *broadcasts: Broadcast) -> Any:
    """Dask's dashboard shows the tasks under this function's name."""
    return job(*broadcasts)
