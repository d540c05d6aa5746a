"""All ICE curves of the models that people ship: 1,000 held-out churn rows, all 19 features.

The peer is a plain loop: for each feature and each value of its grid, overwrite the column and call
the model. Ours includes constructing the engine, reading the model, the grids and the notices.
Models have their libraries' defaults. Each time is the shortest of several warm runs, and an answer
that differs from the loop's stops the suite. Curves with `move_with` are raced against the same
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
from benchmarks.measure import Race, churn_codes, print_races, require, seconds
from pdlime_widgets.datasets import load_churn
from tests.fitted import TRAINING_ROWS, churn, pipeline

MINUTES = [f"total_{time}_minutes" for time in ("day", "eve", "night", "intl")]


def models():
    """Yield each kind of model, fitted, with its held-out rows and its target."""
    (X, y), codes = load_churn(), churn_codes()[0]
    y, words = (y == "yes").astype(int), X.select_dtypes(exclude="number").columns.tolist()
    catboost = partial(require("catboost").CatBoostClassifier, verbose=0, allow_writing_files=False)
    forest = partial(RandomForestClassifier, random_state=0)
    boosted = partial(HistGradientBoostingClassifier, random_state=0)
    balanced = require("imblearn.pipeline", "imbalanced-learn").make_pipeline(
        require("category_encoders").TargetEncoder(cols=words),
        require("imblearn.over_sampling").SMOTE(random_state=0),
        boosted(),
    )
    vote = VotingClassifier([("forest", forest()), ("boosted", boosted())], voting="soft")
    logged = TransformedTargetRegressor(
        HistGradientBoostingRegressor(random_state=0), func=np.log1p, inverse_func=np.expm1
    )
    logs = make_column_transformer(
        (OrdinalEncoder(), words), remainder=FunctionTransformer(np.log1p)
    )
    for name, model, table, target in (
        ("CatBoost, with categories", catboost(cat_features=words), X, 10),
        ("CatBoost, numbers only", catboost(), codes, 100),
        ("imbalanced-learn and category_encoders", balanced, X, 50),
        ("Calibrated, sigmoid", CalibratedClassifierCV(pipeline(boosted())), X, 50),
        (
            "Calibrated, isotonic",
            pipeline(CalibratedClassifierCV(boosted(), method="isotonic")),
            X,
            50,
        ),
        ("Tuned threshold", TunedThresholdClassifierCV(pipeline(boosted())), X, 50),
        ("Soft vote of a forest and boosted trees", pipeline(vote), X, 50),
        ("TransformedTargetRegressor", pipeline(logged), X, 50),
        ("FunctionTransformer(np.log1p)", make_pipeline(logs, boosted()), X, 50),
        ("Ridge in a Pipeline", pipeline(Ridge()), X, 100),
        ("Logistic regression in a Pipeline", pipeline(LogisticRegression()), X, 100),
        ("Poisson regression in a Pipeline", pipeline(PoissonRegressor(alpha=0.01)), X, 100),
    ):
        yield name, model.fit(table[:TRAINING_ROWS], y[:TRAINING_ROWS]), table[ROWS], target


def plain_loop(model, X, grids):
    def predict(batch):
        classifies = hasattr(model, "predict_proba")
        return model.predict_proba(batch)[:, 1] if classifies else model.predict(batch)

    return {
        name: np.column_stack([predict(X.assign(**{name: value})) for value in grid])
        for name, grid in grids.items()
    }


def ice_race(work, model, X, target):
    curves, found = all_curves(model, X), []
    grids = {name: curve.grid for name, curve in curves.items()}
    theirs = seconds(lambda: found.append(plain_loop(model, X, grids)), repeats=1, at_least=0)
    for name, curve in curves.items():
        np.testing.assert_allclose(curve.ice, found[0][name], rtol=0, atol=1e-9)
    return Race(work, "a plain loop", seconds(partial(all_curves, model, X)), theirs, target)


def moving_race(kind):
    model, X = churn(kind)[0], load_churn()[0][ROWS]

    def curves(method):
        engine = pw.PartialDependence(model, X, method=method, progress=False)
        return [engine.curve(name, move_with="auto", ice=True).ice for name in MINUTES]

    for found, expected in zip(curves("trees"), curves("model"), strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
    times = (seconds(partial(curves, method)) for method in ("auto", "model"))
    return Race(f"move_with, {kind}", 'method="model"', *times, 10)


def run():
    races = [ice_race(*case) for case in models()]
    return print_races([*races, moving_race("forest"), moving_race("boosted")])
