import inspect
import re
from functools import cache
from pathlib import Path

import ipywidgets
import pytest
from matplotlib import pyplot

import pdlime_widgets as pw
from pdlime_widgets.core import limits

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run(page, names):
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    return names


@cache
def first_use():
    return run(DOCS / "index.md", {})


@pytest.mark.parametrize(
    "page",
    [p for p in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))] if examples(p)],
    ids=lambda p: p.name,
)
def test_every_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        run(page, {} if page.name == "README.md" else dict(first_use()))
    finally:
        ipywidgets.Widget.close_all()
        pyplot.close("all")


def test_the_api_page_names_every_public_name_method_and_argument():
    page = (DOCS / "api.md").read_text("utf-8")
    wanted = set(pw.__all__) - {"__version__"} | set(pw.datasets.__all__)
    for engine in (pw.PartialDependence, pw.TabularLime, pw.TextLime, pw.ImageLime):
        wanted |= set(inspect.signature(engine).parameters)
        wanted |= {name for name in dir(engine) if not name.startswith("_")}
    assert {name for name in wanted if not re.search(rf"\b{name}\b", page)} == set()


def test_the_manual_lists_the_limits_in_force():
    page = (DOCS / "limits.md").read_text("utf-8").lower()
    found = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [
        limit for limit in found if f"| {limit.unit.lower()} | {limit.most:,} |" not in page
    ] == []
