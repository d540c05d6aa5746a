"""Permutation importance equals its definition, and its standard errors are honest."""

import itertools
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence import permutation
from pdlime_widgets.analyses.dependence.permutation import loss_importance
from pdlime_widgets.core.progress import finish
from tests.fitted import churn, pipeline

ROWS = 70


def table(n=400, seed=0):
    """Return a synthetic table, and a score that depends on all its columns but ``noise``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "noise"])
    X["kind"] = rng.choice(list("pqrstuvwxyz"), n)
    return X, (X.a + X.a * X.b + (X.kind < "s") + rng.normal(size=n) / 2).to_numpy()


def by_loop(predict, metric, X, y, groups=None, weights=None):
    """Give every row the values of every row, and score the result with scikit-learn's metric."""
    weights = np.ones(len(X)) if weights is None else weights
    receivers, donors = np.divmod(np.arange(len(X) ** 2), len(X))
    baseline, rises = metric(y, predict(X), sample_weight=weights), {}
    for name, columns in (groups or {name: [name] for name in X}).items():
        mixed = X.iloc[receivers].assign(**{c: X[c].array[donors] for c in columns})
        pair_weights = weights[receivers] * weights[donors]
        rises[name] = metric(y[receivers], predict(mixed), sample_weight=pair_weights) - baseline
    return rises


def ours(model, X, y, groups=None, **options):
    frame = pw.PartialDependence(model, X, y=y, **options).importance("loss", groups=groups)
    return dict(zip(frame.feature, frame.importance, strict=True))


def same(rises):
    return pytest.approx(rises, rel=1e-7, abs=1e-10)


def pinball(y, predicted, sample_weight):
    return metrics.mean_pinball_loss(y, predicted, sample_weight=sample_weight, alpha=0.8)


def booster(**options):
    return HistGradientBoostingRegressor(max_iter=8, learning_rate=0.4, **options)


CASES = {
    "log loss": (HistGradientBoostingClassifier(max_iter=8), lambda s: s > 0, metrics.log_loss),
    "log loss of three classes": (
        RandomForestClassifier(5, min_samples_leaf=3, random_state=0),
        lambda s: np.array(["low", "middle", "high"])[np.digitize(s, [-0.3, 0.7])],
        metrics.log_loss,
    ),
    "log loss of a linear model": (LogisticRegression(), lambda s: s > 0, metrics.log_loss),
    "squared error": (booster(), lambda s: s, metrics.mean_squared_error),
    "Poisson deviance": (
        booster(loss="poisson"),
        lambda s: np.exp(s / 2).round(),
        metrics.mean_poisson_deviance,
    ),
    "gamma deviance": (booster(loss="gamma"), lambda s: np.exp(s / 2), metrics.mean_gamma_deviance),
    "pinball loss": (booster(loss="quantile", quantile=0.8), lambda s: s, pinball),
    "error rate": (LinearSVC(), lambda s: s > 0, metrics.zero_one_loss),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fast_path_is_exact_for_the_loss_that_suits_the_model(case):
    estimator, outcome, metric = CASES[case]
    X, score = table()
    model = pipeline(estimator).fit(X, y := outcome(score))
    X, y, weights = X[:ROWS], y[:ROWS], np.random.default_rng(0).integers(4, size=ROWS)
    predict = getattr(model, "predict_proba", model.predict)
    frame = pw.PartialDependence(model, X, y=y, sample_weight=weights).importance("loss")
    assert list(frame) == ["feature", "importance", "stderr"]
    assert frame.importance.is_monotonic_decreasing
    assert f"rise in the {case.partition(' of ')[0]}," in frame.attrs["note"]
    expected = by_loop(predict, metric, X, y, weights=weights)
    assert dict(zip(frame.feature, frame.importance, strict=True)) == same(expected)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_boosters_are_exact_with_missing_values_and_categories(library):
    module = pytest.importorskip(library)
    X, y = table()
    X = X.assign(a=X.a.mask(X.noise > 1), kind=X.kind.astype("category"))
    if library == "lightgbm":
        model = lightgbm.LGBMRegressor(n_estimators=8, min_data_per_group=5, verbose=-1)
    elif library == "xgboost":
        model = module.XGBRegressor(n_estimators=8, max_depth=3, enable_categorical=True)
    else:
        options = {"cat_features": ["kind"], "verbose": 0, "allow_writing_files": False}
        model = module.CatBoostRegressor(8, depth=3, thread_count=1, **options)
    model.fit(X, y)
    expected = by_loop(model.predict, metrics.mean_squared_error, X[:ROWS], y[:ROWS])
    assert ours(model, X[:ROWS], y[:ROWS], method="trees") == pytest.approx(expected, abs=1e-5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(-2, 2)] * 3), min_size=2, max_size=5))
