"""Timing, tables and data that the suites share.

A suite is a module of this package. Its docstring states its method, and its ``run()`` prints its
tables. A peer is another library, or a plain loop, that does the same work in the same run.
"""

import importlib
import multiprocessing
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import joblib

import pdlime_widgets as pw

PACKAGES = ("numpy", "pandas", "numba", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu")


class Skip(Exception):
    """A suite cannot run here. The message says what it lacks."""


def require(module, package=None):
    """Import a peer, or skip the suite."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Skip(f"pip install {package or module}") from error


def churn_codes():
    """Return the churn X and y as numbers, and the positions of the categorical columns."""
    X, y = pw.datasets.load_churn()
    names = X.select_dtypes(exclude="number").columns
    codes = X.assign(**{name: X[name].astype("category").cat.codes for name in names})
    return codes.astype(float), (y == "yes").astype(int), X.columns.get_indexer(names).tolist()


def seconds(work, *, repeats=3, at_least=5.0):
    """Return the shortest time that ``work()`` takes, once its caches are warm.

    After one untimed call, it runs at least ``repeats`` times and for at least ``at_least``
    seconds. A shared machine can be slow for seconds on end, which would spoil a shorter trial.
    """
    work()
    times = []
    while len(times) < repeats or sum(times) < at_least:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(function, *arguments):
    """Call a function in a new process, so that earlier work cannot affect its time or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Timing(NamedTuple):
    """The seconds that one piece of work takes in this package and in a peer."""

    work: str
    peer: str
    ours: float
    theirs: float


def print_timings(timings):
    """Print the timings as a table, with the speed-up of each over its peer."""
    rows = []
    for work, peer, ours, theirs in timings:
        speedup = theirs / ours
        decimals = 0 if speedup >= 20 else 1
        rows.append((work, peer, duration(ours), duration(theirs), f"{speedup:.{decimals}f}×"))
    print_table(("Work", "Peer", "Ours", "Peer's", "Speed-up"), rows)


def print_table(header, rows):
    """Print a Markdown table, and the blank line that ends it."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print(f"| {' | '.join(map(str.ljust, line, widths))} |")
    print(flush=True)


def duration(time_taken):
    return f"{time_taken:.2f} s" if time_taken >= 0.9995 else f"{time_taken * 1e3:.3g} ms"


def machine():
    """Return the hardware and the versions, in one line."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.processor() or platform.machine())
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    return (
        f"{processor}, {joblib.cpu_count()} cores, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}"
    )
