"""Shapley weights on the churn array: the cost of the background, and the speed beside peers.

The first table compares the default background, all of X, with 100 random rows. X is the 1,667
held-out rows, all 5,000 rows, or those repeated ten times. Each time is for constructing an engine
and explaining 500 rows, or 20 rows where the weights are sampled. The spread is a weight's standard
deviation over five seeds, as a root mean square over the rows and features.

In the timings beside peers, both sides have the same 100 background rows.

Exact weights are for 500 held-out rows, from an engine or explainer that already exists, and are
checked against shap's. shapiq needs Python 3.12, and runs with each of its two backends. The table
gives the quickest peer.

Sampled weights are for 8 rows, and for models of only 14 columns, so that the true values can be
enumerated. shap's permutation explainer has its default budget. Our budget rises from 4,096 samples
in steps of 19%, until our root mean square error over ten runs is no larger than shap's.
"""

import itertools
import sys
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdlime_widgets as pw
from benchmarks.measure import (
    Timing,
    churn_codes,
    duration,
    print_table,
    print_timings,
    require,
    seconds,
)
from tests.definitions import shapley_by_loop
from tests.fitted import TRAINING_ROWS

ROWS, SAMPLED_ROWS, COLUMNS, RUNS, SEEDS = 500, 8, 14, 10, 5
OFF_THRESHOLDS = 0.002
"""A shift that takes the data, which has two decimals, off the thresholds between its values."""
quick_seconds = partial(seconds, repeats=2, at_least=2.0)


def engine_and_shap(model, background, response):
    """Return our engine, and a function that gives shap's values against the same background."""
    peer = require("shap").TreeExplainer(model, background, feature_perturbation="interventional")
    options = {"kernel": "shapley", "background": background, "response": response}
    engine = pw.TabularLime(model, background, **options)
    return engine, partial(peer.shap_values, check_additivity=False)


def exact_timing(work, model, background, rows, response):
    # shap rounds thresholds to float32, and so sends a value that lies on one the other way.
    engine, explain = engine_and_shap(model, background + OFF_THRESHOLDS, response)
    checked = rows[:20] + OFF_THRESHOLDS
    expected = explain(checked)
    expected = expected[..., 1] if expected.ndim == 3 else expected
    np.testing.assert_allclose(engine.summarize(checked).weights, expected, atol=1e-6)
    engine, explain = engine_and_shap(model, background, response)
    times = {"shap": quick_seconds(lambda: explain(rows))}
    if sys.version_info >= (3, 12):
        for backend in ("shapiq", "woodelf"):
            options = {"mode": "interventional", "class_index": 1, "backend": backend}
            other = require("shapiq").TreeExplainer(model, reference_dataset=background, **options)
            times[f"shapiq ({backend})"] = quick_seconds(partial(other.explain_X, rows))
    print(f"{work}: {', '.join(f'{k} {duration(t)}' for k, t in times.items())}")
    quickest = min(times, key=times.get)
    return Timing(work, quickest, quick_seconds(lambda: engine.summarize(rows)), times[quickest])


def enumerated(predict, row, background):
    """Return a row's Shapley values from their definition, by scoring every subset."""
    kept = np.arange(2**COLUMNS)[:, None] >> np.arange(COLUMNS) & 1 == 1
    means = np.mean([predict(np.where(kept, row, other)) for other in background], axis=0)
    return shapley_by_loop(lambda players: means[sum(1 << j for j in players)], COLUMNS)


def sampled_timing(work, model, background, rows, errors):
    """Time both sides at equal accuracy, and append their errors to ``errors``."""

    def predict(X):
        return model.predict_proba(X)[:, 1]

    def error(weights):
        return float(np.sqrt(np.mean((np.asarray(weights) - exact) ** 2)))

    exact = np.array([enumerated(predict, row, background) for row in rows])
    peer = require("shap").PermutationExplainer(predict, background, seed=0)
    theirs = error([peer(rows, silent=True).values for _ in range(RUNS)])
    for step in itertools.count():
        n_samples = round(4096 * 2 ** (step / 4))
        options = {"kernel": "shapley", "background": background, "n_samples": n_samples}
        engines = [
            pw.TabularLime(model, background, random_state=seed, **options) for seed in range(RUNS)
        ]
        if (ours := error([engine.summarize(rows).weights for engine in engines])) <= theirs:
            break
    engine = engines[0]
    errors.append((work, f"{ours:.1e}", f"{theirs:.1e}"))
    times = (
        quick_seconds(lambda: engine.summarize(rows)),
        quick_seconds(lambda: peer(rows, silent=True)),
    )
    return Timing(work, "shap", *times)


def background_row(work, model, X, n_rows, response):
    def weights(background, seed=0):
        options = {"background": background, "response": response, "random_state": seed}
        engine = pw.TabularLime(model, X, kernel="shapley", progress=False, **options)
        return engine.summarize(range(n_rows)).weights.to_numpy()

    def spread(background):
        runs = np.array([weights(background, seed) for seed in range(SEEDS)])
        return f"{np.sqrt((runs - runs[0]).var(axis=0, ddof=1).mean()):.2g}"

    times = (duration(quick_seconds(partial(weights, background))) for background in (None, 100))
    return work, f"{len(X):,}", *times, spread(None), spread(100)


def print_backgrounds(forest, booster, X):
    long = np.tile(X, (10, 1))
    rows = [
        background_row(work, model, table, ROWS, response)
        for work, model, response in (("Forest", forest, "auto"), ("Boosted raw", booster, "raw"))
        for table in (X[TRAINING_ROWS:], X, long)
    ]
    rows.append(background_row("Boosted probability", booster, X, 20, "auto"))
    print_table(("Model", "Rows of X", "All of X", "100 rows", "Spread", "With 100 rows"), rows)


def run():
    boosted = partial(require("lightgbm").LGBMClassifier, verbose=-1, random_state=0)
    X, y, _ = churn_codes()
    X, y = X.to_numpy(), y[:TRAINING_ROWS]
    training, rows = X[:TRAINING_ROWS], X[TRAINING_ROWS:][:ROWS]
    forest = RandomForestClassifier(100, random_state=0).fit(training, y)
    booster = boosted().fit(training, y)
    print_backgrounds(forest, booster, X)
    timings = [
        exact_timing("Exact, forest", forest, training[:100], rows, "auto"),
        exact_timing("Exact, boosted raw score", booster, training[:100], rows, "raw"),
    ]
    columns = np.sort(np.argsort(forest.feature_importances_)[-COLUMNS:])
    training, rows = training[:, columns], rows[:SAMPLED_ROWS, columns]
    net = make_pipeline(
        StandardScaler(), MLPClassifier((64, 32), max_iter=400, tol=1e-3, random_state=0)
    )
    errors = []
    for work, model in (("Sampled, neural net", net), ("Sampled, boosted probability", boosted())):
        timings.append(sampled_timing(work, model.fit(training, y), training[:100], rows, errors))
    print_table(("Work", "Our error", "shap's"), errors)
    print_timings(timings)
