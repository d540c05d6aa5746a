"""Compiling happens late, once, and in silence. Each case needs a Python of its own."""

import os
import subprocess
import sys

MODEL = """
import sys
import numpy as np
import pdlime_widgets as pw
from sklearn.ensemble import RandomForestRegressor

X = np.random.default_rng(0).normal(size=(200, 3))
model = RandomForestRegressor(5, random_state=0).fit(X, X[:, 0])
"""
EXPLAIN = MODEL + "print(pw.TabularLime(model, X, method='trees').explain(0).weights.round(9))\n"
IS_CACHED = "from pdlime_widgets.fastpath.trees.kernels.lime import walk; print(walk.load())"


def printed(code, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return (done.stdout + done.stderr).splitlines()


def test_a_widget_opens_on_the_trees_without_importing_numba():
    code = "view = pw.explore(model, X, X[:, 0])\n"
    code += "print(view.curve.method, view.explanation.method, 'numba' in sys.modules)"
    assert printed(MODEL + code) == ["trees trees False"]


def test_an_engine_compiles_once_and_says_nothing(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    before, _, after = printed(f"{IS_CACHED}\n{EXPLAIN}{IS_CACHED}", **cache)
    assert (before, after) == ("False", "True")
    assert printed(IS_CACHED, **cache) == ["True"]


def test_the_trees_give_the_same_answer_without_compiling_or_a_folder_to_write_to():
    # Permissions do not bind a superuser, so numba's own trial of each folder is made to fail.
    read_only = """
import tempfile

def refuse(*arguments, **options):
    raise PermissionError("read-only")

tempfile.TemporaryFile = refuse
"""
    (answer,) = printed(EXPLAIN, NUMBA_DISABLE_JIT="1")
    assert printed(read_only + EXPLAIN) == [answer]
