"""Shapley weights that are read from a model, against enumeration and against shap."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

import pdlime_widgets as pw
from pdlime_widgets.fastpath.trees.compiler import Compiler
from tests import fitted
from tests.definitions import shapley_of_row


@cache
def loans():
    X, y = pw.datasets.make_credit(300)
    return X[["job", "savings", "debt", "income", "late_payments"]], (y == "declined") * 1


def forest():
    return RandomForestRegressor(4, random_state=0)


KINDS = {
    "forest": (lambda: RandomForestClassifier(4, random_state=0), "auto", "trees"),
    "xgboost": (lambda: XGBClassifier(n_estimators=5), "raw", "trees"),
    "boosted probability": (lambda: LGBMClassifier(n_estimators=5, verbose=-1), "auto", "trees"),
    "vote": (lambda: VotingRegressor([("a", forest()), ("b", Ridge())]), "auto", "trees"),
    "linear": (LogisticRegression, "raw", "linear"),
    "linear probability": (LogisticRegression, "auto", "linear"),
}


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_through_a_pipeline_they_are_the_definitions(kind, compiled, monkeypatch):
    if not compiled:
        monkeypatch.setattr(Compiler, "kernels", lambda *_: None)
    (X, y), (make, response, method) = loans(), KINDS[kind]
    model = fitted.pipeline(make(), impute=True).fit(X, y)
    predict = {
        "xgboost": lambda rows: model.predict(rows, output_margin=True),
        "linear": lambda rows: model.decision_function(rows),
        "vote": model.predict,
    }.get(kind, lambda rows: model.predict_proba(rows)[:, 1])
    players = [["job"], ["savings"], ["debt", "income"], ["late_payments"]]
    options = {"background": X[:70], "response": response, "groups": [players[2]]}
    rows = [int(X.savings.isna().argmax()), 200]
    summary = pw.TabularLime(model, X, kernel="shapley", **options).summarize(rows)
    expected = [shapley_of_row(predict, X.iloc[[row]], X[:70], players) for row in rows]
    assert (summary.method, summary.errors.any()) == (method, False)
    assert summary.weights.to_numpy() == pytest.approx(np.array(expected), abs=1e-6)
    assert summary.intercepts == pytest.approx(predict(X[:70]).mean(), abs=1e-6)
    assert summary.predictions == pytest.approx(predict(X.iloc[rows]), abs=1e-6)


def test_a_boosters_own_categories_and_missing_values_are_followed():
    X, y = loans()
    X = X.astype({"job": "category"})
    model = HistGradientBoostingRegressor(max_iter=8).fit(X, y)
    row = int(X.savings.isna().argmax())
    summary = pw.TabularLime(model, X, kernel="shapley", background=X[:30]).summarize([row])
    expected = shapley_of_row(model.predict, X.iloc[[row]], X[:30])
    assert (summary.method, summary.weights.iloc[0].tolist()) == ("trees", pytest.approx(expected))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_a_wide_linear_model_gets_its_slopes_times_the_distances_from_the_mean(container):
    X = np.random.default_rng(0).poisson(0.3, size=(40, 300)).astype(float)
    model = Ridge().fit(container(X), X[:, :9].sum(axis=1))
    summary = pw.TabularLime(model, container(X), kernel="shapley").summarize()
    assert summary.weights.to_numpy() == pytest.approx((X - X.mean(axis=0)) * model.coef_)


def test_a_path_through_more_than_64_features_is_sampled_instead():
    X = np.eye(80)
    model = DecisionTreeRegressor().fit(X, 1.3 ** np.arange(80))
    found = pw.TabularLime(model, X, kernel="shapley").explain(0, n_features=None)
    assert model.get_depth() > 64
    assert found.weights.sum() == pytest.approx(1 - model.predict(X).mean())


def test_they_equal_shaps_interventional_values():
    shap = pytest.importorskip("shap")
    X = np.random.default_rng(0).integers(9, size=(200, 70)).astype(float)
    model = forest().fit(X, X[:, 0] * X[:, 1] + X[:, 2:].max(axis=1))
    theirs = shap.TreeExplainer(model, X[:100], feature_perturbation="interventional")(X[150:])
    ours = pw.TabularLime(model, X, kernel="shapley", background=X[:100]).summarize(X[150:])
    pd.testing.assert_frame_equal(ours.weights, pd.DataFrame(theirs.values), atol=1e-5)
    assert ours.intercepts == pytest.approx(theirs.base_values)
