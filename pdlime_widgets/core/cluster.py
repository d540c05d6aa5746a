"""Hands tasks to the Dask client that joblib's backend names. Dask schedules and retries them.

`joblib.Parallel` is passed over here. It scatters shared data, which is then lost with its worker;
it waits for ever on a task that Dask has given up; and it sends the steps of a Pipeline back to
the scheduler from inside every task.
"""

import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from joblib.parallel import get_active_backend, parallel_config

from pdlime_widgets.core.parcel import Parcel, pack


def is_cluster(backend: object) -> bool:
    distributed = sys.modules.get("distributed")
    client = getattr(backend, "client", None)
    return distributed is not None and isinstance(client, distributed.Client)


def off_cluster() -> AbstractContextManager[Any]:
    """Keep a model's own use of joblib here: a ColumnTransformer would send out every batch."""
    if is_cluster(get_active_backend()[0]):
        return parallel_config(backend="threading", n_jobs=1)
    return nullcontext()


def on_cluster(
    backend: Any, shared: Any, jobs: Sequence[Callable[[Parcel], Any]]
) -> Generator[Any, None, None]:
    """Yield what each job makes of the parcel that holds ``shared``, in order."""
    import dask

    client = backend.client
    options = {**backend.submit_kwargs, "pure": False}
    held: deque[Any] = deque()
    try:
        # As a task, the parcel stays with the scheduler, which sends it again if its workers end.
        # Dask takes it for a small object, and so spreads the jobs however large it is.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
            held.append(parcel := client.submit(Parcel, pack(shared), **options))
            held += client.map(_pdlime_job, jobs, [parcel] * len(jobs), **options)
        held.rotate(-1)
        with backend.retrieval_context():
            for _ in jobs:
                answer = held[0].result()
                held.popleft().release()
                yield answer
    finally:
        client.cancel(list(held))


def _pdlime_job(job: Callable[[Parcel], Any], parcel: Parcel) -> Any:
    """Dask's dashboard shows the tasks under this function's name."""
    return job(parcel)