def test_it_is_the_mean_over_every_permutation(rows):
    X, y = np.array(rows, float)[:, :2], np.array(rows)[:, 2] + 0.5

    def model(X):
        return X[:, 0] * X[:, 1] + X[:, 0] ** 2

    losses = [
        np.mean((model(np.column_stack([order, X[:, 1]])) - y) ** 2)
        for order in itertools.permutations(X[:, 0])
    ]
    assert ours(model, X, y)[0] == same(np.mean(losses) - np.mean((model(X) - y) ** 2))


def test_it_is_what_scikit_learn_converges_to():
    X, y = table(200)
    X = X.drop(columns="kind")
    model = booster().fit(X, y)
    theirs = permutation_importance(
        model, X, y, scoring="neg_mean_squared_error", n_repeats=40, random_state=0
    )
    errors = np.array(list(map(ours(model, X, y).get, X))) - theirs.importances_mean
    assert (np.abs(errors) <= 4 * theirs.importances_std / 40**0.5).all()


def test_a_black_box_gets_fewer_rows_and_less_error_than_five_repeats():
    X, y = table(500)
    X, sizes = X.drop(columns="kind"), []
    model = LogisticRegression().fit(X, y := y > 0)

    def black_box(X):
        sizes.append(len(X))
        return model.predict_proba(X)

    exact = pd.Series(ours(model, X, y))
    errors = [
        pd.Series(ours(black_box, X, y, class_names=[False, True], random_state=seed)) - exact
        for seed in range(5)
    ]
    assert sum(sizes) / 5 < 5 * X.size
    theirs = permutation_importance(
        model, X, y, scoring="neg_log_loss", n_repeats=20, random_state=0
    )
    assert np.linalg.norm(errors) / 5**0.5 < np.linalg.norm(theirs.importances_std) / 5**0.5 / 2


def test_sampled_lines_of_a_deep_forest_are_far_closer_than_their_standard_error(monkeypatch):
    X, y = table(3000)
    X = X.drop(columns="kind") ** 3
    model = RandomForestRegressor(5, random_state=0).fit(X[:2000], y[:2000])
    engine = pw.PartialDependence(model, X[2000:], y=y[2000:])
    sampled = engine.importance("loss").set_index("feature")
    monkeypatch.setattr(permutation, "_EXACT_PAIRS", 10**6)
    exact = engine.importance("loss").set_index("feature")
    assert (sampled.importance - exact.importance).abs().div(exact.stderr).between(1e-9, 0.3).all()
    assert sampled.stderr.to_dict() == pytest.approx(exact.stderr.to_dict(), rel=0.15)


@pytest.mark.parametrize("method", ["linear", "model"])
def test_two_standard_errors_cover_the_populations_importance(method):
    # With y = 2 x₀ + noise and the model 2 x₀ + x₁, the rises are 2 × 2² and 0.
    model = LinearRegression().fit(np.eye(3)[:, :2], [2, 1, 0])
    scores = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, weights = rng.normal(size=(250, 2)), rng.uniform(0.5, 2, 250)
        y = 2 * X[:, 0] + rng.normal(size=250)
        engine = pw.PartialDependence(model, X, y=y, sample_weight=weights, method=method)
        result = finish(loss_importance(engine.context))
        scores.append((result.importance - [8, 0]) / result.stderr)
    assert (np.mean(np.abs(scores) < 1.96, axis=0) >= 0.9).all()
    # Sampled donors make the standard error a little too large.
    assert np.std(scores, axis=0) == pytest.approx([0.9, 0.9], abs=0.2)


