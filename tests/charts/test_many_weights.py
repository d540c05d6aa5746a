"""The beeswarm, the scatter of one feature's weights, and the hand-off of a `Summary`."""

import pickle
import sys
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import pdlime_widgets as pw
from pdlime_widgets.charts.beeswarm import beeswarm_chart
from pdlime_widgets.charts.description import Dots
from pdlime_widgets.charts.html import with_stand_ins
from pdlime_widgets.charts.page import chart_json
from pdlime_widgets.charts.scatter import scatter_chart
from pdlime_widgets.results.summary import partner_of

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(90, 3)), columns=["dose", "weight", "age"]).assign(
    site=RNG.choice(["east", "north", "west"], 90)
)


def response(X):
    site = X.site.map({"east": 0.0, "north": 3.0, "west": -2.0}).astype(float)
    return X.dose * (1 + X.age) + 5 * X.weight + site


@cache
def summary():
    return pw.TabularLime(response, X, kernel="shapley").summarize()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_beeswarm_has_a_dot_for_each_weight_shaded_by_the_rank_of_its_value():
    chart = beeswarm_chart(summary(), 4)
    dots = chart.shaded
    for row, name in chart.y.ticks:
        if name != "site":
            in_row = np.rint(dots.y) == row
            np.testing.assert_array_equal(dots.x[in_row], summary().weights[name])
            np.testing.assert_allclose(dots.values[in_row], X[name].argsort().argsort() / 89)
    sent = next(mark for mark in chart_json(chart)["marks"] if mark.get("colours"))["colours"]
    assert (sent[dots.values.argmin()], sent[dots.values.argmax()]) == (dots.ramp[0], dots.ramp[-1])


def test_the_levels_that_raise_and_lower_most_are_colored_and_named():
    chart = beeswarm_chart(summary(), 4)
    assert [(one.text, one.side) for one in chart.labels] == [("north", "right"), ("west", "left")]
    dots = {mark.tone: mark for mark in chart.marks if type(mark) is Dots}
    for level, tone in [*((one.text, one.tone) for one in chart.labels), ("east", "soft")]:
        np.testing.assert_array_equal(dots[tone].x, summary().weights.site[X.site == level])


def test_a_report_names_no_rare_level_in_a_beeswarm():
    rows = [*np.flatnonzero(X.site == "west")[:6], np.flatnonzero(X.site == "north")[0]]
    chart = beeswarm_chart(pw.TabularLime(response, X, kernel="shapley").summarize(rows), 4)
    assert [label.text for label in chart.labels] == ["north", "west"]
    assert [label.text for label in with_stand_ins(chart).labels] == ["west"]


@pytest.mark.parametrize("style", ["default", "dark_background"])
def test_a_scatter_is_colored_by_the_feature_in_its_product_and_not_by_the_strongest(style):
    with pyplot.style.context(style):
        ax = summary().plot(feature="dose")
    (dots,) = ax.collections[:1]
    np.testing.assert_array_equal(dots.get_offsets().T, [X.dose, summary().weights.dose])
    np.testing.assert_array_equal(dots.get_array(), X.age)
    assert ax.figure.axes[1].get_ylabel() == "age"


def test_a_feature_with_no_interaction_has_one_color_unless_another_is_asked_for():
    assert len(summary().plot(feature="weight").figure.axes) == 1
    assert len(summary().plot(feature="dose", color=False).figure.axes) == 1
    ax = summary().plot(Figure().add_subplot(), feature="weight", color="site")
    assert len(ax.lines) == 3
    for line in ax.lines:
        rows = X.site == line.get_label().removeprefix("site = ")
        np.testing.assert_array_equal(line.get_xdata(), X.weight[rows])


ODD = {
    "levels": X.site,
    "missing": X.age.where(X.age > 0),
    "all missing": X.age * np.nan,
    "counts": pd.Series(np.arange(90) % 4, dtype="Int64").where(X.age > -1),
    "flag": X.age > 0,
    "constant": X.age * 0,
    "dates": pd.Series(pd.date_range("2024-01-01", periods=90, tz="Asia/Tokyo")),
    "durations": pd.Series(pd.to_timedelta(np.arange(90), "h")),
    "ordered": pd.cut(X.age, 3, labels=["young", "middle", "old"]),
    "names": pd.Series([f"id{k}" for k in range(90)]),
    "group": pd.Series(list(zip(X.age, X.site, strict=True))),
}


