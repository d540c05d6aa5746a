"""All ICE curves for many kinds of model: 1,000 held-out churn rows, all 19 features.

The peer is a plain loop: for each feature and each value of its grid, overwrite the column and call
the model. Ours includes constructing the engine, reading the model, the grids and the notices.
Models have their libraries' defaults. Each time is the shortest of several warm runs, and an answer
that differs from the loop's stops the suite. Curves with `move_with` are timed against the same
call with method="model", for the four features whose charge follows their minutes.
"""

from functools import partial

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

import pdlime_widgets as pw
from benchmarks.dependence import ROWS, all_curves
from benchmarks.measure import Timing, churn_codes, print_timings, require, seconds
from tests.fitted import TRAINING_ROWS, churn, pipeline

MINUTES = [f"total_{time}_minutes" for time in ("day", "eve", "night", "intl")]


def models():
    """Yield each kind of model, fitted, with its held-out rows."""
    X, y = pw.datasets.load_churn()
    codes = churn_codes()[0]
    y = (y == "yes").astype(int)
    categories = X.select_dtypes(exclude="number").columns.tolist()
    catboost = partial(require("catboost").CatBoostClassifier, verbose=0, allow_writing_files=False)
    forest = partial(RandomForestClassifier, random_state=0)
    boosted = partial(HistGradientBoostingClassifier, random_state=0)
    balanced = require("imblearn.pipeline", "imbalanced-learn").make_pipeline(
        require("category_encoders").TargetEncoder(cols=categories),
        require("imblearn.over_sampling").SMOTE(random_state=0),
        boosted(),
    )
    vote = VotingClassifier([("forest", forest()), ("boosted", boosted())], voting="soft")
    logged = TransformedTargetRegressor(
        HistGradientBoostingRegressor(random_state=0), func=np.log1p, inverse_func=np.expm1
    )
    logs = make_column_transformer(
        (OrdinalEncoder(), categories), remainder=FunctionTransformer(np.log1p)
    )
    for name, model, table in (
        ("CatBoost, with categories", catboost(cat_features=categories), X),
        ("CatBoost, numbers only", catboost(), codes),
        ("imbalanced-learn and category_encoders", balanced, X),
        ("Calibrated, sigmoid", CalibratedClassifierCV(pipeline(boosted())), X),
        (
            "Calibrated, isotonic",
            pipeline(CalibratedClassifierCV(boosted(), method="isotonic")),
            X,
        ),
        ("Tuned threshold", TunedThresholdClassifierCV(pipeline(boosted())), X),
        ("Soft vote of a forest and boosted trees", pipeline(vote), X),
        ("TransformedTargetRegressor", pipeline(logged), X),
        ("FunctionTransformer(np.log1p)", make_pipeline(logs, boosted()), X),
        ("Ridge in a Pipeline", pipeline(Ridge()), X),
        ("Logistic regression in a Pipeline", pipeline(LogisticRegression()), X),
        ("Poisson regression in a Pipeline", pipeline(PoissonRegressor(alpha=0.01)), X),
    ):
        yield name, model.fit(table[:TRAINING_ROWS], y[:TRAINING_ROWS]), table[ROWS]


def plain_loop(model, X, grids):
    def predict(batch):
        classifies = hasattr(model, "predict_proba")
        return model.predict_proba(batch)[:, 1] if classifies else model.predict(batch)

    return {
        name: np.column_stack([predict(X.assign(**{name: value})) for value in grid])
        for name, grid in grids.items()
    }


def ice_timing(work, model, X):
    curves = all_curves(model, X)
    results = []
    grids = {name: curve.grid for name, curve in curves.items()}
    theirs = seconds(lambda: results.append(plain_loop(model, X, grids)), repeats=1, at_least=0)
    for name, curve in curves.items():
        np.testing.assert_allclose(curve.ice, results[0][name], rtol=0, atol=1e-9)
    return Timing(work, "a plain loop", seconds(partial(all_curves, model, X)), theirs)


def move_with_timing(kind):
    model, X = churn(kind)[0], pw.datasets.load_churn()[0][ROWS]

    def curves(method):
        engine = pw.PartialDependence(model, X, method=method, progress=False)
        return [engine.curve(name, move_with="auto", ice=True).ice for name in MINUTES]

    for actual, expected in zip(curves("trees"), curves("model"), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)
    times = (seconds(partial(curves, method)) for method in ("auto", "model"))
    return Timing(f"move_with, {kind}", 'method="model"', *times)


def run():
    timings = [ice_timing(*case) for case in models()]
    print_timings([*timings, move_with_timing("forest"), move_with_timing("boosted")])
