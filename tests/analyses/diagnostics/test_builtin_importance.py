"""A model's built-in importance is traced back to the columns of X."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdlime_widgets as pw
from pdlime_widgets.analyses.diagnostics.builtin_importance import builtin_importance
from pdlime_widgets.core.progress import finish
from tests import cases
from tests.fitted import churn


def test_a_forests_builtin_importance_is_summed_over_each_columns_one_hot_inputs():
    model, X, _ = churn("forest")
    _, found = finish(builtin_importance(pw.PartialDependence(model, X).context.data, 1))
    by_input = pd.Series(model[-1].feature_importances_, model[0].get_feature_names_out())
    expected = [by_input.filter(like=f"__{name}").sum() for name in X]
    np.testing.assert_allclose(found, expected)


def test_a_model_behind_pca_has_no_builtin_importance_for_single_columns():
    X = cases.rng().normal(size=(50, 3))
    mixed = make_pipeline(PCA(), LinearRegression()).fit(X, X[:, 0])
    assert finish(builtin_importance(pw.PartialDependence(mixed, X).context.data, 0)) is None
    _, found = finish(
        builtin_importance(
            pw.PartialDependence(LinearRegression().fit(X, X[:, 0]), X).context.data, 0
        )
    )
    np.testing.assert_allclose(found, [1, 0, 0], atol=1e-9)


def test_a_source_is_credited_with_the_column_that_is_derived_from_it():
    a, b = np.random.default_rng(0).random((2, 200))
    X = pd.DataFrame({"a": a, "double": 2 * a, "b": b})
    forest = RandomForestRegressor(5, random_state=0)
    model = make_pipeline(StandardScaler(), forest).fit(X, a + b)
    data = pw.PartialDependence(model, X, derived={"double": lambda X: 2 * X.a}).context.data
    _, shares = finish(builtin_importance(data, 0))
    own = forest.feature_importances_
    np.testing.assert_allclose(shares, [own[0] + own[1], 0, own[2]])
