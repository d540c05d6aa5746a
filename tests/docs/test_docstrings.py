"""`help()` is enough to use every public call, and its example runs."""

import dataclasses
import doctest
import inspect
import re

import ipywidgets
import pytest
from matplotlib import pyplot

import pdlime_widgets as pw

OTHERS = {"set_trait", "get_state"}  # traitlets and ipywidgets document these.


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("pdlime_widgets.")


def public_calls():
    """Return each class and function, and the methods that this package gives each class."""
    calls = {}
    for module in (pw, pw.datasets, pw.lessons):
        for name in module.__all__:
            if not (callable(thing := getattr(module, name)) and is_ours(thing)):
                continue
            calls[thing] = name
            methods = (
                inspect.getmembers_static(thing, inspect.isfunction)
                if inspect.isclass(thing)
                else []
            )
            for method_name, method in methods:
                if (
                    is_ours(method)
                    and not method_name.startswith("_")
                    and method_name not in OTHERS
                ):
                    calls.setdefault(method, f"{name}.{method_name}")
    return calls


CALLS = public_calls()
every_call = pytest.mark.parametrize("call", CALLS, ids=CALLS.values())


def sections(call):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(call) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def entries(section):
    """Return the heading and the description of each entry in a numpydoc section."""
    matches = re.findall(r"^(\S.*)((?:\n+ +.*)*)", section, flags=re.MULTILINE)
    return [(heading, description.strip()) for heading, description in matches]


def parameters(call):
    """Results, notices and errors are handed to users, who never construct one."""
    if inspect.isclass(call) and (dataclasses.is_dataclass(call) or issubclass(call, Exception)):
        return []
    return [name for name in inspect.signature(call).parameters if name != "self"]


def test_the_walk_finds_classes_methods_and_functions():
    some = {"PartialDependence", "PartialDependence.at", "load_churn", "when_pd_lies", "explore"}
    assert some <= set(CALLS.values())


@every_call
def test_every_parameter_is_described_and_no_other(call):
    described = {
        name.strip("* "): description
        for heading, description in entries(sections(call).get("Parameters", ""))
        for name in heading.partition(" :")[0].split(",")
    }
    assert described.keys() == set(parameters(call))
    bare = re.compile(r"((As for|Passed to) \S+)?")
    assert [name for name, description in described.items() if bare.fullmatch(description)] == []


@every_call
def test_what_is_returned_is_described(call):
    if not inspect.isclass(call) and inspect.signature(call).return_annotation not in (
        None,
        "None",
    ):
        returned = entries(sections(call).get("Returns", ""))
        assert returned
        assert all(description for _, description in returned)


@every_call
def test_the_example_runs_by_itself(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = sections(call).get("Examples", "")
    example = doctest.DocTestParser().get_doctest(text, {}, CALLS[call], None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    try:
        failed, _ = runner.run(example, out=report.append)
    finally:
        ipywidgets.Widget.close_all()
        pyplot.close("all")
    assert not failed, "".join(report)
    assert example.examples
    assert not any(line.options.get(doctest.SKIP) for line in example.examples)
