"""Weights, exposures and offsets, and the scores that suit each objective."""

import re

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge

import pdlime_widgets as pw
from pdlime_widgets.models.scoring import deviances
from tests.definitions import codes, ice_by_loop, weights_of, with_value
from tests.models.headers import header
from tests.widgets.screens import words

RNG = np.random.default_rng(0)
N = 2_000
X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["a", "b", "c"])
DAYS = RNG.uniform(10, 90, N)
GRID = [-1.0, 0.0, 1.5]


def rate(rows):
    return 0.02 * np.exp(0.5 * rows.a - 0.3 * rows.b)


CLAIMS = RNG.poisson(rate(X) * DAYS)


def numbers_in(text):
    return [float(found) for found in re.findall(r"\d+\.?\d*", text)]


def with_offset(kind):
    """Return a model fitted with the log of the days as its offset, and its margin without."""
    offset = np.log(DAYS)
    if kind == "statsmodels":
        data, family = X.assign(n=CLAIMS), sm.families.Poisson()
        model = smf.glm("n ~ a + b", data, family=family, offset=offset).fit()
        return (
            model,
            lambda rows: sm.add_constant(rows[["a", "b"]], True, "add") @ model.params.values,
        )
    if kind.startswith("xgboost"):
        model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=40, max_depth=2)
        model.fit(X, CLAIMS, base_margin=offset)
        taken = model.get_booster() if kind.endswith("Booster") else model
        return taken, lambda rows: np.log(model.predict(rows, base_margin=np.zeros(len(rows))))
    if kind.startswith("lightgbm"):
        options = {"objective": "poisson", "num_leaves": 4, "learning_rate": 0.5, "verbose": -1}
        model = lightgbm.LGBMRegressor(n_estimators=40, **options).fit(X, CLAIMS, init_score=offset)
        taken = model.booster_ if kind.endswith("Booster") else model
        return taken, lambda rows: model.predict(rows, raw_score=True)
    model = catboost.CatBoostRegressor(40, 0.5, 2, loss_function="Poisson", verbose=0)
    model.set_params(allow_writing_files=False).fit(X, CLAIMS, baseline=offset)
    return model, lambda rows: model.predict(rows, prediction_type="RawFormulaVal")


@pytest.mark.parametrize(
    "kind",
    ["xgboost", "xgboost Booster", "lightgbm", "lightgbm Booster", "catboost", "statsmodels"],
)
def test_an_offset_is_added_on_the_link_scale(kind):
    model, margin = with_offset(kind)
    methods = ["model", "trees"] if kind.startswith(("xgboost", "lightgbm")) else ["auto"]
    lines = ice_by_loop(margin, X, "a", GRID)
    for method in methods:
        for offset in (0, np.log(DAYS)):
            shifted = lines + np.reshape(offset, (-1, 1))
            for response, expected in [("auto", np.exp(shifted)), ("raw", shifted)]:
                options = {"offset": offset, "method": method, "response": response}
                curve = pw.PartialDependence(model, X, **options).curve("a", grid=GRID, ice=True)
                np.testing.assert_allclose(curve.ice, expected, rtol=1e-4, atol=1e-5)
        lime = pw.TabularLime(model, X, offset=np.log(DAYS), method=method, response="raw")
        assert lime.explain(7).prediction == pytest.approx(margin(X)[7] + np.log(DAYS[7]), abs=1e-4)
    lime = pw.TabularLime(model, X, offset=np.log(DAYS), n_samples=64)
    assert lime.explain(7).prediction == pytest.approx(np.exp(margin(X)[7]) * DAYS[7], 1e-4)
    for options in [{"offset": 0, "exposure": DAYS}, {"offset": np.log(DAYS)}]:
        assert codes(pw.PartialDependence(model, X, y=CLAIMS, **options).curve("a")) == []
        actual_over_expected = CLAIMS.sum() / (np.exp(margin(X)) @ DAYS)
        assert header(model, X, CLAIMS, **options)[1].count(f"expected {actual_over_expected:.2f}")
    (notice,) = pw.PartialDependence(model, X, y=CLAIMS).curve("a").notices[:1]
    assert (notice.code, "pass offset" in notice.message) == ("miscalibrated", True)


