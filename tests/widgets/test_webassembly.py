"""Without numba, threads or processes, as in JupyterLite."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROGRAM = """
from tests.widgets.webassembly import imitate
imitate()

import sys
import numpy as np
import pdlime_widgets as pw
from tests.definitions import with_value
from tests.fitted import penguins
from tests.widgets.kinds import EVERY_KIND, make
from tests.widgets.screens import errors, picture, settle, shown

model, X, y = penguins()
engine = pw.PartialDependence(model, X, n_jobs=2, batch_size=400, progress=True)
curve = engine.curve("year")
expected = [model.predict_proba(with_value(X, "year", v))[:, 0].mean() for v in curve.grid]
assert curve.method == "model"
np.testing.assert_allclose(curve.average, expected)
for explanation in pw.TabularLime(model, X, n_jobs=2).explain_many([0, 200]):
    assert explanation.method == "model"
try:
    pw.PartialDependence(model, X, method="trees").curve("year")
except pw.InputError as error:
    print(error)

explorer = pw.explore(model, X, y)
for widget in (explorer, *map(make, [*EVERY_KIND, *pw.lessons.__all__])):
    settle(widget)
    assert errors(widget) == []
assert len(shown(explorer, "thumbnails")[0]["items"]) == X.shape[1]
assert "<img" in picture(explorer)
explorer.save_html(sys.argv[1])
"""


def test_the_engines_widgets_and_reports_work_through_the_model(tmp_path):
    command = [sys.executable, "-c", PROGRAM, tmp_path / "report.html"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "numba could not be imported" in done.stdout
    assert "flipper_length_mm" in (tmp_path / "report.html").read_text("utf-8")


def test_numba_is_required_everywhere_but_there():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    (numba,) = (one for one in map(Requirement, listed) if one.name == "numba")
    platforms = ("linux", "darwin", "win32", "emscripten")
    assert [numba.marker.evaluate({"sys_platform": p}) for p in platforms] == [True] * 3 + [False]
