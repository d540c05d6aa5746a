import contextlib
import os
import time

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, KilledWorker, LocalCluster, get_task_stream

import pdlime_widgets as pw
from pdlime_widgets.core import workers as workers_module
from tests.core.spread import (
    JOBS,
    KINDS,
    SENDINGS,
    Witness,
    curves,
    explanations,
    formula,
    interactions,
    subject,
    table,
)

pytestmark = pytest.mark.usefixtures("small_tasks")


@pytest.fixture(scope="module")
def cluster():
    # By default a worker that is slow to restart is written off.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as started,
    ):
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture
def copies_kept(client):
    """Dask's memory manager may drop an idle worker's copy, which it then fetches from a peer."""
    client.amm.stop()
    yield
    client.amm.start()


def on_cluster(job, *arguments, **options):
    with joblib.parallel_config(backend="dask"):
        return job(*arguments, **options)


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


# test_workers.py tries every job with every kind of model. Only the transport differs here.
@pytest.mark.parametrize(("job", "kind"), list(zip(JOBS, KINDS * 2, strict=True)))
def test_the_cluster_gives_the_serial_answer_with_n_jobs_unset(job, kind, client):
    with get_task_stream(client) as stream:
        spread = on_cluster(job, *subject(kind))
    assert sum("pdlime_job" in task["key"] for task in stream.data) > 1
    np.testing.assert_allclose(spread, job(*subject(kind)), rtol=0, atol=1e-12)


@pytest.mark.usefixtures("copies_kept")
@pytest.mark.filterwarnings("error:Sending large graph")
@pytest.mark.parametrize(("job", "columns"), SENDINGS)
def test_the_model_and_data_are_sent_once_and_every_worker_is_used(job, columns, client, tmp_path):
    model = Witness(tmp_path, seconds=0.05)
    model.ballast = np.ones(2_000_000)
    on_cluster(job, model, table(columns=columns), list("abc"), n_jobs=-1)
    workers = sorted(client.run(os.getpid).values())
    assert len(model.seen("calls")) >= 8
    assert model.seen("pickles") == [os.getpid()]
    assert sorted(model.seen("loads")) == sorted(set(model.seen("calls"))) == workers


def test_n_jobs_1_keeps_the_work_at_home_even_the_steps_of_a_pipeline(client):
    model, X, features = subject("neighbours")
    engine = pw.PartialDependence(model, X, n_jobs=1)
    with get_task_stream(client) as stream:
        on_cluster(engine.curves, features)
    assert stream.data == []


def test_the_backends_options_reach_dask(client, tmp_path):
    model, (address, pid) = Witness(tmp_path, 0.02), client.run(os.getpid).popitem()
    with joblib.parallel_config(backend="dask", workers=[address]):
        curves(model, table(), ["a", "b"])
    assert set(model.seen("calls")) == {pid}


def test_an_interrupt_cancels_the_rest_and_leaves_the_engine_usable(client, cluster, tmp_path):
    def interrupt_once(done, total):
        if not interrupted:
            interrupted.append(total)
            raise KeyboardInterrupt

    interrupted, model = [], Witness(tmp_path, seconds=0.02)
    engine = pw.PartialDependence(model, table(), batch_size=50, progress=interrupt_once)
    with joblib.parallel_config(backend="dask"):
        with pytest.raises(KeyboardInterrupt) as kept:  # Jupyter keeps the traceback too.
            engine.curves()
        eventually(lambda: not cluster.scheduler.tasks)
        assert kept.traceback
        assert len(model.seen("calls")) < interrupted[0] / 2
        after = engine.curve("a").average
    eventually(lambda: not cluster.scheduler.tasks)
    np.testing.assert_allclose(after, pw.PartialDependence(formula, table()).curve("a").average)


def test_the_models_own_error_comes_back(client):
    def model(X):
        if len(X) > 8:
            raise OverflowError("too many rows")
        return formula(X)

    with pytest.raises(OverflowError, match="too many rows"):
        on_cluster(curves, model, table(), ["a", "b"])


@pytest.mark.parametrize(
    ("job", "kind", "ended"),
    [
        (curves, "forest", 1),
        (explanations, "neighbours", 1),
        (explanations, "function", 2),
        (interactions, "function", 2),
    ],
)
def test_the_answer_is_the_serial_one_when_workers_end_midway(
    job, kind, ended, client, tmp_path, monkeypatch
):
    perform = workers_module.perform

    def perform_or_end(*arguments):
        """A worker ends at its second task. With both gone, none has a copy of the model."""
        if (started := tmp_path / f"started {os.getpid()}").exists():
            for turn in range(ended):
                with contextlib.suppress(FileExistsError):
                    (tmp_path / f"ended {turn}").touch(exist_ok=False)
                    os._exit(1)
        started.touch()
        return perform(*arguments)

    monkeypatch.setattr(workers_module, "perform", perform_or_end)
    before = set(client.nthreads())
    spread = on_cluster(job, *subject(kind))
    assert len(list(tmp_path.glob("ended *"))) == ended
    np.testing.assert_allclose(spread, job(*subject(kind)), rtol=0, atol=1e-12)
    assert not before <= set(client.nthreads())


def test_a_model_that_ends_its_workers_raises_and_does_not_hang(client, cluster, monkeypatch):
    home = os.getpid()
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    with pytest.raises(KilledWorker):
        on_cluster(
            curves, lambda X: formula(X) if os.getpid() == home else os._exit(1), table(), "a"
        )
