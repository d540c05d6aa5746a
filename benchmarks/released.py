"""The engines against those of the first release, which is taken from the git history.

Each version has a process of its own, and they take turns at each call, on 1,000 held-out churn
rows behind the Pipeline. All calls but "10 more" include constructing the engine. Each time is the
shortest of at least seven warm runs. No call may be slower, and on trees `move_with`, for four
features, must be ten times as quick.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from shutil import unpack_archive

from benchmarks import workloads
from benchmarks.measure import Race, Skip, print_races
from tests.fitted import churn

COMMIT = "2fa187d"
ROOT = Path(__file__).parents[1]
RUNS, SECONDS = 7, 4.0
REST = 0.15
"""BLAS and OpenMP threads spin on after a call, and would slow the other version's."""


def check_out(folder):
    archive = folder / "release.zip"
    command = ["git", "archive", f"--output={archive}", COMMIT, "pdlime_widgets"]
    if subprocess.run(command, cwd=ROOT, check=False).returncode:
        raise Skip(f"this checkout lacks commit {COMMIT}")
    unpack_archive(archive, folder)


@contextmanager
def timer(root, models):
    """Yield a function from a call's number to its seconds, in the package under ``root``."""
    command = [sys.executable, "-P", workloads.__file__, models]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(root)}, **pipes) as child:
        assert Path(child.stdout.readline().strip()).is_relative_to(root)

        def seconds(number):
            time.sleep(REST)
            print(number, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield seconds


def race(number, work, kind, timers):
    def turn():
        return [seconds(number) for seconds in timers]

    turn()
    turns, start = [], time.perf_counter()
    while len(turns) < RUNS or time.perf_counter() - start < SECONDS:
        turns.append(turn())
    target = 10 if work == workloads.MOVING and kind != "net" else 1
    return Race(f"{work}: {kind}", COMMIT, *map(min, zip(*turns, strict=True)), target)


def run():
    fitted = {kind: churn(kind) for kind in ("forest", "boosted", "net")}
    models = {kind: (model, X[:1000], y[:1000]) for kind, (model, X, y) in fitted.items()}
    with tempfile.TemporaryDirectory() as name:
        check_out(folder := Path(name))
        (path := folder / "models.pickle").write_bytes(pickle.dumps(models))
        with timer(ROOT, path) as now, timer(folder, path) as then:
            listed = enumerate(workloads.calls(models))
            return print_races(race(number, *key, (now, then)) for number, key in listed)
