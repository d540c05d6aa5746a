"""The parts of the Explain view agree with each other, whatever is done to one of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pdlime_widgets as pw
from pdlime_widgets.ui.blocks import Dependence
from tests.widgets import kinds, screens
from tests.widgets.screens import choose, errors, listed, send, sentence, shown, typed_block

_RNG = np.random.default_rng(0)
X = pd.DataFrame({name: _RNG.uniform(0, 10, 120).round(2) for name in "abcd"})
X["kind"] = _RNG.choice(["x", "y", "z"], 120)
Y = np.where(X.a + _RNG.normal(size=120) > 5, "yes", "no")


def model(batch):
    return expit(batch.a - 5 + (batch.b - 5) / 2 + (batch.c - 5) / 4 + (batch.d - 5) / 8)


@pytest.fixture
def explorer(opened):
    options = {"class_names": ["no", "yes"], "n_samples": 256, "renderer": "svg"}
    return opened(pw.explore(model, X, Y, feature="a", **options))


def test_the_map_takes_the_curves_place_and_makes_way_for_a_pair(explorer):
    choose(explorer, "below", "Map")
    send(explorer, "feature", 1)
    assert shown(explorer, "chart", "main")[0]["chart"]["x"]["title"] == "b"
    assert (shown(explorer, "dependence"), len(listed(explorer))) == ([], 40)
    send(explorer, "pair", [0, 1])
    assert len(shown(explorer, "dependence")[0]["sliders"]) == 2


@pytest.mark.parametrize("how", ["button", "box", "trait"])
def test_a_new_selection_is_listed_whole_whatever_the_filters_were(explorer, how):
    send(explorer, "search", "a > 9")
    if how == "button":
        send(explorer, "select")
    elif how == "box":
        send(explorer, "mistakes", True)
        send(explorer, "select_lines", [[0.5, 0.2], [0.52, 0.4]])
    else:
        explorer.selection = X.a < 1
    assert explorer.settings == {}
    assert listed(explorer) == explorer.selection[:40] != []


@pytest.mark.parametrize("second", ["b", "kind"])
def test_a_box_on_a_surface_selects_the_rows_in_it_and_marks_them(explorer, second):
    explorer.settings = {"second_feature": second}
    block = typed_block(explorer, "main", Dependence)
    low, high = (3, 6) if second == "b" else (0.5, 1.5)
    box = [
        [float(block.chart.x.share(x)), float(block.chart.y.share(y))]
        for x, y in [(2, low), (5, high)]
    ]
    send(explorer, block.box, box)
    level = explorer.link.view.state.pd.axes[1].values[1]
    inside = X.a.between(2, 5) & (X.b.between(3, 6) if second == "b" else X.kind == level)
    assert explorer.selection == np.flatnonzero(inside).tolist()
    dots = typed_block(explorer, "main", Dependence).chart.marks[-1]
    assert (dots.label, dots.x.tolist()) == ("selection", X.a[inside].tolist())


def test_a_report_does_not_show_where_the_selected_rows_lie_on_a_surface(explorer, tmp_path):
    explorer.selection, explorer.settings = range(20), {"second_feature": "b"}
    page = screens.first_view(explorer.save_html(tmp_path / "report.html"))
    (block,) = screens.of_kind("dependence", page["main"])
    assert [m for m in block["chart"]["marks"] if m["tone"] == "group" and m["x"]] == []


@pytest.mark.parametrize("kernel", ["exponential", "shapley"])
def test_an_edit_leaves_no_blank_row_among_the_weights(explorer, kernel):
    explorer.kernel, explorer.settings = kernel, {"n_features": 2}
    for edits in ({"a": 5}, {"a": 5, "b": 5}, {"d": 90}, {"kind": "x", "c": -20}):
        explorer.edits = edits
        rows = shown(explorer, "weights")[0]["rows"]
        last = max(k for k, row in enumerate(rows) if "rank" in row)
        assert all("rank" in row or "was" in row for row in rows[:last])
        assert {row["name"] for row in rows if "rank" in row} >= set(explorer.explanation.names)


def test_locking_a_feature_undoes_the_counterfactual_that_changed_it_but_no_typed_edit(explorer):
    send(explorer, "counterfactuals", True)
    send(explorer, "apply", 0)
    changed = list(X).index(next(iter(explorer.edits)))
    send(explorer, "lock", [4, True])
    assert explorer.edits
    send(explorer, "lock", [changed, True])
    assert explorer.edits == {}
    explorer.edits = {"d": 1}
    send(explorer, "lock", [3, True])
    assert explorer.edits == {"d": 1}


@pytest.mark.parametrize("action", ["type", "value"])
@pytest.mark.parametrize("text", ["nan", "NaN", ""])
def test_nan_is_no_value_of_a_column_that_has_no_missing_ones(explorer, action, text):
    before = screens.traits(explorer)
    send(explorer, action, [0, text])
    assert "takes a number" in errors(explorer)[0]
    assert screens.traits(explorer) == before


def test_the_rows_decisions_and_counterfactuals_follow_the_threshold(explorer):
    chance = model(X).to_numpy()
    explorer.instance = int(np.abs(chance - 0.7).argmin())
    explorer.threshold = 0.2
    decided = np.where(chance >= 0.2, "yes", "no")
    rows = shown(explorer, "instances")[0]["rows"]
    assert [row["cells"][1] for row in rows] == decided[listed(explorer)].tolist()
    assert screens.mistaken_rows(explorer).tolist() == np.flatnonzero(decided != Y).tolist()
    send(explorer, "counterfactuals", True)
    send(explorer, "apply", 0)
    assert explorer.prediction < 0.2
    assert "flips to “no”" in sentence(explorer, "side")
    explorer.target = "no"
    assert explorer.threshold is None


@pytest.mark.parametrize(
    ("names", "threshold"), [(None, 0.3), (["no", "yes"], 2), (["no", "yes"], "a")]
)
def test_a_threshold_needs_a_probability(names, threshold, opened):
    explorer = opened(pw.explore(model, X, class_names=names, n_samples=64, renderer="svg"))
    with pytest.raises(pw.InputError, match="threshold"):
        explorer.threshold = threshold
    assert explorer.threshold is None


@pytest.mark.parametrize(
    ("kind", "several"),
    [("lime", kinds.X[:2]), ("text", [["a"], ["b"]]), ("image", np.zeros((2, 8, 8, 3)))],
    ids=["rows", "texts", "images"],
)
def test_a_widget_refuses_several_instances_without_naming_a_method_that_it_lacks(
    kind, several, opened
):
    with pytest.raises(pw.InputError) as caught:
        opened(kinds.make(kind)).instance = several
    assert "explain_many" not in str(caught.value)
