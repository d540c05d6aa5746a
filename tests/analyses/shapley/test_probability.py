"""A boosted classifier's probability is sampled on the trees, with no synthetic row built."""

from functools import cache

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier

import pdlime_widgets as pw


@cache
def booster(n_classes):
    """Return a model and its synthetic X, which has missing values and a category."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 8)).round(1), columns=list("abcdefgh"))
    level = rng.integers(6, size=len(X))
    score = X.a * X.b + X.c + 2 * (level % 2) + X.iloc[:, 3:].sum(axis=1)
    X["level"] = pd.Categorical(level)
    X.loc[::5, "a"] = np.nan
    options = {"n_estimators": 8, "min_data_per_group": 3, "min_child_samples": 5, "verbose": -1}
    model = LGBMClassifier(**options).fit(X, pd.qcut(score, n_classes, labels=False))
    # The trees spend no samples on a feature that they never test, so their draws would differ.
    assert model.feature_importances_.all()
    return model, X


@settings(max_examples=8)
@given(
    n_classes=st.sampled_from([2, 3]),
    row=st.integers(0, 399),
    background=st.sampled_from([None, 1, 7, 40]),
    n_samples=st.sampled_from([None, 50, 700, 3_000]),
)
def test_the_trees_give_the_weights_that_calling_the_model_gives(
    n_classes, row, background, n_samples
):
    model, X = booster(n_classes)
    options = {"kernel": "shapley", "background": background, "n_samples": n_samples, "target": 1}
    from_trees, from_model = (
        pw.TabularLime(model, X, method=method, **options).summarize([row, 399 - row])
        for method in ("trees", "model")
    )
    np.testing.assert_allclose(from_trees.weights, from_model.weights, atol=1e-9)
    np.testing.assert_allclose(from_trees.stderr, from_model.stderr, atol=1e-9)
