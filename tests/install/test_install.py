import tarfile
import zipfile
from pathlib import Path, PurePosixPath

import pytest

from pdlime_widgets.report.page import bundle

pytestmark = pytest.mark.timeout(900)  # The first run downloads every dependency.


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_sdist_holds_the_sources_and_no_litter(dist):
    [path] = dist.glob("*.tar.gz")
    with tarfile.open(path) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert {"LICENSE", "Makefile", "js/src/widget.js", "tests/conftest.py"} <= names
    parts = {part for name in names for part in PurePosixPath(name).parts}
    assert not parts & {"node_modules", ".venv", "__pycache__", "report.html"}


def test_the_wheel_holds_the_package_with_its_front_end_and_nothing_else(dist, clone):
    [path] = dist.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(path) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    expected = {f"pdlime_widgets/{name}" for name in files_in(clone / "pdlime_widgets")}
    assert "pdlime_widgets/static/widget.js" in expected
    assert names == expected


def test_the_package_is_installed_with_its_types_and_without_node(installed):
    package = Path(installed.found["package"])
    assert package.resolve().is_relative_to(installed.folder.resolve())
    assert (package / "py.typed").is_file()
    assert installed.found["node"] is None


def test_importing_loads_neither_jupyter_nor_numba(installed):
    imported = set(installed.found["imported"])
    assert "pdlime_widgets" in imported
    assert not imported & {"ipywidgets", "bqplot", "anywidget", "traitlets", "numba"}


def test_the_engines_and_the_explorer_agree_with_the_model(installed):
    found = installed.found
    assert found["method"] == "trees"
    assert found["curve"] == pytest.approx(found["definition"], abs=1e-9)
    assert [found["explained"], found["explored"]] == pytest.approx([found["prediction"]] * 2)


def test_the_report_holds_the_front_end(installed):
    report = (installed.folder / "report.html").read_text("utf-8")
    assert "total_day_minutes" in report
    assert bundle("report.css") in report
    assert bundle("report.js") in report


@pytest.mark.parametrize(("extra", "package"), [("image", "scikit-image"), ("ja", "janome")])
def test_a_missing_extra_gives_the_line_to_type(extra, package, installed):
    assert f"pip install {package}" in installed.found[extra]
    assert f'pip install ".[{extra}]"' in installed.found[extra]