def test_an_exposure_weighs_each_row_and_divides_y():
    curve = pw.PartialDependence(rate, X, exposure=DAYS, y=CLAIMS).curve("a", grid=GRID)
    np.testing.assert_allclose(curve.average, DAYS @ ice_by_loop(rate, X, "a", GRID) / DAYS.sum())
    assert codes(curve) == []
    reading, score = header(rate, X, CLAIMS, exposure=DAYS)
    own, constant = (
        metrics.mean_poisson_deviance(CLAIMS / DAYS, guess, sample_weight=DAYS)
        for guess in (rate(X), np.full(N, CLAIMS.sum() / DAYS.sum()))
    )
    assert "per unit of exposure" in reading
    expected = [own, constant, CLAIMS.sum() / (rate(X) @ DAYS)]
    assert numbers_in(score) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("method", ["model", "auto"])
def test_an_exposure_column_is_held_at_one_and_never_varied(method):
    table = X.assign(years=DAYS / 60)
    model = RandomForestRegressor(5, max_depth=5, random_state=0).fit(table, CLAIMS)
    engine = pw.PartialDependence(model, table, exposure="years", method=method)
    held = with_value(table, "years", 1.0)
    expected = DAYS @ ice_by_loop(model.predict, held, "a", GRID) / DAYS.sum()
    np.testing.assert_allclose(engine.curve("a", grid=GRID).average, expected)
    assert set(engine.importance().feature) == {"a", "b", "c"}
    with pytest.raises(pw.InputError, match="exposure"):
        engine.curve("years")
    explanation = pw.TabularLime(model, table, exposure="years", method=method).explain(3)
    assert explanation.prediction == pytest.approx(model.predict(held)[3])
    assert "years" not in explanation.features


@pytest.mark.parametrize("method", ["model", "trees"])
def test_whole_weights_in_lime_are_repeated_rows(method):
    small, times = X[:60], np.where(X.a[:60] > 0.5, 9, 1)
    model = RandomForestRegressor(5, max_depth=3, random_state=0).fit(X, X.a + X.b * X.a)
    options = {"method": method, "kernel_width": 1e6, "n_samples": 20_000}
    weighted, repeated, plain = (
        weights_of(pw.TabularLime(model, table, sample_weight=given, **options).explain(X[70:71]))
        for table, given in [
            (small, times),
            (small.loc[small.index.repeat(times)], None),
            (small, None),
        ]
    )
    assert weighted == pytest.approx(repeated, abs=0.03)
    assert abs(weighted["a"] - plain["a"]) > 0.3


def test_scores_use_the_weights():
    weights = np.where(X.c > 0, 9.5, 0.5)
    y = X.a + RNG.normal(size=N) * np.where(X.c > 0, 0.5, 2)
    score = header(lambda rows: rows.a, X, y, sample_weight=weights)[1]
    assert f"R² {metrics.r2_score(y, X.a, sample_weight=weights):.2f}" in score
    model = LogisticRegression().fit(X, y > 0)
    auc = metrics.roc_auc_score(y > 0, model.decision_function(X), sample_weight=weights)
    score = header(model, X, y > 0, sample_weight=weights)[1]
    assert f"accuracy {model.score(X, y > 0, weights):.0%} and AUC {auc:.2f}" in score


def test_fractional_weights_leave_the_count_of_near_rows_true():
    table, weights = X.assign(k=np.arange(N) % 4), np.where(np.arange(N) % 8 == 1, 0.1, 0.4)
    widget = pw.PDWidget(rate, table, feature="k", value=1, sample_weight=weights)
    said = " ".join(words(widget))
    widget.close()
    assert re.search(r"500 real rows.{0,40}125", said)


def test_the_true_rate_of_rare_counts_is_no_weak_model():
    rows = pd.DataFrame(RNG.normal(size=(5_000, 2)), columns=["a", "b"])
    y = RNG.poisson(2 * rate(rows))
    assert metrics.r2_score(y, 2 * rate(rows)) < 0.05
    assert codes(pw.PartialDependence(lambda r: 2 * rate(r), rows, y=y).curve("a")) == []
    useless = pw.PartialDependence(lambda r: 2 * rate(r), rows, y=RNG.permutation(y))
    assert codes(useless.curve("a")) == ["weak_model"]


@given(st.sampled_from([1, 1.2, 1.9, 2, 3]), st.integers(0, 99))
def test_deviance_equals_scikit_learns(power, seed):
    truth, means = np.random.default_rng(seed).exponential(size=(2, 20))
    truth[:5] *= power >= 2
    expected = metrics.mean_tweedie_deviance(truth, means, power=power)
    assert deviances(truth, means, power).mean() == pytest.approx(expected)


