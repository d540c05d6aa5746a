"""Permutation importance beside scikit-learn's, and curves of fold models.

Times are CPU seconds on the 1,667 held-out churn rows, behind a one-hot and scaling Pipeline. Ours
includes constructing the engine. scikit-learn makes five repeats. An error is the root mean square,
over the 19 features, of the distance from the mean over every permutation: for trees, our value
with no sampling; for the network, our value with 64 donors a row. Memory is the peak of Python's
and NumPy's allocations.
"""

import time
import tracemalloc
import warnings
from copy import deepcopy
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.base import clone
from sklearn.inspection import permutation_importance

import pdlime_widgets as pw
from benchmarks.measure import duration, print_table, require
from benchmarks.scale import MEGABYTE, dense
from pdlime_widgets.analyses.dependence import permutation
from tests.fitted import TRAINING_ROWS, churn, pipeline


def cpu_seconds(work, repeats=3):
    """Return the shortest CPU time of several runs, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def megabytes(work):
    tracemalloc.start()
    try:
        work()
        return f"{tracemalloc.get_traced_memory()[1] / MEGABYTE:.0f} MB"
    finally:
        tracemalloc.stop()


def ours(model, X, y):
    frame = pw.PartialDependence(model, X, y=y, progress=False).importance("loss")
    return frame.set_index("feature").importance[X.columns].to_numpy()


def theirs(model, X, y, scoring="neg_log_loss"):
    return permutation_importance(model, X, y, scoring=scoring, random_state=0).importances_mean


def churn_models():
    X, y = pw.datasets.load_churn()
    boosters = {
        "LightGBM": require("lightgbm").LGBMClassifier(verbose=-1, n_jobs=1),
        "XGBoost": require("xgboost").XGBClassifier(n_jobs=1),
    }
    training, held_out, y = slice(TRAINING_ROWS), slice(TRAINING_ROWS, None), y == "yes"
    for name, booster in boosters.items():
        yield name, pipeline(booster).fit(X[training], y[training]), X[held_out], y[held_out]
    yield "Histogram booster", *churn("boosted")
    yield "Random forest", *churn("forest")
    yield "Network (a black box)", *churn("net")


def beside_scikit_learn():
    for name, *problem in churn_models():
        our_time, our_values = cpu_seconds(partial(ours, *problem), 5)
        their_time, their_values = cpu_seconds(partial(theirs, *problem), 2)
        with patch.multiple(permutation, _EXACT_PAIRS=10**12, _DRAWS=64):
            exact = ours(*problem)
        errors = (f"{np.sqrt(np.mean((v - exact) ** 2)):.5f}" for v in (our_values, their_values))
        yield (
            name,
            duration(our_time),
            duration(their_time),
            f"{their_time / our_time:.1f}×",
            *errors,
        )


def ten_times_the_rows():
    for n_rows in (10_000, 100_000):
        problem = dense("trees", n_rows)
        work, peer = partial(ours, *problem), partial(theirs, *problem, "neg_mean_squared_error")
        our_time, their_time = cpu_seconds(work)[0], cpu_seconds(peer, 1)[0]
        speedup = f"{their_time / our_time:.1f}×"
        yield f"{n_rows:,}", duration(our_time), duration(their_time), speedup, megabytes(work)


def all_curves(models, X):
    pw.PartialDependence(models, X, progress=False).curves()


def by_number_of_folds():
    model, X, y = churn("light")
    fitted = [clone(model).fit(X.drop(X.index[k::5]), y.drop(y.index[k::5])) for k in range(5)]
    for n_models in (1, 5, 25, 125):
        # Copies share no fitted steps, which would be run only once.
        work = partial(all_curves, [deepcopy(fitted[k % 5]) for k in range(n_models)], X)
        taken = cpu_seconds(work, 2)[0]
        yield n_models, duration(taken), duration(taken / n_models), megabytes(work)


def run():
    warnings.filterwarnings("ignore", ".* is computed from ")  # scikit-learn ignores this too.
    header = "Model", "Ours", "scikit-learn", "Speed-up", "Our error", "Its error"
    print_table(header, list(beside_scikit_learn()))
    header = "Rows × 20 features, 100 boosted trees", "Ours", "scikit-learn", "Speed-up", "Memory"
    print_table(header, list(ten_times_the_rows()))
    header = "Fold models", "All 19 curves of 600 rows", "For each model", "Memory"
    print_table(header, list(by_number_of_folds()))
