"""Fold models act as their mean, and each one's curve is that model's own."""

import pickle
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.model_selection import FixedThresholdClassifier, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from pdlime_widgets.charts.dependence import curve_chart
from pdlime_widgets.fastpath.tree_members import Trees
from pdlime_widgets.report.redaction import Redactor
from tests.fitted import pipeline

rng = np.random.default_rng(0)
NUMBERS = pd.DataFrame(rng.normal(size=(240, 3)), columns=["a", "b", "noise"])
X = NUMBERS.assign(b=NUMBERS.b.mask(NUMBERS.a > 1.5), kind=rng.choice(list("pqr"), 240))
SCORE = (2 * X.a + NUMBERS.b * (X.kind == "p") + rng.normal(size=240)).to_numpy()
Y = np.where(SCORE > 0, "yes", "no")
WEIGHTS = rng.integers(4, size=240)


@cache
def validated(n_classes=2):
    y = Y if n_classes == 2 else np.digitize(SCORE, [-1, 1])
    model = pipeline(HistGradientBoostingClassifier(max_iter=6, learning_rate=0.4))
    return cross_validate(model, X, y, cv=3, return_estimator=True)


def mean_of(models):
    return lambda X: np.mean([model.predict_proba(X) for model in models], axis=0)


def codes(curve):
    return [notice.code for notice in curve.notices]


@pytest.mark.parametrize("method", ["trees", "model"])
@pytest.mark.parametrize(
    "compute",
    [
        lambda engine: engine.curve("b", ice=True),
        lambda engine: engine.curves()["kind"],
        lambda engine: engine.curve("a", move_with=["b"]),
        lambda engine: engine.ale("a"),
        lambda engine: engine.curves_by("a", "kind", grid=5).curves["q"],
        lambda engine: engine.class_curves("a", grid=5).curves["no"],
    ],
    ids=["curve", "curves", "move_with", "ale", "curves_by", "class_curves"],
)
def test_each_members_curve_is_that_models_own_and_the_curve_is_their_mean(compute, method):
    options = {"sample_weight": WEIGHTS, "batch_size": 3000}
    curve = compute(pw.PartialDependence(validated(), X, method=method, **options))
    own = [compute(pw.PartialDependence(each, X, **options)) for each in validated()["estimator"]]
    assert curve.method == method
    assert all(each.members is None for each in own)
    assert_allclose(curve.members, [each.average for each in own], atol=1e-10)
    assert_allclose(curve.average, curve.members.mean(axis=0), atol=1e-12)
    if curve.ice is not None:
        assert_allclose(curve.ice, np.mean([each.ice for each in own], axis=0), atol=1e-10)
        assert curve.missing == pytest.approx(np.mean([each.missing for each in own]))


