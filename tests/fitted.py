"""Fitted models that many tests and benchmarks share. Treat them as read-only."""

from functools import cache

import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pdlime_widgets.datasets import load_churn, load_penguins

TRAINING_ROWS = 3333
SCIKIT_LEARN = tuple(int(part) for part in sklearn.__version__.split(".")[:2])


def pipeline(estimator, *, impute=False):
    """One-hot encode the strings and scale the numbers, ahead of the estimator."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler()) if impute else StandardScaler()
    encode = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
        (numbers, make_column_selector(dtype_include="number")),
    )
    return make_pipeline(encode, estimator)


@cache
def churn(kind="forest"):
    """Return a Pipeline fitted on the usual training rows, and the held-out X and y."""
    estimator = {
        "forest": RandomForestClassifier(100, random_state=0),
        "boosted": HistGradientBoostingClassifier(max_iter=200, random_state=0),
        "light": HistGradientBoostingClassifier(max_iter=30, learning_rate=0.3, random_state=0),
        "net": MLPClassifier((32,), max_iter=400, alpha=0.1, tol=1e-3, random_state=0),
    }[kind]
    X, y = load_churn()
    model = pipeline(estimator).fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    held_out = slice(TRAINING_ROWS, TRAINING_ROWS + 600 if kind == "light" else None)
    return model, X[held_out], y[held_out]


@cache
def penguins():
    """Return a three-class forest, and the X (with missing values) and y that it was fitted on."""
    X, y = load_penguins()
    forest = RandomForestClassifier(20, max_depth=4, random_state=0)
    return pipeline(forest, impute=True).fit(X, y), X, y
