import mmap
import os
import threading
import time

import joblib
import numpy as np
import pytest

import pdlime_widgets as pw
from pdlime_widgets.core.workers import Workers, broadcast_on_disk
from tests.core.spread import (
    JOBS,
    KINDS,
    SENDINGS,
    Witness,
    curves,
    explanations,
    formula,
    subject,
    table,
)


def run(work, shared, tasks, n_jobs=2, progress=False):
    with Workers(shared, n_jobs) as workers:
        return list(workers.run(work, tasks, label="Test", progress=progress))


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("job", JOBS)
def test_two_processes_give_the_serial_answer(job, kind):
    totals = []
    spread = job(*subject(kind), n_jobs=2, progress=lambda done, total: totals.append(total))
    assert max(totals) > 1
    np.testing.assert_allclose(spread, job(*subject(kind)), rtol=0, atol=1e-12)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "sequential"])
def test_joblibs_other_backends_give_the_serial_answer(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        spread = curves(*subject("function"))
    np.testing.assert_array_equal(spread, curves(*subject("function")))


@pytest.mark.parametrize(("job", "columns"), SENDINGS)
def test_the_model_is_pickled_once_a_call_and_unpickled_once_a_worker(job, columns, tmp_path):
    model = Witness(tmp_path, seconds=0.02)
    job(model, table(columns=columns), list("abc"), n_jobs=2)
    assert len(model.seen("calls")) >= 8
    assert model.seen("pickles") == [os.getpid()]
    assert sorted(model.seen("loads")) == sorted(set(model.seen("calls")))


def test_workers_map_large_arrays_and_may_write_to_their_own_copy():
    def inspect(arrays, j):
        array = arrays[j]
        total = array.sum()
        array[:] = 0
        return total, array.flags.owndata, array.flags.aligned

    arrays = [np.ones(100_001, dtype=np.uint8), np.arange(50_000.0), np.ones((300, 300), order="F")]
    totals = [array.sum() for array in arrays]
    assert run(inspect, arrays, range(3)) == [(total, False, True) for total in totals]
    assert [array.sum() for array in arrays] == totals


def test_answers_come_in_the_order_of_the_tasks():
    assert run(lambda _, pause: time.sleep(pause) or pause, None, [0.2, 0, 0.01]) == [0.2, 0, 0.01]


def test_a_refitted_model_is_never_answered_from_a_workers_memory():
    scale = [1.0]
    engine = pw.PartialDependence(lambda X: scale[0] * formula(X), table(), n_jobs=2)
    before = engine.curves()["a"].average
    scale[0] = 2.0
    np.testing.assert_array_equal(engine.curves()["a"].average, 2 * before)


def test_a_model_that_does_not_pickle_is_refused_with_a_remedy_that_works():
    lock = threading.Lock()

    def model(X):
        with lock:
            return formula(X)

    with pytest.raises(pw.InputError, match=r"cannot be sent.*lock.*threading"):
        curves(model, table(), ["a", "b"], n_jobs=2)
    with joblib.parallel_config(backend="threading"):
        spread = curves(model, table(), ["a", "b"], n_jobs=2)
    np.testing.assert_array_equal(spread, curves(formula, table(), ["a", "b"]))


@pytest.mark.parametrize("job", [curves, explanations])
def test_a_progress_function_stays_at_home(job):
    lock, told = threading.Lock(), []
    job(*subject("function"), n_jobs=2, progress=lambda *at: lock and told.append(at))
    assert told == [(done, len(told)) for done in range(1, len(told) + 1)]
    assert len(told) > 1


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2", True])
def test_a_bad_n_jobs_is_refused(n_jobs):
    with pytest.raises(pw.InputError, match="n_jobs must be"):
        pw.PartialDependence(formula, table(), n_jobs=n_jobs)


@pytest.mark.filterwarnings("error")
def test_no_file_is_left_behind_however_a_call_ends(tmp_path, monkeypatch):
    def stop(done, total):
        assert list(tmp_path.glob("pdlime-*/*"))
        raise KeyboardInterrupt

    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path))
    assert run(divmod, 7, [2, 3]) == [(3, 1), (2, 1)]
    with pytest.raises(KeyboardInterrupt) as kept:  # Jupyter keeps the traceback too.
        run(lambda _, pause: time.sleep(pause), None, [0, 60, 60], progress=stop)
    assert kept.traceback
    with pytest.raises(ZeroDivisionError):
        run(divmod, 7, [2, 0])
    assert not list(tmp_path.glob("pdlime-*"))


def test_a_temporary_folder_that_does_not_exist_yet_is_made(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path / "not" / "yet"))
    with broadcast_on_disk(7) as sent:
        assert (sent.open(), sent.path.parents[1]) == (7, tmp_path / "not" / "yet")


def test_where_a_mapped_file_cannot_be_deleted_a_worker_reads_a_writable_copy(monkeypatch):
    monkeypatch.setattr("pdlime_widgets.core.workers._CAN_DELETE_MAPPED_FILES", False)
    monkeypatch.delattr(mmap, "mmap")
    arrays = [np.arange(20_001.0), np.arange(30_000) * 3]
    with broadcast_on_disk(arrays) as sent:
        received = sent.open()
    assert all(map(np.array_equal, received, arrays))
    assert all(array.flags.writeable and array.flags.aligned for array in received)
