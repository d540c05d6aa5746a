"""Partial dependence on 1,000 held-out churn rows: all 19 features, at up to 50 points each.

Every time is the shortest of several warm runs, and ours includes constructing the engine, its
grids and its notices. Peers are given the same grids. Models sit behind a one-hot and scaling
Pipeline, except the regressor, which takes category codes. An answer that differs from
scikit-learn's brute force stops the suite.
"""

from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.inspection import partial_dependence

import pdlime_widgets as pw
from benchmarks.measure import Timing, churn_codes, print_timings, require, seconds
from tests.fitted import TRAINING_ROWS, churn, pipeline

ROWS = slice(TRAINING_ROWS, TRAINING_ROWS + 1000)
BRUTE = "scikit-learn, brute"


def all_curves(model, X, *, ice=True, method="auto"):
    return pw.PartialDependence(model, X, method=method, progress=False).curves(ice=ice)


def scikit_learn(model, X, grids, **options):
    categories = [name for name in grids if X[name].dtype.kind not in "if"]
    return partial_dependence(
        model,
        X,
        list(grids),
        custom_values=grids,
        categorical_features=categories or None,
        **options,
    )


def ice_timings(work, model, X, tolerance, methods):
    """Time scikit-learn's ICE lines, and ours with each of the methods."""
    grids = {name: curve.grid for name, curve in all_curves(model, X).items()}
    floats = as_floats(X)
    lines = {}

    def brute():
        for name, grid in grids.items():
            result = scikit_learn(model, floats, {name: grid}, method="brute", kind="individual")
            lines[name] = result.individual[0]

    theirs = seconds(brute, repeats=2)
    for method in methods:
        ours = partial(all_curves, model, X, method=method)
        for name, curve in ours().items():
            np.testing.assert_allclose(curve.ice, lines[name], rtol=0, atol=tolerance)
        suffix = ', method="model"' if method == "model" else ""
        yield Timing(f"ICE, {work}{suffix}", BRUTE, seconds(ours), theirs)


def as_floats(X):
    """Return X as scikit-learn needs it: it refuses integer columns."""
    return X.astype(dict.fromkeys(X.select_dtypes("integer"), float))


def regressor_timings(woodelf):
    X, y, _ = churn_codes()
    model = HistGradientBoostingRegressor(max_iter=200, random_state=0)
    model.fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    X = X[ROWS]
    ours = partial(all_curves, model, X, ice=False)
    curves = ours()
    grids = {name: curve.grid for name, curve in curves.items()}
    longest = max(map(len, grids.values()))
    # woodelf takes one table of points, so shorter grids repeat.
    points = type(X)({name: np.resize(grid, longest) for name, grid in grids.items()})
    for name, grid in grids.items():
        exact = scikit_learn(model, X, {name: grid}, method="brute").average[0]
        np.testing.assert_allclose(curves[name].average, exact, rtol=0, atol=1e-9)

    def recursion():
        for name, grid in grids.items():
            scikit_learn(model, X, {name: grid}, method="recursion")

    with_woodelf = partial(
        woodelf.woodelf_fast_pdp, model, points, X, centered=False, verbose=False
    )
    work = "PD, boosted regressor"
    our_seconds = seconds(ours)
    yield Timing(work, "woodelf-explainer", our_seconds, seconds(with_woodelf))
    yield Timing(work, "scikit-learn, recursion (inexact)", our_seconds, seconds(recursion))


def surface_timing(model, X):
    def ours():
        return pw.PartialDependence(model, X).surface("total_day_minutes", "total_eve_minutes")

    surface = ours()
    floats = as_floats(X)
    results = []
    grids = dict(zip(surface.features, surface.grids, strict=True))
    theirs = seconds(
        lambda: results.append(scikit_learn(model, floats, grids, method="brute")), repeats=1
    )
    np.testing.assert_allclose(surface.average, results[0].average[0], rtol=0, atol=1e-9)
    size = "×".join(map(str, surface.average.shape))
    return Timing(f"One {size} surface, boosted trees", BRUTE, seconds(ours), theirs)


def boosted_models():
    """Yield each library's 200 trees, fitted, with the precision of its predictions."""
    X, y = pw.datasets.load_churn()
    for name, estimator, tolerance in (
        ("scikit-learn", HistGradientBoostingClassifier(max_iter=200, random_state=0), 1e-9),
        ("XGBoost", require("xgboost", "xgboost-cpu").XGBClassifier(n_estimators=200), 1e-5),
        ("LightGBM", require("lightgbm").LGBMClassifier(n_estimators=200, verbose=-1), 1e-9),
    ):
        yield (
            name,
            pipeline(estimator).fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS] == "yes"),
            tolerance,
        )


def timings():
    woodelf = require("woodelf.pdp", "woodelf-explainer")
    X = pw.datasets.load_churn()[0][ROWS]
    yield from ice_timings("100-tree forest", churn("forest")[0], X, 1e-9, ["auto", "model"])
    for name, model, tolerance in boosted_models():
        yield from ice_timings(f"200 boosted trees ({name})", model, X, tolerance, ["auto"])
    yield from regressor_timings(woodelf)
    yield surface_timing(churn("boosted")[0], X)


def run():
    print_timings(timings())
