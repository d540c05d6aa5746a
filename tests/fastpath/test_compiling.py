"""Compiling happens late, once, and in silence. Most cases need a Python of their own."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import pdlime_widgets as pw
from pdlime_widgets.fastpath.trees import compiler as compiler_module
from pdlime_widgets.fastpath.trees.compiler import COMPILING_PAYS, Compiler

MODEL = """
import sys
import numpy as np
import pdlime_widgets as pw
from sklearn.ensemble import RandomForestRegressor

X = np.random.default_rng(0).normal(size=(200, 3))
model = RandomForestRegressor(5, random_state=0).fit(X, X[:, 0])
"""
EXPLAIN = MODEL + "print(pw.TabularLime(model, X, method='trees').explain(0).weights.round(9))\n"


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


def test_a_widget_compiles_once_its_own_work_adds_up(monkeypatch):
    monkeypatch.setattr(compiler_module, "_loaded", {})
    half = COMPILING_PAYS // 2
    compiler, other = Compiler(eager=False), Compiler(eager=False)
    assert compiler.kernels("following", half) is None
    assert other.kernels("lime", half) is None
    kernels = compiler.kernels("lime", half)
    assert kernels.__name__.endswith("kernels.lime")
    assert other.kernels("lime") is kernels


@pytest.mark.parametrize(("move_with", "kernel"), [(None, "dependence"), ([1], "following")])
def test_curves_count_towards_compiling_and_keep_their_bits(move_with, kernel, monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = RandomForestRegressor(5, random_state=0).fit(X, X[:, 0] * X[:, 1])
    monkeypatch.setattr(compiler_module, "_loaded", loaded := {})
    monkeypatch.setattr(Compiler.__init__, "__kwdefaults__", {"eager": False})

    def ice():
        engine = pw.PartialDependence(model, X, method="trees")
        return engine.curve(0, ice=True, move_with=move_with).ice

    in_numpy = ice()
    assert not loaded
    monkeypatch.setattr(compiler_module, "COMPILING_PAYS", len(X) * model.n_estimators * 2)
    np.testing.assert_array_equal(ice(), in_numpy)
    assert kernel in loaded


def test_an_engine_compiles_once_and_says_nothing(tmp_path):
    def cached_files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("lime.walk*")}

    (answer,) = printed(EXPLAIN, NUMBA_CACHE_DIR=str(tmp_path))
    assert (compiled := cached_files())
    assert printed(EXPLAIN, NUMBA_CACHE_DIR=str(tmp_path)) == [answer]
    assert cached_files() == compiled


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
