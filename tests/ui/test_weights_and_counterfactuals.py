"""The switch between the kernels, the beeswarm, and "What would change this?" on the screen."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pdlime_widgets as pw
from pdlime_widgets.charts.description import Bars, Dots
from pdlime_widgets.results.sentences import units_of
from pdlime_widgets.ui.blocks import every_block
from tests.widgets import kinds
from tests.widgets.screens import (
    bars,
    controls,
    details,
    errors,
    first_view,
    number,
    of_kind,
    picture,
    points,
    press,
    report_data,
    send,
    settle,
    shown,
    words,
)

_RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "debt": [80, *_RNG.integers(0, 100, 59)],
        "income": [40, *_RNG.integers(20, 100, 59)],
        "job": ["temporary", *_RNG.choice(["permanent", "temporary"], 59)],
    }
)


def margin(X):
    return X.debt - X.income + 45 * (X.job == "temporary") - 59.5


def explorer(**options):
    options = {"instance": 0, **options}
    return pw.explore(lambda X: expit(margin(X) / 20), X, class_names=["no", "yes"], **options)


def control(widget, label):
    return next(one for one in controls(widget) if one["label"] == label)


def described(widget, pane, kind):
    return next(b.chart for b in every_block(widget.link.view.screen[pane]) if b.kind == kind)


def answers(widget):
    return [item["text"] for item in shown(widget, "counterfactuals")[0]["items"]]


def additive_fit(widget):
    return float(re.search(r"additive fit of (\S+)", details(widget))[1])


def figures(widget):
    return {name: number(value) for value, name, _ in shown(widget, "weights")[0]["figures"]}


@pytest.mark.parametrize("kind", ["lime", "explorer", "text", "image"])
def test_the_switch_gives_a_waterfall_that_ends_at_the_prediction(kind, opened, tmp_path):
    widget = opened(kinds.make(kind, n_features=1))
    assert any("LIME" in said and "Shapley" in said for said in words(widget))
    send(widget, "kernel", 1)
    result = widget.explanation if kind == "explorer" else widget.result
    assert (widget.kernel, result.kernel, errors(widget)) == ("shapley", "shapley", [])
    steps = next(m for m in described(widget, "side", "weights").marks if isinstance(m, Bars))
    starts, _, ends, _ = steps.corners
    assert (starts[0], ends[-1]) == pytest.approx((result.intercept, result.prediction))
    read = points if units_of(result).percent else number
    assert [read(row["weight"]) for row in bars(widget)] == pytest.approx(ends - starts, abs=0.01)
    other = opened(kinds.make(kind))
    exec(widget.to_code(), {"view": other})
    assert bars(other) == bars(widget)
    (block,) = of_kind("weights", first_view(widget.save_html(tmp_path / "r.html"))["side"])
    assert [r["weight"] for r in block["rows"] if "rank" in r] == [
        r["weight"] for r in bars(widget)
    ]
    widget.kernel = "exponential"
    assert "surrogate" in details(widget, "side")


def test_shapleys_average_says_when_it_is_of_some_rows_only(opened):
    whole, some = (opened(explorer(kernel="shapley", background=n)) for n in (60, 7))
    assert figures(whole)["average"] == pytest.approx(expit(margin(X) / 20).mean(), abs=5e-3)
    baseline = figures(some)["average of 7 background rows"]
    assert baseline == pytest.approx(some.explanation.intercept, abs=5e-3)


def test_answers_say_that_they_are_for_the_unedited_row_beside_other_edits(opened):
    widget = opened(explorer())
    send(widget, "counterfactuals", True)
    for action, value, says in (
        ("apply", 0, False),
        ("type", [1, "41"], True),
        ("reset", 0, False),
    ):
        send(widget, action, value)
        assert ("unedited row" in shown(widget, "counterfactuals")[0]["text"]) == says


def test_while_editing_the_steps_follow_the_rows_which_stay_put(opened):
    widget = opened(explorer(kernel="shapley"))
    order = [row["name"] for row in bars(widget)]
    widget.edits = {order[0]: 50}
    assert widget.explanation.names[0] != order[0]
    assert [row["name"] for row in bars(widget)] == order
    weights = dict(zip(widget.explanation.names, widget.explanation.weights, strict=True))
    steps = next(m for m in described(widget, "side", "weights").marks if isinstance(m, Bars))
    assert steps.x1 - steps.x0 == pytest.approx([weights[name] for name in order])


@pytest.mark.parametrize("sampling", ["local", "bins", "gaussian"])
def test_the_fit_on_screen_is_1_for_an_additive_model_and_less_for_a_product(sampling, opened):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    additive, product = (
        opened(pw.LimeWidget(model, rows, sampling=sampling, n_features=2))
        for model in (lambda X: np.sin(3 * X).sum(axis=1), lambda X: X.prod(axis=1))
    )
    assert additive_fit(additive) == 1
    assert additive.result.score < 0.9
    assert additive_fit(product) < 0.6


@pytest.mark.parametrize("kernel", ["exponential", "shapley"])
def test_a_click_on_a_dot_of_the_beeswarm_selects_its_row(kernel, opened):
    widget = opened(explorer(kernel=kernel, selection=range(10, 40)))
    send(widget, "below", 2)
    settle(widget)
    chart = described(widget, "main", "chart")
    engine = pw.TabularLime(lambda X: expit(margin(X) / 20), X, kernel=kernel)
    weights = engine.summarize(range(10, 40)).weights[chart.y.ticks[0][1]]
    dots = [m for m in chart.marks if isinstance(m, Dots)]
    x, y = (np.concatenate([getattr(m, side) for m in dots]) for side in "xy")
    assert np.sort(x[y.round() == 0]) == pytest.approx(np.sort(weights))
    at = np.flatnonzero(y.round() == 0)[x[y.round() == 0].argmax()]
    send(
        widget,
        "pick_weight",
        [[float(chart.x.share(x[at])), float(chart.y.share(y[at]))], [600, 200]],
    )
    assert widget.instance == weights.idxmax()
    ring = described(widget, "main", "chart").marks[-1]
    assert (ring.label, ring.x[0]) == (f"row {widget.instance}", x[at])
    assert any("weight on" in ax.get_xlabel() for ax in widget.plot().axes)


def test_an_answer_is_applied_by_a_click_and_a_lock_excludes_its_feature(opened):
    widget = opened(explorer())
    press(widget, control(widget, "What would change this?"))
    listed = ["job temporary → permanent", "debt 80 → 54", "income 40 → 66"]
    assert sorted(answers(widget)) == sorted(listed)
    assert any("no advice" in said for said in words(widget))
    before = answers(widget)
    press(widget, control(widget, "debt 80 → 54"))
    assert (widget.edits, answers(widget)) == ({"debt": 54}, before)
    assert widget.prediction < 0.5
    applied = [
        item["text"] for item in shown(widget, "counterfactuals")[0]["items"] if item["applied"]
    ]
    assert applied == ["debt 80 → 54"]
    for j in (0, 2):
        send(widget, "lock", [j, True])
    assert answers(widget) == ["income 40 → 66"]
    send(widget, "lock", [1, True])
    assert errors(widget) == [
        "Every feature is locked, so nothing can change. Unlock at least one."
    ]
    assert not control(widget, "Lock income")["value"]


def test_the_answers_are_in_code_plots_pictures_and_each_row_of_a_report(opened, tmp_path):
    widget, other = opened(explorer(locked=["job"], limits={"income": "down"})), opened(explorer())
    send(widget, "counterfactuals", True)
    exec(widget.to_code(), {"view": other})
    assert answers(widget) == answers(other) == ["debt 80 → 54"]
    assert "debt 80 → 54" in picture(widget)
    assert "debt 80 → 54" in [
        t.get_text() for ax in widget.plot().axes for t in ax.get_yticklabels()
    ]
    rows = report_data(widget.save_html(tmp_path / "r.html", instances=[0, 5]))["instances"]
    widget.instance = 5
    for row, expected in zip(rows, (["debt 80 → 54"], answers(widget)), strict=True):
        (block,) = of_kind("counterfactuals", row["panes"]["side"])
        assert [item["text"] for item in block["items"]] == expected
        assert "Locked: job." in block["note"]


def test_a_regression_asks_for_a_range_and_says_when_none_is_reached(opened):
    widget = opened(pw.explore(margin, X, instance=0))
    send(widget, "counterfactuals", True)
    assert "Type the range that the prediction should reach." in words(widget)
    send(widget, "goal_end", [1, "0"])
    assert "debt 80 → 54" in answers(widget)
    send(widget, "goal_end", [0, "5"])
    assert errors(widget) == ["“At least” is above “At most”. Change or empty one."]
    send(widget, "goal_end", [1, "-900"])
    assert shown(widget, "counterfactuals")[0]["text"].startswith("No change of up to 3 features")
    assert len(answers(widget)) == 1
