"""Where the model disagrees with the search's shortcuts, the search runs again without them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import pdlime_widgets as pw
from pdlime_widgets.analyses.counterfactuals import variants

X = pd.DataFrame({"x": np.r_[np.linspace(-5, -3, 20), np.linspace(3, 5, 20)]})


@pytest.fixture(scope="module")
def cautious():
    """A classifier that needs 80% to say True, but on every real row picks the likelier class."""
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(X, X.x > 0)
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    return model


def probability(model, changes):
    return model.predict_proba(pd.DataFrame([changes]))[0, 1]


def test_an_answer_reaches_a_threshold_that_no_real_row_reveals(cautious):
    (changes,) = pw.Counterfactuals(cautious, X).find(0).changes
    assert 0.8 <= probability(cautious, changes) < 0.81


def test_the_decision_to_overturn_is_the_models_own_and_not_the_likelier_class(cautious):
    instance = {"x": 0.5}
    assert 0.5 < probability(cautious, instance) < 0.8
    (changes,) = pw.Counterfactuals(cautious, X).find(instance).changes
    assert 0.8 <= probability(cautious, changes) < 0.81


def test_a_fast_path_that_is_wrong_gives_way_to_the_model(monkeypatch):
    engine = pw.Counterfactuals(LinearRegression().fit(X, 2 * X.x), X)
    assert engine.find(0, goal=(4, None)).method == "linear"
    exact = variants.predict_changed
    monkeypatch.setattr(variants, "predict_changed", lambda *arguments: exact(*arguments) + 1)
    result = engine.find(0, goal=(4, None))
    assert result.method == "model"
    assert result.changes[0]["x"] == pytest.approx(2, abs=0.02)