def test_a_group_takes_all_its_values_from_one_other_row():
    X, y = table()
    model = pipeline(booster()).fit(X, y)
    groups = {"both": ["a", "kind"], "b": ["b"], "noise": ["noise"]}
    expected = by_loop(model.predict, metrics.mean_squared_error, X[:ROWS], y[:ROWS], groups)
    assert ours(model, X[:ROWS], y[:ROWS], {"both": ["a", "kind"]}) == same(expected)
    exact = ours(model, X, y, groups)
    assert ours(model, X, y, groups, method="model") == pytest.approx(exact, rel=0.05, abs=0.01)


def test_a_group_in_a_long_table_is_sampled_on_the_fast_path():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    model = LinearRegression().fit(X, y := X @ [1, 2, 3])
    rises = ours(model, X, y, {"pair": [0, 1]}, method="linear")
    expected = {"pair": 2 * np.var(X[:, :2] @ [1, 2]), 2: 2 * np.var(3 * X[:, 2])}
    assert rises == pytest.approx(expected, rel=0.01)


def test_auto_groups_the_related_features_for_both_kinds():
    X, _ = table(150)
    X = X.assign(b=X.a + X.b / 5).drop(columns="kind")
    model = LinearRegression().fit(X, y := X.a - X.b + X.noise)
    engine = pw.PartialDependence(model, X, y=y)
    loss, effect = (engine.importance(kind, groups="auto") for kind in ("loss", "effect"))
    assert loss.feature.tolist() == effect.feature.tolist() == ["noise", ("a", "b")]
    assert loss.importance[1] == pytest.approx(2 * np.var(X.a - X.b))
    assert effect.importance[1] == pytest.approx(np.std(X.a - X.b))


def test_a_groups_effect_covers_every_class_as_a_features_does():
    X, y = table(300)
    X = X[["a", "b"]].round().assign(same=lambda X: X.a)
    model = LogisticRegression().fit(X, np.digitize(y, [-0.3, 0.7]))
    grouped = pw.PartialDependence(model, X).importance(groups={"a": ["a", "same"]})
    alone = pw.PartialDependence(model, X, derived={"same": lambda t: t["a"]}).importance()
    pd.testing.assert_frame_equal(grouped, alone)


def test_derived_columns_follow_their_sources():
    X, y = table()
    derived = {"square": lambda t: t["a"] ** 2, "product": lambda t: t["b"] * t["noise"]}
    X = X.drop(columns="kind").round().clip(-2, 2)
    model = booster().fit(X.assign(**derived), y)
    X, y = X[:ROWS], y[:ROWS]
    expected = by_loop(
        lambda X: model.predict(X.assign(**derived)), metrics.mean_squared_error, X, y
    )
    for method in ("trees", "model"):
        assert ours(model, X.assign(**derived), y, derived=derived, method=method) == same(expected)


def test_values_share_a_cell_only_if_their_derived_columns_do_too():
    X, y = table()
    X, derived = X[["a", "b"]], {"wave": lambda t: np.sin(3 * t["a"])}
    model = booster().fit(X.assign(**derived), y := y + 3 * np.sin(3 * X.a.to_numpy()))
    expected = by_loop(
        lambda X: model.predict(X.assign(**derived)), metrics.mean_squared_error, X[:99], y[:99]
    )
    assert ours(model, X[:99].assign(**derived), y[:99], derived=derived) == same(expected)


def test_a_one_hot_set_is_replaced_as_one_feature():
    X, y = table()
    dummies = pd.get_dummies(X, dtype=int)
    model = booster().fit(dummies, y)
    groups = {name: [c for c in dummies if c.startswith(name)] for name in X}
    expected = by_loop(model.predict, metrics.mean_squared_error, dummies[:99], y[:99], groups)
    assert ours(model, dummies[:99], y[:99], one_hot="auto") == same(expected)


