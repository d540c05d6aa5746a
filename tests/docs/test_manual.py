"""The manual's examples run, and its lists of names, checks and limits are those of the code."""

import inspect
import re
import typing
from functools import cache
from pathlib import Path

import ipywidgets
import pytest
from matplotlib import pyplot

import pdlime_widgets as pw
from docs.reference import reference
from pdlime_widgets.analyses.diagnostics.findings import Finding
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


def attributes_in_reference(class_name):
    section = reference().split(f"### `pw.{class_name}`")[1].split("\n#")[0]
    entries = re.findall(r"^- `(.*?)`", section.split("**Attributes**")[1], re.MULTILINE)
    return set(", ".join(entries).split(", "))


def test_the_reference_has_a_section_for_each_public_name_and_each_method_of_an_engine():
    expected = {f"pw.{name}" for name in pw.__all__ if callable(getattr(pw, name))}
    expected |= {f"pw.datasets.{name}" for name in pw.datasets.__all__}
    for engine in (pw.PartialDependence, pw.TabularLime, pw.Counterfactuals, pw.Comparison):
        methods = inspect.getmembers_static(engine, inspect.isfunction)
        expected |= {f"{engine.__name__}.{name}" for name, _ in methods if name[0] != "_"}
    assert expected <= set(re.findall(r"^#+ `([\w.]+)`", reference(), re.MULTILINE))


@pytest.mark.parametrize(
    "widget", [pw.Explorer, pw.PDWidget, pw.LimeWidget, pw.TextLimeWidget, pw.ImageLimeWidget]
)
def test_the_reference_lists_each_trait_of_a_widget(widget):
    traits = {name for name, trait in widget.class_traits().items() if isinstance(trait, Field)}
    assert traits <= attributes_in_reference(widget.__name__)


@pytest.mark.parametrize(
    ("result", "properties"),
    [("Summary", {"weights", "stderr", "values"}), ("CounterfactualSet", {"changes", "nearest"})],
)
def test_the_reference_lists_a_results_properties_among_its_attributes(result, properties):
    assert properties <= attributes_in_reference(result)


def test_each_finding_and_each_notice_has_one_entry_under_its_code():
    findings, notices = (DOCS / "checks.md").read_text("utf-8").split("\n## Notices", 1)
    for text, check, field in ((findings, Finding, "kind"), (notices, pw.Notice, "code")):
        codes = typing.get_args(typing.get_type_hints(check)[field])
        assert sorted(re.findall(r"^### `(.*)`\n+\w", text, re.MULTILINE)) == sorted(codes)


def test_the_manual_lists_the_limits_in_force():
    page = (DOCS / "scale.md").read_text("utf-8").lower()
    in_force = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    expected = {f"| {limit.unit.lower()} | {limit.most:,} |" for limit in in_force}
    assert sorted(re.findall(r"^\|.*\d \|$", page, re.MULTILINE)) == sorted(expected)


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_manual_lead_to_a_file_and_a_heading(name):
    links = re.findall(r"\]\(([^)#:]+)#?([\w-]*)\)", (ROOT / name).read_text("utf-8"))
    assert links
    for path, anchor in links:
        assert (ROOT / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_architecture_page_names_every_package_and_only_paths_that_exist():
    package = ROOT / "pdlime_widgets"
    paths = set(re.findall(r"`(\w+/[\w/.]*)`", (DOCS / "architecture.md").read_text("utf-8")))
    assert {f"{path.parent.name}/" for path in package.glob("*/__init__.py")} <= paths
    assert [
        path for path in paths if not ((package / path).exists() or (ROOT / path).exists())
    ] == []
