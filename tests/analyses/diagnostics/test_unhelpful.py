"""A feature that moves predictions and does not help is a finding, and a useful one never is."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.special import expit

import pdlime_widgets as pw


def unhelpful(model, X, y, **options):
    findings = pw.PartialDependence(model, X, y=y, **options).findings()
    return [name for (name,) in findings.features[findings.kind == "unhelpful"]]


def test_noise_that_a_booster_learned_is_found_in_new_rows_but_not_in_its_training_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=3000), "town": rng.integers(0, 40, 3000)})
    X, y = X.astype({"town": "category"}), X.a / 2 + 2 * rng.normal(size=3000)
    model = LGBMRegressor(verbose=-1, n_jobs=1, min_data_per_group=5).fit(X[:500], y[:500])
    assert unhelpful(model, X[500:], y[500:]) == ["town"]
    assert unhelpful(model, X[:500], y[:500]) == []


def test_only_the_weighted_rows_count():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "b"])
    is_real = np.arange(1200) % 2
    y = X.a + X.b * is_real + rng.normal(size=1200)
    assert unhelpful(lambda X: X.a + X.b, X, y, sample_weight=is_real) == []
    assert unhelpful(lambda X: X.a + X.b, X, y, sample_weight=1 - is_real) == ["b"]


@pytest.mark.parametrize("classifies", [False, True])
def test_the_true_model_gets_no_such_finding_however_few_the_rows(classifies):
    def model(X):
        score = X @ [1, 0.6, 0.3]
        return np.column_stack([expit(-score), expit(score)]) if classifies else score

    for seed in range(20):
        rng, n = np.random.default_rng(seed), (40, 100, 300, 800)[seed % 4]
        X, noise = rng.normal(size=(n, 3)), rng.logistic(size=n)
        y = X @ [1, 0.6, 0.3] + noise
        assert unhelpful(model, X, 1 * (y > 0) if classifies else y) == []