def test_with_an_exposure_rates_are_scored_and_weighted_by_it():
    X, score = table(ROWS)
    X, exposure = X.drop(columns="kind"), np.linspace(0.2, 2, ROWS)
    counts = np.random.default_rng(0).poisson(exposure * np.exp(score / 2))
    model = PoissonRegressor().fit(X, rates := counts / exposure, sample_weight=exposure)
    expected = by_loop(model.predict, metrics.mean_poisson_deviance, X, rates, weights=exposure)
    assert ours(model, X, counts, exposure=exposure) == same(expected)


def test_rows_without_y_are_left_out_and_max_rows_is_stated():
    X, y = table(90)
    model = pipeline(booster()).fit(X, y)
    partly_known = np.where(np.arange(90) < ROWS, y, np.nan)
    assert ours(model, X, partly_known) == same(ours(model, X[:ROWS], y[:ROWS]))
    frame = pw.PartialDependence(model, X, y=y, max_rows=30).importance("loss")
    assert "a random 30 of 90 rows" in frame.attrs["note"]


def test_a_margin_is_still_judged_by_the_log_loss():
    X, y = table(ROWS)
    X = X.drop(columns="kind").round().clip(-2, 2)
    model = LogisticRegression().fit(X, y > 0)
    assert ours(model, X, y > 0, response="raw") == same(ours(model, X, y > 0))


def test_dates_and_an_unused_column_work():
    X = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-03", None]), "unused": 1.5})
    X.loc[0, "unused"] = 2

    def model(X):
        return X.day.dt.day.fillna(9)

    expected = by_loop(model, metrics.mean_squared_error, X, y := np.array([1.5, 2, 8]))
    assert ours(model, X, y) == same(expected)


def test_short_steps_and_workers_give_the_same_answer():
    model, X, y = churn("light")
    context = pw.PartialDependence(model, X, y=y).context
    whole = finish(loss_importance(context))
    shares = list(loss_importance(context.in_steps()))
    assert len(shares) > 2
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)
    assert finish(loss_importance(context.in_steps())).importance == same(whole.importance)
    joblib = pytest.importorskip("joblib")
    with joblib.parallel_config("threading"):
        threaded = finish(loss_importance(replace(context.in_steps(), n_jobs=2)))
    assert threaded.stderr == same(whole.stderr)


@pytest.mark.parametrize(("n_rows", "expected"), [(3000, [False, True, False]), (30, [False] * 3)])
def test_a_feature_does_not_help_only_if_there_are_rows_enough_to_show_it(n_rows, expected):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    y = rng.random(n_rows) < expit(X[:, 0] + X[:, 2] / 2)
    engine = pw.PartialDependence(lambda X: expit(X @ [1, 0.5, 0.5]), X, y=y, class_names=[0, 1])
    effects, result = engine.importance().sort_values("feature"), loss_importance(engine.context)
    result = finish(result)
    assert list(map(result.does_not_help, result.features, effects.importance)) == expected


def test_bad_input_is_refused_with_its_cause():
    X, y = table(20)
    X = X.drop(columns="kind")
    model = LinearRegression().fit(X, y)
    engine = pw.PartialDependence(model, X, y=y)
    for call, message in [
        (lambda: engine.importance("los"), "kind='los' is not known"),
        (lambda: engine.importance("loss", groups={"g": ["c"]}), "no feature 'c'"),
        (lambda: engine.importance(groups={"g": ["a"], "h": ["a", "b"]}), "in two groups"),
        (lambda: ours(model, X, None), "Pass them as y"),
        (lambda: ours(model, X, y * np.nan), "at least two rows"),
        (lambda: ours(KMeans(2, n_init=1).fit(X), X, y), "which a clusterer does not"),
    ]:
        with pytest.raises(pw.InputError, match=message):
            call()


def test_the_note_counts_the_rows_whose_true_class_is_ruled_out():
    X = pd.DataFrame({"risk": [0.0, 1.0, 0.0, 0.6]})

    def note(y):
        engine = pw.PartialDependence(lambda X: X.risk, X, y=y, class_names=[0, 1])
        return engine.importance("loss").attrs["note"]

    assert "a probability of 0 in 2 rows" in note([1, 0, 0, 1])
    assert "probability of 0" not in note([0, 1, 0, 0])
