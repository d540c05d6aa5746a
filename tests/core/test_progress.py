import os
import re
import select
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import pdlime_widgets as pw
from pdlime_widgets.core.progress import track

# The model is slow for as long as the file in argv[2] exists.
LONG_WORK = """
import fcntl, os, sys, termios, time
fcntl.ioctl(0, termios.TIOCSCTTY)
termios.tcsetwinsize(0, (24, 100))
import numpy as np
import pdlime_widgets as pw

n_jobs, slow = int(sys.argv[1]), sys.argv[2]

def model(X):
    time.sleep(0.3 if os.path.exists(slow) else 0)
    return 3 * X[:, 0]

X = np.random.default_rng(0).normal(size=(200, 2))
engine = pw.PartialDependence(model, X, batch_size=50, n_jobs=n_jobs)
try:
    engine.curve(0)
except KeyboardInterrupt:
    os.remove(slow)
    curve = engine.curve(0)
    print("usable:", np.allclose(curve.average, 3 * curve.grid))
"""


def read_until(terminal, pattern):
    screen, deadline = b"", time.monotonic() + 60
    while not re.search(pattern, screen.decode(errors="replace")):
        assert time.monotonic() < deadline, screen
        if select.select([terminal], [], [], 0.1)[0]:
            screen += os.read(terminal, 4096)
    return screen.decode(errors="replace")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_long_work_shows_a_bar_in_a_terminal_and_ctrl_c_leaves_the_engine_usable(n_jobs, tmp_path):
    (slow := tmp_path / "slow").touch()
    terminal, inside = os.openpty()
    command = [sys.executable, "-c", LONG_WORK, str(n_jobs), slow]
    child = subprocess.Popen(
        command, stdin=inside, stdout=inside, stderr=inside, start_new_session=True
    )
    try:
        read_until(terminal, r"Dependence: +\d+%.* [1-9]\d*/200")
        os.write(terminal, b"\x03")
        assert "usable: True" in read_until(terminal, r"usable: \w+\s")
        assert child.wait(30) == 0
    finally:
        child.kill()
        os.close(terminal)
        os.close(inside)


@pytest.mark.parametrize("progress", [None, False])
def test_quick_work_prints_nothing(progress, capsys):
    assert list(track("abc", 3, "Work", progress)) == list("abc")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("in_notebook", [False, True])
def test_the_bar_goes_to_stderr_except_in_a_notebook(in_notebook, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys.modules.get("ipykernel"))
    if not in_notebook:
        monkeypatch.delitem(sys.modules, "ipykernel")
    threads = set(threading.enumerate())
    list(track("abc", 3, "Work", True))
    out, err = capsys.readouterr()
    assert ("Work" in out, "Work" in err) == (in_notebook, not in_notebook)
    assert set(threading.enumerate()) <= threads


def test_a_function_hears_of_each_step_once_it_is_finished():
    events = []
    for step in track("ab", 2, "Work", lambda *at: events.append(at)):
        events.append(step)
    assert events == ["a", (1, 2), "b", (2, 2)]


@pytest.mark.parametrize(
    ("engine", "ask"),
    [
        (pw.PartialDependence, lambda engine: engine.at(0, 0.5)),
        (pw.PartialDependence, lambda engine: engine.ale(0)),
        (pw.PartialDependence, lambda engine: engine.surface(0, 1, grids=[2, 2])),
        (pw.PartialDependence, lambda engine: engine.importance()),
        (pw.PartialDependence, lambda engine: engine.interactions()),
        (pw.TabularLime, lambda engine: engine.explain(0)),
        (pw.TabularLime, lambda engine: engine.pick(2, range(3))),
    ],
)
def test_every_kind_of_work_reports_its_steps(engine, ask):
    X, told = np.random.default_rng(0).random((60, 2)), []
    ask(engine(lambda X: X.prod(axis=1), X, batch_size=20, progress=lambda *at: told.append(at)))
    assert told[0][0] == 1
    assert told[-1][0] == told[-1][1] > 1
