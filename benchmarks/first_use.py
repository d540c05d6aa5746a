"""The first `pw.explore` after installing, against a later one, each in a new process.

The time runs from the call, including its imports, until the first screen is ready to send. The
model is a 100-tree forest or 200 boosted trees behind a Pipeline, on the held-out churn rows. For a
first use, numba's cache is empty; for a later one, it holds the compiled tree walks. The two take
turns, and each time is the shortest of three.
"""

import os
import tempfile
import time
from unittest import mock

import pdlime_widgets as pw
from benchmarks.measure import duration, in_new_process, print_table
from tests.fitted import churn


def opening(kind):
    model, X, y = churn(kind)
    start = time.perf_counter()
    pw.explore(model, X, y)
    return time.perf_counter() - start


def compile_walks(kind):
    model, X, _ = churn(kind)
    pw.PartialDependence(model, X, progress=False).curves(ice=True)
    pw.TabularLime(model, X, progress=False).explain(0)


def with_cache(folder, function, kind):
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        return in_new_process(function, kind)


def first_and_later(kind):
    """Yield three pairs of opening times: with an empty numba cache, and with a full one."""
    with tempfile.TemporaryDirectory() as full:
        with_cache(full, compile_walks, kind)
        for _ in range(3):
            with tempfile.TemporaryDirectory() as empty:
                yield [with_cache(folder, opening, kind) for folder in (empty, full)]


def run():
    times = {
        kind: list(map(min, zip(*first_and_later(kind), strict=True)))
        for kind in ("forest", "boosted")
    }
    rows = [(kind, *map(duration, pair)) for kind, pair in times.items()]
    print_table(("Model", "First use", "Later"), rows)
