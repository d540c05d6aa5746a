"""Linear and generalised linear models, as read, give what they give when called."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from tests.fastpath.models import STEPS, mixed_frame, synthetic
from tests.fastpath.oracles import assert_all_exact, assert_close, assert_exact, assert_exact_lime

MODELS = {
    "ridge": (lm.Ridge(), "number"),
    "no intercept": (lm.LinearRegression(fit_intercept=False), "number"),
    "lasso, 2 outputs": (lm.Lasso(0.05), "numbers"),
    "huber": (lm.HuberRegressor(), "number"),
    "poisson": (lm.PoissonRegressor(alpha=0.01), "number"),
    "gamma": (lm.GammaRegressor(alpha=0.01), "number"),
    "tweedie": (lm.TweedieRegressor(power=1.5), "number"),
    "tweedie, identity": (lm.TweedieRegressor(power=0), "number"),
    "logistic": (lm.LogisticRegression(), "two"),
    "multinomial": (lm.LogisticRegression(), "three"),
    "one against the rest": (lm.SGDClassifier("log_loss", alpha=0.1, random_state=0), "three"),
    "ridge classifier": (lm.RidgeClassifier(), "three"),
    "svm": (LinearSVC(), "two"),
    "discriminant": (LinearDiscriminantAnalysis(), "three"),
}
seeded = settings(max_examples=2, phases=[Phase.generate])


@pytest.mark.parametrize("name", MODELS)
@seeded
@given(seed=st.integers(0, 10_000), form=st.sampled_from([np.array, pd.DataFrame, sp.csr_array]))
def test_the_coefficients_equal_the_model(name, seed, form):
    model, task = MODELS[name]
    X, y = synthetic(seed, task, missing=False)
    form = np.array if name == "discriminant" else form
    assert_all_exact(clone(model).fit(X, y), form(X[:30]), seed, "linear")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("steps", STEPS)
@seeded
@given(seed=st.integers(0, 10_000))
def test_a_logistic_pipeline_equals_the_model(steps, seed):
    X, y = mixed_frame(seed)
    X = X if steps in ("sparse one-hot", "target", "frames all the way") else X.fillna({"size": 0})
    X = X.fillna({"colour": "grey"}) if steps == "ordinal" else X
    model = make_pipeline(clone(STEPS[steps]), lm.LogisticRegression()).fit(X, 1.0 * (y > 2))
    assert_all_exact(model, X[:30], seed, "linear")


@pytest.mark.parametrize(
    ("fit", "task"),
    [
        (sm.OLS, "number"),
        (sm.Logit, "two"),
        (sm.Probit, "two"),
        (lambda y, X: sm.GLM(y, X, sm.families.Poisson()), "number"),
    ],
)
def test_statsmodels_results_equal_the_model(fit, task):
    X, y = synthetic(0, task, missing=False)
    X[:, 2] = 1
    results = fit(y, X).fit()
    for response in ("auto", "raw"):
        assert_exact(results, X[:30], response=response, method="linear")
    assert_exact_lime(results, X, response="raw", method="linear")


@pytest.mark.parametrize("response", ["raw", "auto"])
def test_a_scorecards_reasons_do_not_depend_on_the_seed(response):
    X, y = mixed_frame(0)
    model = make_pipeline(clone(STEPS["sparse one-hot"]), lm.LogisticRegression()).fit(X, y > 2)
    one, other = (
        pw.TabularLime(model, X, response=response, random_state=seed).explain(5) for seed in (0, 1)
    )
    assert (one.method, one.features) == ("linear", other.features)
    np.testing.assert_array_equal(one.weights, other.weights)
    assert not one.stderr.any()


def test_a_linear_weight_is_the_coefficient_times_the_distance_from_the_mean():
    X, y = synthetic(1, "number", missing=False)
    model, weights = lm.Ridge().fit(X, y), np.arange(150.0) % 4
    found = pw.TabularLime(model, X, sample_weight=weights, ridge=0).explain(7)
    expected = model.coef_ * (X[7] - np.average(X, axis=0, weights=weights))
    assert_close(found.weights, expected[list(found.features)], 1e-12)


def test_one_huge_value_does_not_blur_the_other_terms():
    X, y = synthetic(2, "number", missing=False)
    model = lm.Ridge().fit(X, y)
    X[3, 0] = 1e18
    found, expected = (
        pw.PartialDependence(model, X, method=method).curve(0, grid=[0, 1], ice=True)
        for method in ("linear", "model")
    )
    assert_close(found.ice, expected.ice, 1e-12)
    assert_close(found.average, expected.average, 1e-12)


def test_edited_coefficients_are_read_again():
    X, y = synthetic(3, "number", missing=False)
    model = lm.Ridge().fit(X, y)
    engine = pw.PartialDependence(model, X, method="linear")
    engine.curve(0)
    model.coef_[0] = 7
    assert_close(np.diff(engine.curve(0, grid=[0, 1]).average), 7, 1e-12)


def test_a_missing_value_that_the_model_refuses_is_named():
    X, y = synthetic(4, "number", missing=False)
    model = lm.Ridge().fit(X, y)
    X[120, 2] = np.nan
    with pytest.raises(pw.InputError, match=r"120.*x2|x2.*120"):
        pw.PartialDependence(model, X).curve(0)