def test_the_members_are_scikit_learns_curves():
    models, grid = validated()["estimator"], np.array([-1.0, 0, 1])
    theirs = [
        partial_dependence(model, X, ["a"], custom_values={"a": grid}, method="brute").average[0]
        for model in models
    ]
    curve = pw.PartialDependence(tuple(models), X).curve("a", grid=grid)
    assert_allclose(curve.members, theirs, atol=1e-10)
    assert_allclose(pickle.loads(pickle.dumps(curve)).members, theirs, atol=1e-10)
    assert_allclose(curve.relative_to(0).members, theirs / curve.average[1], atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_engine_explains_the_mean(n_classes):
    models, rows = validated(n_classes)["estimator"], X[:30]
    y = models[0].predict(X[30:60])
    folds, mean = (
        pw.PartialDependence(model, rows, y=y, class_names=list(models[0].classes_))
        for model in (models, mean_of(models))
    )
    for compute in (
        lambda engine: engine.surface("a", "kind").average,
        lambda engine: engine.curve("a").stderr,
        lambda engine: engine.ale("a").stderr,
        lambda engine: engine.importance("loss").set_index("feature").loc["kind"],
    ):
        assert_allclose(compute(folds), compute(mean), atol=1e-9)


def test_weights_counterfactuals_and_cohorts_are_those_of_the_mean():
    models, rows = validated()["estimator"], X[:40]
    mean, names = mean_of(models), {"class_names": ["no", "yes"]}
    for kernel in ("shapley", "exponential"):
        folds, function = (
            pw.TabularLime(model, rows, kernel=kernel, n_samples=500, **names).explain(0)
            for model in (models, mean)
        )
        assert folds.method == ("trees" if kernel == "shapley" else "model")
        assert_allclose(folds.weights, function.weights, atol=1e-8)
    predictions = pw.Cohorts(models, rows, "kind").metrics().prediction
    assert_allclose(predictions, pd.Series(mean(rows)[:, 1]).groupby(rows.kind).mean())
    changes = pw.Counterfactuals(models, rows).find(0).answers[0].changes
    assert mean(rows[:1].assign(**changes)).argmax() != mean(rows[:1]).argmax()


def test_exact_lime_of_logistic_folds_is_the_mean_of_their_own():
    models = [LogisticRegression().fit(NUMBERS[k::2], Y[k::2]) for k in range(2)]
    folds, *own = (pw.TabularLime(model, NUMBERS).explain(0) for model in (models, *models))
    assert folds.n_samples == 0
    mean = sum(each.to_frame().set_index("feature").weight for each in own) / 2
    assert folds.to_frame().set_index("feature").weight.to_dict() == pytest.approx(mean.to_dict())


@pytest.mark.parametrize("response", ["auto", "raw"])
def test_a_cvbooster_is_its_boosters_at_their_best_iteration(response):
    rows = X.astype({"kind": "category"})
    result = lightgbm.cv(
        {"objective": "binary", "learning_rate": 0.7, "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(rows, Y == "yes"),
        nfold=3,
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
        return_cvbooster=True,
    )
    predictions = result["cvbooster"].predict(rows.assign(a=1.0), raw_score=response == "raw")
    for model in (result["cvbooster"], result):
        curve = pw.PartialDependence(model, rows, response=response).curve("a", grid=[1])
        assert curve.method == "trees"
        assert_allclose(curve.members[:, 0], np.mean(predictions, axis=1))


def test_members_follow_derived_columns_one_hot_sets_and_the_exposure():
    rows = pd.get_dummies(X.fillna(0), dtype=int).assign(square=X.a**2, years=WEIGHTS + 1)
    models = [
        RandomForestRegressor(3, max_depth=4, random_state=k).fit(rows, SCORE) for k in (0, 1)
    ]
    options = {"derived": "auto", "one_hot": "auto", "exposure": "years"}
    folds, *own = (pw.PartialDependence(each, rows, **options) for each in (models, *models))
    for feature in ("a", "kind"):
        assert_allclose(folds.curve(feature).members, [each.curve(feature).average for each in own])
    assert folds.curve("a").derived == ("square",)


def test_functions_and_unlike_estimators_can_be_mixed():
    models = [LinearRegression(), KNeighborsRegressor()]
    models = [*(model.fit(NUMBERS, SCORE) for model in models), lambda X: X.a]
    curve = pw.PartialDependence(models, NUMBERS).curve("a", grid=[0, 1])
    own = [pw.PartialDependence(each, NUMBERS).curve("a", grid=[0, 1]).average for each in models]
    assert curve.method == "model"
    assert_allclose(curve.members, own)


def test_the_walks_grow_only_in_proportion_to_the_number_of_models(monkeypatch):
    model, sweep, calls = RandomForestRegressor(2, random_state=0), Trees.sweep, []
    model.fit(NUMBERS, SCORE)
    monkeypatch.setattr(Trees, "sweep", lambda *given: calls.append(1) or sweep(*given))
    for n_models in (1, 120):
        calls.clear()
        curves = pw.PartialDependence([model] * n_models, NUMBERS[:60]).curves()
        assert curves["a"].members.shape == (n_models, 50)
        assert len(calls) == n_models


@pytest.mark.parametrize("estimator", [LinearRegression(), KNeighborsRegressor()], ids=str)
def test_refitting_a_member_is_noticed(estimator):
    models = [clone(estimator).fit(NUMBERS, SCORE) for _ in range(3)]
    engine = pw.PartialDependence(models, NUMBERS, y=SCORE)
    before, version = engine.curve("a", grid=3).members, engine.context.data.refresh()
    models[2].fit(NUMBERS, -SCORE)
    assert_allclose(engine.curve("a", grid=3).members, before * [[1], [1], [-1]])
    assert engine.context.data.refresh() > version


def test_a_refit_to_other_classes_is_refused():
    models = [LogisticRegression().fit(NUMBERS, Y) for _ in range(2)]
    engine = pw.PartialDependence(models, NUMBERS)
    models[1].fit(NUMBERS, SCORE > 0)
    with pytest.raises(pw.InputError, match="different classes"):
        engine.curve("a")


def test_the_members_mean_threshold_decides():
    models = [
        FixedThresholdClassifier(LogisticRegression(), threshold=threshold).fit(NUMBERS, Y)
        for threshold in (0.7, 0.9)
    ]
    data = pw.PartialDependence(models, NUMBERS).context.data
    decisions = data.decide(data.table, None, data.predict(data.table))
    assert decisions.tolist() == (mean_of(models)(NUMBERS)[:, 1] >= 0.8).tolist()


def test_a_level_is_unseen_only_if_no_member_saw_it():
    knows_all, lacks_r = (
        pipeline(LinearRegression(), impute=True).fit(X[rows], SCORE[rows])
        for rows in (X.kind != "", X.kind != "r")
    )
    assert "unseen_level" not in codes(pw.PartialDependence([knows_all, lacks_r], X).curve("kind"))
    assert "unseen_level" in codes(pw.PartialDependence([lacks_r, lacks_r], X).curve("kind"))


def lines(slopes, levels):
    return [lambda X, s=s, c=c: s * X.a + c for s, c in zip(slopes, levels, strict=False)]


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.integers(-50, 50), min_size=3, max_size=3))
def test_only_a_disagreement_on_the_shape_is_a_doubt_whatever_the_levels(levels):
    for slopes, is_doubtful in [((1, 1, 1), 0), ((1, 2, 5), 0), ((0, 0, 0), 0), ((-1, 1, 1), 1)]:
        engine = pw.PartialDependence(lines(slopes, levels), NUMBERS[["a"]][:20])
        for curve in (engine.curve("a"), engine.ale("a")):
            assert codes(curve).count("unstable") == is_doubtful


