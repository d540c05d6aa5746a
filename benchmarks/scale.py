"""Time and memory on large synthetic tables. Each measurement has its own process.

The dense tables have 20 or 1,000 normal columns, and the sparse one has 20 stored cells in each
row. The tree model has 100 boosted trees. The linear model is timed on the fast path, and also
through `predict`. Memory is how far the process's resident size rises during the work. A machine's
speed drifts, so the time at 100,000 rows is the mean of six runs, half before the long run and half
after it. A widget's traffic is every byte that it sends until its background work is complete.
"""

import json
import threading
import time
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import pdlime_widgets as pw
from benchmarks.measure import duration, in_new_process, print_table, require

MEGABYTE = 2**20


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
    """Return the seconds that the work takes, and the most bytes that it adds to the process."""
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
    """Return the seconds until a widget is open and until it is complete, and the bytes sent."""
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
    while widget.link.view.has_work:  # A page asks for background work while the user pauses.
        widget.link.receive(widget, {"name": "idle"}, [])
    return opened, time.perf_counter() - start, sum(sent)


def run():
    require("psutil")
    rows = []
    for kind in ("trees", "linear"):
        sizes = [10**5] * 3 + [10**6] + [10**5] * 3
        runs = [in_new_process(time_and_memory, partial(dense, kind, n), all_curves) for n in sizes]
        large = runs.pop(3)
        small = np.mean([taken for taken, _ in runs]), max(size for _, size in runs)
        rows.append((f"All curves, {kind}, 100,000 rows", *small, ""))
        rows.append((f"All curves, {kind}, 1,000,000 rows", *large, f"{large[0] / small[0]:.1f}×"))
    plain = in_new_process(time_and_memory, partial(dense, "linear", 10**6), all_through_the_model)
    rows.append(('The same, method="model"', *plain, ""))
    for name, kind, work in (
        ("All curves", "trees", all_curves),
        ("All curves", "linear", all_curves),
        ("One explanation", "trees", one_explanation),
        ("One explanation", "linear", one_explanation),
    ):
        measured = in_new_process(time_and_memory, partial(sparse, kind), work)
        rows.append((f"{name}, {kind}, sparse 100,000 × 20,000", *measured, ""))
    print_table(
        ("Work", "Time", "Growth", "Memory"),
        [
            (name, duration(seconds), growth, f"{size / MEGABYTE:.0f} MB")
            for name, seconds, size, growth in rows
        ],
    )
    widgets = [
        (f"{name}, {n:,} × {d:,}", *in_new_process(opening, partial(dense, "trees", n, d), name))
        for n, d in ((10**6, 20), (20_000, 1000))
        for name in ("PDWidget", "LimeWidget", "explore")
    ]
    print_table(
        ("Widget", "Opens in", "Complete in", "Traffic"),
        [
            (name, duration(opened), duration(complete), f"{size / MEGABYTE:.2f} MB")
            for name, opened, complete, size in widgets
        ],
    )