@pytest.mark.parametrize("kind", ODD)
def test_any_kind_of_feature_keeps_all_its_dots_in_view(kind):
    cells = summary().cells.copy()
    cells[2] = ODD[kind]
    categories = np.array([False, False, kind in ("levels", "names", "group"), True])
    odd = replace(summary(), cells=cells, categories=categories)
    for j, color in [(2, partner_of(odd, 2)), (0, 2)]:
        chart = scatter_chart(odd, j, color)
        x, y = np.hstack([mark.drawn[:2] for mark in chart.marks if isinstance(mark, Dots)])
        assert sorted(y) == sorted(odd.matrix[:, j])
        assert (np.abs(chart.x.share(x) - 0.5) < 0.5).all()
    assert odd[0].weights.sum() == pytest.approx(odd.matrix[0].sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature": "dos"}, "Did you mean 'dose'"),
        ({"feature": "dose", "color": "red"}, "no feature 'red'"),
        ({"feature": ["dose", "age"]}, "one feature"),
        ({"color": "age"}, "Pass feature too"),
        ({"ax": "dose"}, r"plot\(feature='dose'\)"),
    ],
)
def test_a_bad_choice_of_features_is_named(options, message):
    with pytest.raises(pw.InputError, match=message):
        summary().plot(**options)


class Classes:
    classes_ = np.array(["a", "b", "c"])

    def predict_proba(self, X):
        scores = np.exp(X[["dose", "weight", "age"]].to_numpy(float))
        return scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("model", [response, Classes()], ids=["regression", "classes"])
@pytest.mark.parametrize(
    "options",
    [{"kernel": "shapley"}, {}, {"sampling": "bins"}, {"groups": {"body": ["weight", "age"]}}],
    ids=str,
)
def test_an_item_of_a_summary_is_that_instances_explanation(model, options):
    engine = pw.TabularLime(model, X, n_samples=200, **options)
    item = pickle.loads(pickle.dumps(engine.summarize([4, 7])))[-1]
    expected = engine.explain(7, n_features=None)
    for name in {field.name for field in fields(expected)} - {"notices"}:
        value = getattr(expected, name)
        is_numeric = isinstance(value, float | np.ndarray)
        assert getattr(item, name) == (pytest.approx(value) if is_numeric else value), name


def test_a_loop_over_a_summary_ends_and_a_label_is_refused():
    assert [one.prediction for one in summary()] == pytest.approx(response(X).tolist())
    with pytest.raises(pw.InputError, match="a position, not an index label"):
        summary()["dose"]


@pytest.mark.parametrize("name", ["summary", "summary_classes"])
def test_a_summary_stored_by_an_earlier_version_gives_explanations_and_scatters(name):
    path = Path(__file__).parents[1] / "compat" / "pickles_520f5f4" / f"{name}.pickle"
    old = pickle.loads(path.read_bytes())
    assert dict(zip(old[0].features, old[0].weights, strict=True)) == old.weights.iloc[0].to_dict()
    assert old[0].plot().has_data()
    assert old.plot(feature=old.features[0]).get_xlabel().startswith(old.names[0])


def test_shaps_own_plots_draw_our_weights():
    shap = pytest.importorskip("shap")
    handed, weights = summary().to_shap(), summary().weights
    np.testing.assert_allclose(handed.base_values + handed.values.sum(axis=1), response(X))

    ax = shap.plots.beeswarm(handed, show=False)
    drawn = np.concatenate([dots.get_offsets()[:, 0] for dots in ax.collections])
    np.testing.assert_allclose(np.sort(drawn), np.sort(weights, axis=None))

    ax = Figure().add_subplot()
    shap.plots.scatter(handed[:, "dose"], ax=ax, hist=False, show=False)
    assert sorted(ax.collections[0].get_offsets()[:, 1]) == sorted(weights.dose)

    pyplot.figure()
    two = pw.TabularLime(response, X, kernel="shapley").explain(0, n_features=2)
    ax = shap.plots.waterfall(two.to_shap(), show=False)
    texts = [text.get_text() for one in ax.figure.axes for text in one.get_xticklabels()]
    assert any(f"{two.prediction:.3f}".rstrip("0").replace("-", "−") in text for text in texts)
    assert list(two.to_shap().feature_names) == [*two.names, "all the others"]


def test_to_shap_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ImportError, match="pip install shap"):
        summary().to_shap()
