"""ALE, importance and interactions, against their formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor

import pdlime_widgets as pw
from tests import cases


def friedman(X):
    return (
        10 * np.sin(np.pi * X[:, 0] * X[:, 1])
        + 20 * (X[:, 2] - 0.5) ** 2
        + 10 * X[:, 3]
        + 5 * X[:, 4]
    )


def test_ale_of_a_product_on_correlated_data_is_the_closed_form_parabola():
    # The local effect of x0 is E[x1 | x0] = r x0, which accumulates to r x0² / 2. PD is flat.
    X = cases.rng().multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 40_000)
    ale = pw.PartialDependence(lambda X: X[:, 0] * X[:, 1], X).ale(0)
    inner = slice(1, -1)
    np.testing.assert_allclose(ale.average[inner], 0.8 * (ale.grid[inner] ** 2 - 1) / 2, atol=0.03)
    assert 0 < ale.stderr[inner].max() < 0.02


def test_ale_of_an_additive_category_is_its_centred_effect():
    X = pd.DataFrame({"c": list("aaabbc"), "x": range(6)})
    ale = pw.PartialDependence(lambda X: X.c.map({"a": 0, "b": 6, "c": 12}) + X.x, X).ale("c")
    np.testing.assert_allclose(ale.average, [-4, 2, 8])


def test_importance_of_a_linear_model_is_slope_times_standard_deviation():
    X = cases.rng().random((2000, 3)) * [1, 4, 1]
    ranked = pw.PartialDependence(lambda X: X @ [2, -1, 0], X).importance()
    assert ranked.feature.tolist() == [1, 0, 2]
    np.testing.assert_allclose(ranked.importance, (X.std(axis=0) * [2, 1, 0])[[1, 0, 2]], rtol=0.02)


def test_friedmans_function_has_one_interaction_and_a_fitted_model_ranks_it_first():
    X, y = make_friedman1(600, random_state=0)
    exact = pw.PartialDependence(friedman, X).interactions()
    assert (exact.h2[1:] == 0).all()
    fitted = pw.PartialDependence(
        GradientBoostingRegressor(random_state=0).fit(X, y), X
    ).interactions()
    for pairs in (exact, fitted):
        assert (pairs.a[0], pairs.b[0], len(pairs)) == (0, 1, 45)


def test_h2_equals_friedman_and_popescus_formula():
    X = cases.rng().random((40, 5))

    def centred_pd(columns):
        fixed = np.isin(np.arange(5), columns)
        values = np.array([friedman(np.where(fixed, row, X)).mean() for row in X])
        return values - values.mean()

    joint = centred_pd([0, 1])
    expected = np.sum((joint - centred_pd([0]) - centred_pd([1])) ** 2) / np.sum(joint**2)
    assert pw.PartialDependence(friedman, X).interactions().h2[0] == pytest.approx(expected)


def test_a_wide_table_is_screened_without_losing_a_pair_that_has_no_main_effects():
    X = cases.rng().choice([-1.0, 1.0], (300, 60))
    pairs = pw.PartialDependence(
        lambda X: X[:, 41] * X[:, 57] + 5 * X[:, :30].sum(axis=1), X
    ).interactions()
    assert (pairs.a[0], pairs.b[0]) == (41, 57)
    assert "20 of 60 features" in pairs.attrs["note"]


def test_the_standard_error_of_ale_is_propagated_from_those_of_its_intervals():
    x, slope = np.repeat([0, 1, 2], [10, 30, 60]), cases.rng().normal(size=100)
    ale = pw.PartialDependence(lambda X: X[:, 0] * X[:, 1], np.column_stack([x, slope])).ale(0)
    # Centering subtracts 90% of the first interval's effect, and 60% of the second's.
    coefficients = np.array([[0, 0], [1, 0], [1, 1]]) - [0.9, 0.6]
    first, second = slope[x < 2], slope[x == 2]
    np.testing.assert_allclose(ale.average, coefficients @ [first.mean(), second.mean()])
    np.testing.assert_allclose(ale.stderr, np.hypot(*(coefficients * [sem(first), sem(second)]).T))
