"""The decision is the estimator's own, and what cannot be read of it never stops us calling it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.ensemble import GradientBoostingClassifier, StackingRegressor
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    SGDClassifier,
)
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from tests.models.libraries.checks import (
    AMOUNTS,
    BINARY,
    MARGIN,
    THREE,
    WORDS,
    X,
    check,
    decisions,
    described,
    read,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NEEDS_MORE = ("Chain", "MultiOutput", "OneVs", "OutputCode", "Stacking", "Voting", "Threshold")
NEEDS_MORE += ("SelfTraining", "Radius", "CategoricalNB", "CV")
CLASSIFIERS = [
    kind for name, kind in all_estimators("classifier") if not any(w in name for w in NEEDS_MORE)
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_every_classifier_decides_as_its_predict_does(kind):
    small = {"n_estimators": 4, "max_iter": 20, "random_state": 0}
    model = kind(**{name: value for name, value in small.items() if name in kind().get_params()})
    for y in (WORDS, THREE * 2 + 1):
        model.fit(X.abs(), y)
        np.testing.assert_array_equal(decisions(model, X.abs() * 1.1), model.predict(X.abs() * 1.1))


@pytest.mark.parametrize("loss", ["modified_huber", "log_loss"])
def test_tied_probabilities_leave_the_decision_to_the_model(loss):
    table = X * 30
    model = SGDClassifier(loss=loss, random_state=0).fit(table, THREE[::-1])
    with np.errstate(invalid="ignore"):  # scikit-learn 1.6 gives NaN where every class gets 0.
        table = table[np.isfinite(model.predict_proba(table)).all(axis=1)]
    assert (model.predict_proba(table).argmax(axis=1) != model.predict(table)).any()
    for taken in (model, model.predict_proba, make_pipeline(model)):
        np.testing.assert_array_equal(decisions(taken, table), model.predict(table))


def test_an_even_chance_is_decided_as_the_model_decides_it():
    table = pd.DataFrame({"a": [0.0, 0, 1, 1]})
    model = GradientBoostingClassifier(n_estimators=2).fit(table, [0, 1, 0, 1])
    np.testing.assert_array_equal(decisions(model, table), model.predict(table))


@pytest.mark.parametrize(
    ("scoring", "y", "positive"),
    [
        ("f1", BINARY + 1, 1),
        ("f1", BINARY, 1),
        ("balanced_accuracy", BINARY + 1, 2),
        (make_scorer(f1_score, pos_label="no"), WORDS, "no"),
        (make_scorer(f1_score, pos_label="yes"), WORDS, "yes"),
    ],
)
def test_a_tuned_threshold_is_for_the_scorers_positive_label(scoring, y, positive):
    model = TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, cv=2, thresholds=9)
    chances = model.fit(X, y).predict_proba(X)[:, list(model.classes_).index(positive)]
    assert f"“{positive}” from a probability of" in described(model)
    np.testing.assert_array_equal(model.predict(X) == positive, chances >= model.best_threshold_)


def test_a_classifiers_predict_method_gives_shares_and_not_the_mean_of_its_labels():
    model = LogisticRegression().fit(X, THREE + 1)
    curve = check(model.predict, lambda rows: model.predict(rows) == 3, target=3)
    assert curve.quantity == "share predicted as “3”"


def test_a_stack_has_the_loss_of_its_final_estimator():
    model = StackingRegressor([("line", LinearRegression())], PoissonRegressor(), cv=2)
    assert read(model.fit(X, AMOUNTS), AMOUNTS).score.summary.startswith("Poisson deviance")


class OddStep(TransformerMixin, BaseEstimator):
    """Uses scikit-learn's names in its own way."""

    n_features_in_, transformers_, is_categorical_ = 3, ("a", "b"), "no"

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X

    @property
    def feature_names_in_(self):
        raise RuntimeError("not recorded")


class OddRegressor(RegressorMixin, BaseEstimator):
    loss = "quantile"

    def fit(self, X, y):
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return self.mean_ + X.a**2

    def predict_proba(self, X):
        raise NotImplementedError

    @property
    def classes_(self):
        raise RuntimeError("not a classifier")


def test_attributes_that_cannot_be_read_do_not_stop_the_model_being_called():
    model = make_pipeline(OddStep(), OddRegressor()).fit(X, MARGIN)
    check(model, model.predict, "auto")