def test_across_real_folds_the_curve_of_noise_may_be_luck_and_that_of_a_cause_is_not():
    forest = RandomForestRegressor(10, random_state=0)
    folds = cross_validate(forest, NUMBERS, SCORE, return_estimator=True)
    curves = pw.PartialDependence(folds, NUMBERS).curves()
    assert "may be luck: it lies within the band of the 5 models" in repr(curves["noise"])
    assert "unstable" not in codes(curves["a"])


def test_the_doubt_is_minor_only_if_every_curve_is_nearly_flat():
    for slope in (1e-4, 1):
        curve = pw.PartialDependence(lines([slope, -slope], [5, 5]), NUMBERS).curve("a")
        assert [(n.code, n.minor) for n in curve.notices] == [("unstable", slope < 1)]


def test_a_group_is_judged_by_its_own_band():
    models = [lambda X, s=s: X.a * np.where(X.b > 0, s, 0.3) for s in (-9, 9)]
    curves = pw.PartialDependence(models, NUMBERS).curves_by("a", NUMBERS.b > 0).curves
    assert "unstable" in codes(curves[True])
    assert "unstable" not in codes(curves[False])


def fit(estimator, y=Y, rows=NUMBERS):
    return estimator.fit(rows, y)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (list, "list of models is empty"),
        (lambda: cross_validate(LinearRegression(), NUMBERS, SCORE), "return_estimator=True"),
        (lambda: {"old": fit(LogisticRegression())}, "use compare"),
        (lambda: [[fit(LogisticRegression())]], "one flat list"),
        (lambda: [fit(LogisticRegression()), LogisticRegression()], "position 1.*not fitted"),
        (lambda: [fit(LogisticRegression(), y) for y in (Y, SCORE > 0)], "different classes"),
        (lambda: [fit(LogisticRegression()), fit(LinearRegression(), SCORE)], "different kinds"),
        (lambda: [fit(LogisticRegression()), fit(LinearSVC())], "different kinds of output"),
        (lambda: [lambda X: X.a, lambda X: X[["a", "b"]]], "different"),
        (lambda: [fit(KMeans(2, n_init=1))] * 2, "Clusterers cannot be averaged"),
        (
            lambda: [fit(QuantileRegressor(quantile=q), SCORE) for q in (0.1, 0.9)],
            "different quantiles",
        ),
        (
            lambda: [
                fit(LogisticRegression(), rows=NUMBERS.rename(columns={"b": c})) for c in "bc"
            ],
            r"different columns.*\['b'\] at position 0.*\['c'\] at position 1",
        ),
    ],
)
def test_models_that_cannot_be_averaged_are_refused_with_the_reason(make, message):
    with pytest.raises(pw.InputError, match=message):
        pw.PartialDependence(make(), NUMBERS)


