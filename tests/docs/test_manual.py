import inspect
import re
from functools import cache
from pathlib import Path

import anywidget
import ipywidgets
import pytest
from matplotlib import pyplot

import pdlime_widgets as pw
from pdlime_widgets.core import limits
from pdlime_widgets.widgets.base import Field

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


def section(title):
    page = (DOCS / "api.md").read_text("utf-8")
    return page.split(f"\n## {title}\n")[1].split("\n## ")[0]


def names_in(text):
    """Return the names in code formatting. A quoted value, such as "model", is none."""
    code = " ".join(re.findall(r"`([^`]+)`", text))
    return set(re.findall(r"\w+", re.sub(r'"[^"]*"', "", code)))


def rows(title, header=""):
    """Return each row's cells in the tables with this header, under each name in the first."""
    tables = (part for part in section(title).split("\n\n") if header in part.split("\n")[0])
    lines = (line for table in tables for line in table.splitlines() if line.startswith("| `"))
    cells = (line.strip("| ").split(" | ") for line in lines)
    return {name: row for row in cells for name in re.findall(r"`(?:pw\.)?(\w+)[^`]*`", row[0])}


def prose(title):
    return "\n".join(line for line in section(title).splitlines() if not line.startswith("|"))


def arguments(call):
    return set(inspect.signature(call).parameters) - {"self"}


def methods(kind):
    members = inspect.getmembers_static(kind, inspect.isfunction)
    return {name: call for name, call in members if not name.startswith("_")}


ENGINES = {
    pw.PartialDependence: "Partial dependence",
    pw.Counterfactuals: "Counterfactuals",
    pw.Comparison: "Several models",
    **dict.fromkeys([pw.TabularLime, pw.TextLime, pw.ImageLime], "LIME"),
}
WIDGETS = [pw.Explorer, pw.PDWidget, pw.LimeWidget, pw.TextLimeWidget, pw.ImageLimeWidget]


def test_the_api_page_names_every_public_name():
    assert set(pw.__all__) - names_in((DOCS / "api.md").read_text("utf-8")) <= {"__version__"}
    assert set(pw.datasets.__all__) <= set(rows("Lessons and data"))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_api_page_has_a_row_for_each_method_of_an_engine_with_its_arguments(engine):
    table = rows(ENGINES[engine])
    for name, method in methods(engine).items():
        named = {word for word in names_in(table[name][0]) if not word.isdigit()}
        assert named - {"None", "False"} == {name, *arguments(method)}


@pytest.mark.parametrize("engine", ENGINES)
def test_the_api_page_gives_each_option_of_an_engine_in_its_row_or_as_a_common_one(engine):
    own = " ".join([*rows(ENGINES[engine]).get(engine.__name__, []), prose(ENGINES[engine])])
    passed_on = arguments(pw.PartialDependence) if engine is pw.Comparison else set()
    assert arguments(engine) - passed_on - names_in(own) - set(rows("Common arguments")) == set()


@pytest.mark.parametrize("widget", WIDGETS)
def test_the_api_page_gives_a_widgets_traits_in_its_row_and_its_methods_below(widget):
    table, common = rows("Widgets", "| Set |"), rows("Widgets", "Every widget")
    _, to_set, to_read = table[widget.__name__]
    to_set = table["LimeWidget"][1] if to_set == "The same" else to_set
    fields = {n: t for n, t in widget.class_traits().items() if isinstance(t, Field)}
    read_only = {name for name, trait in fields.items() if trait.read_only}
    assert names_in(to_read) - methods(widget).keys() == read_only
    assert names_in(to_set) | {"settings"} == set(fields) - read_only
    assert "settings" in common
    for name in methods(widget).keys() - methods(anywidget.AnyWidget).keys() | {"close"}:
        row = common.get(name, table[widget.__name__])
        assert {name, *arguments(getattr(widget, name))} <= names_in(row[0] + row[-1])


def test_the_manual_lists_the_limits_in_force():
    page = (DOCS / "limits.md").read_text("utf-8").lower()
    found = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [
        limit for limit in found if f"| {limit.unit.lower()} | {limit.most:,} |" not in page
    ] == []
