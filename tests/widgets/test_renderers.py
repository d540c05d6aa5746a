"""Which renderer draws, and when, on each kind of host."""

import sys
from types import SimpleNamespace

import pytest

import pdlime_widgets as pw
from pdlime_widgets.charts.page import chart_json
from pdlime_widgets.ui.blocks import Dependence
from pdlime_widgets.ui.serialization import to_json
from pdlime_widgets.widgets import hosts
from tests.widgets.kinds import EVERY_KIND, make
from tests.widgets.screens import charts, open_models, send, settle, shown, status, typed_block


@pytest.fixture
def jupyter(monkeypatch):
    monkeypatch.setattr(hosts, "get_ipython", lambda: SimpleNamespace(kernel=object()))


@pytest.fixture
def marimo(monkeypatch):
    monkeypatch.setitem(sys.modules, "marimo", SimpleNamespace(running_in_notebook=lambda: True))


@pytest.mark.parametrize("kind", [*EVERY_KIND, *pw.lessons.__all__])
def test_the_svg_renderer_needs_no_other_widget(kind, opened):
    before = open_models()
    is_lesson = kind in pw.lessons.__all__
    widget = getattr(pw.lessons, kind)(renderer="svg") if is_lesson else make(kind, renderer="svg")
    settle(opened(widget))
    assert open_models() - before == {widget.model_id, widget.layout.model_id}


@pytest.mark.parametrize("renderer", ["svg", "bqplot"])
def test_the_page_gets_the_marks_whichever_renderer_draws_them(renderer, opened):
    widget = opened(make("dependence", renderer=renderer))
    widget.feature = "b"
    chart = typed_block(widget, "main", Dependence).chart
    sent = shown(widget, "dependence")[0]["chart"]
    assert to_json(sent["marks"]) == to_json(chart_json(chart)["marks"]) != "[]"
    assert ("figure" in sent) == (renderer == "bqplot")


def test_in_jupyter_figures_wait_for_the_page_unless_bqplot_is_asked_for(jupyter, opened):
    assert len(charts(opened(make("explorer", renderer="bqplot")))) == 1
    widget = opened(make("explorer"))
    widget.feature = "b"
    assert (charts(widget), status(widget)["wants"]) == ([], "figures")
    send(widget, "idle")
    assert (len(charts(widget)), status(widget)["wants"]) == (1, "extras")


def test_marimo_gets_svg_and_is_told_why_not_bqplot(marimo, opened):
    widget = opened(make("explorer"))
    settle(widget)
    assert (charts(widget), status(widget)["wants"]) == ([], None)
    with pytest.raises(pw.InputError, match=r'marimo cannot show bqplot.*renderer="svg"'):
        make("explorer", renderer="bqplot")


def test_marimo_hears_once_of_a_cells_assignments_and_not_of_that_cells_rerun(marimo, opened):
    widget = opened(make("explorer"))
    widget.instance, widget.feature = 3, "a"
    assert (status(widget)["wants"], status(widget)["changes"]) == ("readers", 0)
    send(widget, "idle")
    assert status(widget)["changes"] == 1
    send(widget, "idle")  # It overtakes the page's copy of the count, which starts the reruns.
    widget.set_state({"_seen": 1})
    widget.instance = 5
    send(widget, "idle")
    assert (status(widget)["wants"], status(widget)["changes"]) == ("extras", 1)
    widget.instance = 5
    assert status(widget)["wants"] == "extras"


def test_marimo_reads_the_traits_and_hears_only_of_actions_that_change_one(marimo, opened):
    widget = opened(make("explorer"))
    settle(widget)
    send(widget, "code")
    send(widget, "instance", -99)
    assert status(widget)["changes"] == 0
    send(widget, "instance", 4)
    assert status(widget)["changes"] == 1
    assert widget.get_state()["instance"] == 4
    assert widget.get_state()["explanation"] is widget.explanation


def test_an_unknown_renderer_is_refused_with_the_choices():
    with pytest.raises(pw.InputError, match=r"renderer='SVG' is not known.*svg"):
        make("dependence", renderer="SVG")
