"""Timing and tables for the suites.

A suite is a module of this package. Its docstring states its method, and its ``run()`` prints
a table and returns False if a target was missed.
"""

import importlib
import os
import platform
import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import joblib

from pdlime_widgets.datasets import load_churn

PACKAGES = ("numpy", "pandas", "numba", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu")


class Skip(Exception):
    """A suite cannot run here. The message says what it lacks."""


def require(module, package=None):
    """Import a peer, or skip the suite."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Skip(f"pip install {package or module}") from error


def data_dir():
    """Return the folder of public data sets, or skip the suite."""
    if not (folder := os.environ.get("PDLIME_DATA")):
        raise Skip("set PDLIME_DATA to the folder of public data sets")
    return Path(folder)


def churn_codes():
    """Return the churn X and y as numbers, for peers that need them; and the category columns."""
    X, y = load_churn()
    names = X.select_dtypes(exclude="number").columns
    codes = X.assign(**{name: X[name].astype("category").cat.codes for name in names})
    return codes.astype(float), (y == "yes").astype(int), X.columns.get_indexer(names).tolist()


def seconds(work, *, repeats=3, at_least=5.0):
    """Return the shortest time of ``work()``, warm.

    After one untimed call it runs ``repeats`` times, and on until ``at_least`` seconds are spent.
    A shared machine slows for seconds at a time, which a shorter spell would not see past.
    """
    work()
    times = []
    while len(times) < repeats or sum(times) < at_least:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Race(NamedTuple):
    """One piece of work, timed in seconds here and in a peer. ``target`` is the least speed-up."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float

    @property
    def speedup(self):
        return self.theirs / self.ours

    @property
    def met(self):
        return self.speedup >= self.target


def print_races(races):
    """Print the races as a table, and return whether all met their targets."""
    races = list(races)
    print_table(
        ("Work", "Peer", "Ours", "Peer's", "Speed-up", "Target"),
        [
            (
                race.work,
                race.peer,
                duration(race.ours),
                duration(race.theirs),
                f"{race.speedup:.{0 if race.speedup >= 20 else 1}f}×",
                f"{race.target:g}×{'' if race.met else ' (missed)'}",
            )
            for race in races
        ],
    )
    return all(race.met for race in races)


def print_table(header, rows):
    """Print a Markdown table."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print(f"| {' | '.join(map(str.ljust, line, widths))} |", flush=True)


def duration(time_taken):
    return f"{time_taken:.2f} s" if time_taken >= 0.9995 else f"{time_taken * 1e3:.3g} ms"


def machine():
    """Return the hardware and the versions, in one line."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.processor() or platform.machine())
    installed = {found.name: found.version for found in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    return (
        f"{processor}, {joblib.cpu_count()} cores, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}"
    )
