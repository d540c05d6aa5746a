"""Compiling happens late, once, and aloud. Each case needs a Python of its own."""

import os
import subprocess
import sys

SMALL_KERNEL = """
import numpy as np
from pdlime_widgets.trees.kernels.lime import locate

levels = np.empty((1, 2), dtype=np.int32)
locate(np.array([[0.0, 2.0]]), np.array([1, np.inf, np.nan]), np.array([0, 3]), levels, np.zeros(3))
print(levels.tolist())
"""


def printed(code, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_importing_the_engines_does_not_import_numba():
    code = "import sys, pdlime_widgets as pw; pw.PartialDependence; print('numba' in sys.modules)"
    assert printed(code) == ["False"]


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    notice, answer = printed(SMALL_KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
    assert "compiling" in notice
    assert printed(SMALL_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == [answer] == ["[[0, 1]]"]


def test_kernels_run_where_no_folder_can_be_written():
    # Permissions do not bind a superuser, so numba's own trial of each folder is made to fail.
    read_only = """
import tempfile

def refuse(*arguments, **options):
    raise PermissionError("read-only")

tempfile.TemporaryFile = refuse
"""
    notice, answer = printed(read_only + SMALL_KERNEL)
    assert "compiling" in notice
    assert answer == "[[0, 1]]"
