"""Several models: the engine, and its screen."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import pdlime_widgets as pw
from tests.analyses.dependence.planted import lines_by_loop, people, response
from tests.widgets import screens
from tests.widgets.screens import drawn, number, points, send, shown

X = people(400)
AMOUNT = response(X) + np.random.default_rng(0).normal(size=len(X))
Y = np.where(AMOUNT > 14, "high", "low")
FEW, MORE = ["visits", "dose"], ["dose", "age", "weight"]
MODELS = {
    "old": LogisticRegression().fit(X[FEW], Y),
    "new": DecisionTreeClassifier(min_samples_leaf=15, random_state=0).fit(X[MORE], Y),
}
PLAIN = {
    "old": lambda X: MODELS["old"].predict_proba(X[FEW])[:, 1],
    "new": lambda X: MODELS["new"].predict_proba(X[MORE])[:, 1],
}
DIFFER = MODELS["old"].predict(X[FEW]) != MODELS["new"].predict(X[MORE])
GAPS = np.abs(PLAIN["old"](X) - PLAIN["new"](X))


@pytest.mark.parametrize("feature", X.columns)
def test_each_models_curve_is_a_plain_loop_on_its_own_columns(feature):
    weights = np.arange(len(X)) % 4 / 3
    engine = pw.Comparison(MODELS, X, sample_weight=weights)
    split = engine.curve(feature)
    assert engine.curves([feature, "dose"])[feature].to_frame().equals(split.to_frame())
    for name, curve in split.curves.items():
        lines = lines_by_loop(PLAIN[name], X, feature, split.curves["old"].grid)
        np.testing.assert_allclose(curve.average, np.average(lines, axis=0, weights=weights))
        if feature == "weight":
            blank = PLAIN[name](X.assign(weight=np.nan))
            assert curve.missing == pytest.approx(np.average(blank, weights=weights))


def test_differences_are_of_shape_and_disagreements_are_of_decisions():
    models = {"a": response, "b": lambda X: response(X) + 100 + 2 * X.visits}
    found = pw.Comparison(models, X).differences()
    assert found.feature[0] == "visits"
    np.testing.assert_allclose(found.difference, [2 * X.visits.std(ddof=0), 0, 0, 0, 0], atol=1e-9)
    rows = pw.Comparison(MODELS, X).disagreements()
    assert sorted(rows.position) == np.flatnonzero(DIFFER).tolist()
    np.testing.assert_allclose(rows.gap, np.sort(GAPS[DIFFER])[::-1])


def test_classes_in_another_order_are_matched_by_name():
    # With three classes, a rotation differs from its inverse, which a swap of two does not.
    model = LogisticRegression().fit(X[FEW], pd.qcut(AMOUNT, 3, labels=["a", "b", "c"]))
    rotated = {"model": lambda X: model.predict_proba(X)[:, [1, 2, 0]], "columns": FEW}
    engine = pw.Comparison({"old": model, "same": rotated | {"class_names": ["b", "c", "a"]}}, X)
    assert engine.disagreements().empty
    assert engine.differences().difference.max() < 1e-9


@pytest.mark.parametrize("kind", ["array", "polars", "dummies"])
def test_columns_are_found_in_any_kind_of_table(kind):
    some = pd.get_dummies(X[["dose", "age", "clinic"]], dtype=float)
    small, large = (
        LinearRegression().fit(part.to_numpy(), AMOUNT) for part in (some[["age", "dose"]], some)
    )
    names = [1, 0] if kind == "array" else ["age", "dose"]
    models = {
        "small": {"model": lambda X: small.predict(np.asarray(X)), "columns": names},
        "large": lambda X: large.predict(np.asarray(X)),
    }
    table = {"array": some.to_numpy(), "polars": pl.from_pandas(some), "dummies": some}[kind]
    view = pw.compare(models, table, feature=names[0], edits={names[0]: 50}, instance=0)
    assert view.curves.feature == view.curve.feature == names[0]
    slopes = [np.polyfit(c.grid, c.average, 1)[0] for c in view.curves.curves.values()]
    np.testing.assert_allclose(slopes, [small.coef_[0], large.coef_[1]])
    assert view.prediction == pytest.approx(small.predict([[50, X.dose[0]]])[0])
    assert ("clinic" in view.differences.feature.tolist()) == (kind != "array")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (LinearRegression().fit(X[FEW], AMOUNT), "old is a classifier and other is a regressor"),
        (LinearSVC().fit(X[FEW], Y), "old gives a probability and other a decision function"),
        (LogisticRegression().fit(X[FEW], X.age > 50), r"classes of old are \['high', 'low'\]"),
        (KMeans(2, n_init=1).fit(X[FEW]), "other is a clusterer"),
        ({"columns": FEW}, "needs 'model'"),
        ({"model": response, "columns": ["dos"]}, "other: X has no feature 'dos'"),
        ("a model", "other: .* has no predict method"),
    ],
)
def test_models_that_cannot_be_compared_are_refused_with_the_reason(other, words):
    with pytest.raises(pw.InputError, match=words):
        pw.compare({"old": MODELS["old"], "other": other}, X, Y)


@pytest.fixture
def view():
    return pw.compare(MODELS, X, Y)


def test_it_opens_where_the_models_differ_most(view):
    assert isinstance(view, pw.Explorer)
    assert view.feature == view.differences.feature[0] == "age"
    assert GAPS[view.instance] == GAPS[DIFFER].max()
    assert shown(view, "instances")[0]["total"] == DIFFER.sum()
    assert DIFFER[screens.listed(view)].all()
    for name, curve in view.curves.curves.items():
        np.testing.assert_allclose(drawn(view, name).y, curve.average)
    view.value = 77.5
    said = re.fullmatch(
        r"old (.+); new (.+)\.", shown(view, "dependence")[0]["reading"][1]
    ).groups()
    means = [PLAIN[name](X.assign(age=77.5)).mean() for name in MODELS]
    assert list(map(number, said)) == pytest.approx(means, abs=5e-3)


def test_a_rows_weights_are_each_models_own_side_by_side(view):
    view.instance = 7
    items = {
        item["name"].split(" = ")[0]: item["numbers"]
        for item in shown(view, "ranking", "side")[0]["items"]
    }
    assert (items["age"][0], items["visits"][1]) == ("no input", "no input")
    for k, (name, columns) in enumerate({"old": FEW, "new": MORE}.items()):
        alone = pw.TabularLime(MODELS[name], X[columns]).explain(7, n_features=None)
        for feature, weight in zip(alone.features, alone.weights, strict=True):
            assert points(items[feature][k]) == pytest.approx(weight, abs=5e-3)
    send(view, "type", "90")
    assert view.edits == {"age": 90}
    edited = PLAIN["new"](X[7:8].assign(age=90))[0]
    assert view.explanations["new"].prediction == pytest.approx(edited)


@pytest.mark.parametrize("n_features", [None, 1])
def test_each_models_shapley_column_adds_up_from_its_own_average(view, n_features):
    view.kernel, view.settings = "shapley", {"n_features": n_features}
    start, *steps = shown(view, "ranking", "side")[0]["items"]
    for k, predict in enumerate(PLAIN.values()):
        numbers = [step["numbers"][k] for step in steps]
        total = sum(points(text) for text in numbers if text not in ("–", "no input"))
        assert number(start["numbers"][k]) == pytest.approx(predict(X).mean(), abs=5e-3)
        assert number(start["numbers"][k]) + total == pytest.approx(
            predict(X)[view.instance], abs=0.02
        )


def test_every_compared_model_is_given_the_row_with_all_the_edits_to_its_columns(view):
    def check(row, **edits):
        edited = X.iloc[[row]].assign(**edits)
        for name, columns in {"old": FEW, "new": MORE}.items():
            explanation = view.explanations[name]
            assert explanation.prediction == pytest.approx(PLAIN[name](edited)[0])
            engine = pw.TabularLime(MODELS[name], X[columns], kernel=view.kernel)
            alone = engine.explain(edited[columns], n_features=None)
            assert explanation.labels == alone.labels
            np.testing.assert_allclose(explanation.weights, alone.weights, atol=1e-9)

    view.instance = 7
    # The models take dose at different positions, and each has one column that the other lacks.
    for edits in ({"dose": 9.5, "age": 90, "visits": 0}, {"dose": 0.5}, {"visits": 6}, {"age": 20}):
        view.edits = edits
        check(7, **edits)
    view.kernel = "shapley"
    check(7, age=20)
    view.edits = {}
    check(7)
    view.edits = {"dose": 9.5}
    view.instance = 8
    check(8)


def test_its_state_travels_through_code_a_plot_and_a_report(view, tmp_path):
    view.feature, view.kernel, view.edits, view.target = "dose", "shapley", {"age": 30}, "high"
    send(view, "select")
    assert sorted(view.selection) == np.flatnonzero(DIFFER).tolist()
    assert drawn(view, "new, selection") is not None
    send(view, "observed", True)
    other = pw.compare(MODELS, X, Y)
    exec(view.to_code(), {"view": other})
    assert other.to_code() == view.to_code()
    assert shown(other, "chart")[0]["chart"]["marks"] == shown(view, "chart")[0]["chart"]["marks"]
    assert {"old", "new"} <= {ax.get_xlabel() for ax in view.plot().axes}
    path = view.save_html(tmp_path / "compared.html", instances=[1, 2])
    assert len(screens.report_data(path)["features"]) == 4
    assert all(f"Model {name}: " in screens.report_footer(path)[0] for name in ("old", "new"))


def test_a_refit_of_any_model_is_noticed_and_findings_name_their_model():
    new = LinearRegression().fit(X[FEW], AMOUNT)
    view = pw.compare({"truth": response, "new": new}, X, AMOUNT, feature="dose")
    found = view.findings()
    assert all(text.startswith("truth: ") for text in found.sentence[found.kind == "split"])
    assert any(text.startswith("new: Where dose is over ") for text in found.sentence)
    new.fit(X[FEW], -AMOUNT)
    view.instance = 3
    assert view.curves.curves["new"].average.max() < 0
