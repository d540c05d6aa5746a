"""The first `pw.explore` after installing, against a later one, each in a new process.

The time runs from the call, with its imports, until the first screen is ready to send. The model is
the 100-tree forest or the 200 boosted trees behind the Pipeline, on the held-out churn rows. A
first use has an empty folder for numba's cache; a later one has the walks compiled there. Each time
is the least of three runs that take turns.
"""

import os
import tempfile
import time
from unittest import mock

import pdlime_widgets as pw
from benchmarks.measure import duration, print_table
from benchmarks.scale import alone
from tests.fitted import churn

MOST_EXTRA = 1.0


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
        return alone(function, kind)


def first_and_later(kind):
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
    print_table(("Model", f"First use (≤ later + {MOST_EXTRA:g} s)", "Later"), rows)
    return all(first <= later + MOST_EXTRA for first, later in times.values())
