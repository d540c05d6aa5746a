"""A new analysis reaches the screen, the report and the pictures by being a registered tab."""

import contextlib

import numpy as np
import pytest

import pdlime_widgets as pw
from pdlime_widgets.charts.description import Axis, Chart, Line
from pdlime_widgets.ui.blocks import Plot
from pdlime_widgets.ui.explorer.tabs import TABS
from pdlime_widgets.ui.explorer.tabs.base import Tab, TabContent, ranking
from tests.widgets import kinds
from tests.widgets.screens import controls, first_view, of_kind, picture, send, settle, shown


class ColumnCountTab(Tab):
    """A toy analysis: its result is the number of columns, and takes two steps."""

    name, title, n_models = "columns", "Column count", range(1, 7)

    def jobs(self):
        def steps():
            yield 0.5
            return self.state.table.n_columns

        return [self.job("Counting columns", [], steps)]

    def draw(self):
        if (count := self.jobs()[0].value) is None:
            return TabContent()
        axes = Axis.numbers("toy axis", 0, 1), Axis.numbers("columns", 0, 5)
        chart = Chart(*axes, [Line([0, 1], [count, count])], summary="A toy chart")
        note = f"There are {count} columns."
        return TabContent(Plot(chart), f"{note} Click nothing.", static_note=note)


@pytest.fixture(params=[("overview", "list"), ("below", "main")], ids=["overview", "below"])
def place_and_pane(request):
    TABS.append(type("Toy", (ColumnCountTab,), {"place": request.param[0]}))
    yield request.param
    TABS.pop()


@pytest.mark.parametrize("n_models", [1, 2])
def test_a_registered_tab_is_on_screen_in_the_report_and_in_the_pictures(
    place_and_pane, n_models, tmp_path
):
    (place, pane), options = place_and_pane, {"n_samples": 64, "renderer": "svg"}
    if n_models == 1:
        widget = pw.explore(kinds.truth, kinds.X, **options)
    else:
        widget = pw.compare({"old": kinds.truth, "new": kinds.truth}, kinds.X, **options)
    with contextlib.closing(widget):
        (tabs,) = (control for control in controls(widget) if control["name"] == place)
        send(widget, place, tabs["options"].index("Column count"))
        assert widget.settings == {place: "columns"}
        assert "Counting columns…" in [block["text"] for block in shown(widget, "progress")]
        settle(widget)
        assert shown(widget, "chart", pane)[0]["chart"]["x"]["title"] == "toy axis"

        path = widget.save_html(tmp_path / "report.html")
        charts = of_kind("chart", *first_view(path).values())
        assert "toy axis" in [block["chart"]["x"]["title"] for block in charts]
        for page in (path.read_text("utf-8"), picture(widget)):
            assert "There are 3 columns." in page
            assert 'alt="A toy chart"' in page
            assert "Click nothing" not in page
        assert "toy axis" in [ax.get_xlabel() for ax in widget.plot().axes]


def test_a_rankings_bars_show_size_and_its_numbers_keep_their_sign():
    entries = [(1, "b", 7), (0, "a", 8), (2, "c", 9)]
    block = ranking("instance", entries, {"prediction": np.array([-4000.0, -1000, np.nan])}, 8)
    (chart,) = block.charts
    assert chart.x.share(chart.marks[0].x1).tolist() == [0.25, 1, 0]
    assert chart.y.ticks == [(0, "b"), (1, "a"), (2, "c")]
    assert [item.numbers for item in block.items] == [["-1,000"], ["-4,000"], ["–"]]
    assert [item.selected for item in block.items] == [False, True, False]


def test_a_tabs_finished_job_starts_again_after_a_refit(opened):
    X, interacts = np.random.default_rng(0).normal(size=(200, 3)), [False]

    def model(batch):
        return batch[:, 0] * (batch[:, 1] > 0) if interacts[0] else batch[:, 0]

    def entries():
        settle(explorer)
        return [entry["name"] for block in shown(explorer, "ranking") for entry in block["items"]]

    explorer = opened(pw.explore(model, X, n_samples=64, renderer="svg"))
    explorer.settings = {"overview": "pairs"}
    assert entries() == []
    interacts[0] = True
    explorer.instance = 1
    assert entries()[0] == "x0 × x1"
