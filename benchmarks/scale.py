"""Time and memory on large synthetic tables, each line in a process of its own.

The dense tables have 20 normal columns (or 1,000), and the sparse one 20 stored cells a row. The
trees are 100 boosted ones. The linear model is read, and also goes through `predict`, which it must
beat tenfold on the long table. Memory is the peak of the process's resident size during the work,
above its size just before. A machine's speed drifts, so the time at 100,000 rows is the mean of six
runs, half before the long one and half after. A widget's traffic is every byte of its messages
until its slow extras are complete.
"""

import json
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import pdlime_widgets as pw
from benchmarks.measure import duration, print_table, require

GIGABYTE, MEGABYTE = 2**30, 2**20


def dense(kind, n, d=20):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n, d))).add_prefix("x")
    y = X.x0 * X.x1 + np.sin(X.x2) + X.x3
    model = Ridge() if kind == "linear" else HistGradientBoostingRegressor(early_stopping=False)
    return model.fit(X[:5000], y[:5000]), X, y


def sparse(kind):
    rng = np.random.default_rng(0)
    X = sp.random_array((100_000, 20_000), density=0.001, format="csr", rng=rng)
    y = X @ rng.normal(size=20_000)
    model = Ridge() if kind == "linear" else GradientBoostingRegressor(random_state=0)
    return model.fit(X[:5000], y[:5000]), X, y


def all_curves(model, X, y):
    pw.PartialDependence(model, X, progress=False).curves()


def all_through_the_model(model, X, y):
    pw.PartialDependence(model, X, method="model", progress=False).curves()


def ten_curves(model, X, y):
    pw.PartialDependence(model, X, progress=False).curves(range(10))


def one_explanation(model, X, y):
    pw.TabularLime(model, X, progress=False).explain(0)


def time_and_memory(make, work):
    process = require("psutil").Process()
    model, X, y = make()
    for warm_up in (ten_curves, one_explanation):
        warm_up(model, X[:300], y[:300])
    before = peak = process.memory_info().rss
    done = threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        work(model, X, y)
    finally:
        done.set()
    return time.perf_counter() - start, peak - before


def opening(make, name):
    import comm

    sent = []

    class Counting(comm.DummyComm):
        def publish_msg(self, kind, data=None, metadata=None, buffers=None, **keys):
            sent.append(
                len(json.dumps(data, default=str))
                + sum(memoryview(b).nbytes for b in buffers or ())
            )

    model, X, y = make()
    getattr(pw, name)(model, X[:300], y[:300], progress=False).close()
    comm.create_comm = Counting
    start = time.perf_counter()
    widget = getattr(pw, name)(model, X, y, progress=False)
    opened = time.perf_counter() - start
    while widget.link.view.has_work:  # As its page would ask.
        widget.link.receive(widget, {"name": "idle"}, [])
    return opened, time.perf_counter() - start, sum(sent)


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run():
    require("psutil")
    rows, met = [], True
    for kind in ("trees", "linear"):
        sizes = [10**5] * 3 + [10**6] + [10**5] * 3
        runs = [alone(time_and_memory, partial(dense, kind, n), all_curves) for n in sizes]
        large = runs.pop(3)
        small = np.mean([taken for taken, _ in runs]), max(size for _, size in runs)
        rows.append((f"All curves, {kind}, 100,000 rows", *small, ""))
        rows.append((f"All curves, {kind}, 1,000,000 rows", *large, f"{large[0] / small[0]:.1f}×"))
        met &= large[0] <= 12 * small[0]
    called = alone(time_and_memory, partial(dense, "linear", 10**6), all_through_the_model)
    rows.append(('The same, method="model"', *called, ""))
    met &= called[0] >= 10 * large[0]
    for name, kind, work in (
        ("All curves", "trees", all_curves),
        ("All curves", "linear", all_curves),
        ("One explanation", "trees", one_explanation),
        ("One explanation", "linear", one_explanation),
    ):
        measured = alone(time_and_memory, partial(sparse, kind), work)
        rows.append((f"{name}, {kind}, sparse 100,000 × 20,000", *measured, ""))
    print_table(
        ("Work", "Time", "Growth (≤ 12×)", "Memory (≤ 1 GB)"),
        [
            (name, duration(t), growth, f"{size / MEGABYTE:.0f} MB")
            for name, t, size, growth in rows
        ],
    )
    widgets = [
        (f"{name}, {n:,} × {d:,}", *alone(opening, partial(dense, "trees", n, d), name))
        for n, d in ((10**6, 20), (20_000, 1000))
        for name in ("PDWidget", "LimeWidget", "explore")
    ]
    print()
    print_table(
        ("Widget", "Opens in", "Complete in", "Traffic (≤ 2 MB)"),
        [
            (name, duration(a), duration(b), f"{size / MEGABYTE:.2f} MB")
            for name, a, b, size in widgets
        ],
    )
    return (
        met and all(row[2] < GIGABYTE for row in rows) and all(w[3] < 2 * MEGABYTE for w in widgets)
    )