@pytest.mark.parametrize("feature", ["a", "kind"])
@pytest.mark.parametrize("kind", ["curve", "ale"])
def test_the_band_is_drawn_from_the_lowest_member_to_the_highest(kind, feature):
    curve = getattr(pw.PartialDependence(validated(), X), kind)(feature)
    chart = curve_chart(curve)
    (band,) = (mark for mark in chart.marks if mark.label == "range of 3 models")
    for x, heights in zip(curve.axis.x, curve.members.T, strict=True):
        assert sorted(band.y[band.x == x]) == [heights.min(), heights.max()]
    assert chart.y.start < curve.members.min() < curve.members.max() < chart.y.end
    axes = curve.plot(Figure().subplots())
    assert "range of 3 models" in [text.get_text() for text in axes.get_legend().get_texts()]


def test_a_widget_and_its_report_show_the_band_and_pool_its_rare_levels(tmp_path):
    rows = X.assign(kind=[f"rare {k}" for k in range(12)] + X.kind[12:].tolist())
    models = [pipeline(LinearRegression(), impute=True).fit(rows[k:], SCORE[k:]) for k in (0, 6)]
    curve = pw.PartialDependence(models, rows).curve("kind")
    is_rare = np.array([level.startswith("rare") for level in curve.grid])
    pooled = np.column_stack([curve.members[:, ~is_rare], curve.members[:, is_rare].mean(axis=1)])
    assert_allclose(Redactor()(curve).members, pooled)
    widget = pw.PDWidget(models, rows, feature="kind")
    pw.save_report(tmp_path / "report.html", [widget])
    widget.close()
    assert "range of 2 models" in (tmp_path / "report.html").read_text("utf-8")


def test_texts_are_explained_for_the_mean_of_a_list():
    def counting(word):
        return lambda texts: np.array([float(word in text) for text in texts])

    engine = pw.TextLime([counting("good"), counting("film")], kernel="shapley")
    assert sorted(engine.explain("a good film").weights) == pytest.approx([0, 0.5, 0.5])


def test_a_comparison_takes_folds_by_name_but_no_bare_list():
    first = validated()["estimator"][0]
    for folds in (validated(), validated()["estimator"]):
        curves = pw.Comparison({"folds": folds, "first": first}, X).curve("a").curves
        assert_allclose(curves["folds"].members[0], curves["first"].average)
    with pytest.raises(pw.InputError, match="models by name"):
        pw.Comparison(validated()["estimator"], X)


def test_a_comparison_of_one_cross_validation_says_what_to_pass_instead():
    result = cross_validate(LinearRegression(), NUMBERS, NUMBERS.a, cv=2, return_estimator=True)
    with pytest.raises(pw.InputError, match=r"acts as one model\. Pass it to explore"):
        pw.compare(result, NUMBERS)