def test_risks_and_ranks_are_not_scored_as_estimates_of_y():
    times, died = RNG.exponential(1 / rate(X)), RNG.random(N) < 0.8
    signed = np.where(died, times, -times)
    cox = xgboost.XGBRegressor(objective="survival:cox", n_estimators=5).fit(X, signed)
    grades = np.digitize(X.a, [-1, 0, 1])
    ranker = lightgbm.LGBMRanker(n_estimators=5, verbose=-1).fit(X, grades, group=[20] * 100)
    for model, y, task in [
        (cox, signed, "Survival model"),
        (cox, np.column_stack([times, died]), "Survival model"),
        (rate, np.rec.fromarrays([died, times], names="event,time"), "Regressor"),
        (ranker, grades, "Ranker"),
    ]:
        reading, score = header(model, X, y)
        assert (reading.partition(":")[0], score) == (task, "")
        assert codes(pw.PartialDependence(model, X, y=y).curve("a")) == []


def test_one_y_scores_several_quantiles():
    y, levels = X.a + RNG.normal(size=N), [0.1, 0.5, 0.9]
    options = {"objective": "reg:quantileerror", "quantile_alpha": np.array(levels)}
    model = xgboost.XGBRegressor(n_estimators=20, max_depth=2, **options).fit(X, y)
    pairs = zip(model.predict(X).T, levels, strict=True)
    loss = np.mean([metrics.mean_pinball_loss(y, guess, alpha=level) for guess, level in pairs])
    reading, score = header(model, X, y)
    assert "quantile 0.1, 0.5 and 0.9" in reading
    assert numbers_in(score)[0] == pytest.approx(loss, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exposure": -DAYS}, "not negative"),
        ({"exposure": DAYS[1:]}, "one number for each row"),
        ({"exposure": "dais"}, "no feature"),
        ({"offset": np.where(DAYS > 20, 0, -np.inf)}, "exposure of 0"),
        ({"y": np.where(DAYS > 20, 0, np.inf)}, "y is infinite at position"),
    ],
)
def test_bad_numbers_for_the_rows_are_named(options, message):
    with pytest.raises(pw.InputError, match=message):
        pw.TabularLime(rate, X, **options)


@pytest.mark.parametrize("kind", ["xgboost", "statsmodels"])
def test_an_exposure_that_is_the_offset_too_counts_once(kind):
    model, margin = with_offset(kind)
    options = {"offset": np.log(DAYS), "exposure": DAYS}
    curve = pw.PartialDependence(model, X, y=CLAIMS, **options).curve("a", grid=GRID)
    rates = np.exp(ice_by_loop(margin, X, "a", GRID))
    np.testing.assert_allclose(curve.average, DAYS @ rates / DAYS.sum(), rtol=1e-4)
    assert codes(curve) == []


def quantile(level=0.9):
    return HistGradientBoostingRegressor(loss="quantile", quantile=level, max_iter=10)


@pytest.mark.parametrize(
    "model",
    [
        TransformedTargetRegressor(quantile(), func=np.log, inverse_func=np.exp),
        BaggingRegressor(quantile(), 2, random_state=0),
        VotingRegressor([("a", quantile()), ("b", quantile())]),
    ],
)
def test_a_wrapped_quantile_model_is_scored_as_one(model):
    y = rate(X) * DAYS
    reading, score = header(model.fit(X, y), X, y)
    assert "quantile 0.9" in reading
    expected = metrics.mean_pinball_loss(y, model.predict(X), alpha=0.9)
    assert numbers_in(score)[0] == pytest.approx(expected, rel=0.01)


def test_a_vote_of_different_quantiles_is_no_quantile():
    model = VotingRegressor([("a", quantile(0.1)), ("b", quantile())]).fit(X, X.a)
    assert header(model, X, X.a)[1].startswith("R²")


def test_several_outputs_are_scored_one_by_one():
    y = np.column_stack([1000 * X.a + DAYS, X.b + DAYS / 20])
    model = Ridge().fit(X, y)
    expected = metrics.r2_score(y, model.predict(X), multioutput="raw_values")
    assert numbers_in(header(model, X, y)[1])[:2] == pytest.approx(expected, abs=0.005)
