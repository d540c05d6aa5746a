"""Shapley weights on the churn array.

Baseline: what the default background, all of X, costs and gains beside 100 random rows. X is the
1,667 held-out rows, all 5,000, or those ten times over. A time is for a new engine and 500 rows
(20 where the weights come from subsets). The spread is a weight's standard deviation over five
seeds, as a root mean square over the rows and features.

The races have the same 100 background rows on both sides.

Exact: 500 held-out rows, from an engine or explainer that exists, and checked against shap's.
shapiq's interventional explainer needs Python 3.12, and runs with each of its two backends. The
quickest peer is the one to beat.

Sampled: models of 14 of the columns, so that all subsets can be enumerated for 8 rows. shap's
permutation explainer has its default budget. Ours has the fewest samples, from 4,096 in steps of
19%, whose root mean square error against enumeration is no larger. Each error is over ten runs.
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
    Race,
    churn_codes,
    duration,
    print_races,
    print_table,
    require,
    seconds,
)
from tests.definitions import shapley_by_loop
from tests.fitted import TRAINING_ROWS

ROWS, SAMPLED_ROWS, COLUMNS, RUNS, SEEDS = 500, 8, 14, 10, 5
OFF_THRESHOLDS = 0.002
"""The data has two decimals, and a threshold lies halfway between two of its values."""
briefly = partial(seconds, repeats=2, at_least=2.0)


def both_sides(model, background, response):
    peer = require("shap").TreeExplainer(model, background, feature_perturbation="interventional")
    options = {"kernel": "shapley", "background": background, "response": response}
    engine = pw.TabularLime(model, background, **options)
    return engine, partial(peer.shap_values, check_additivity=False)


def exact_race(work, model, background, rows, response):
    # shap rounds thresholds to float32, and so sends a value that lies on one the other way.
    engine, explain = both_sides(model, background + OFF_THRESHOLDS, response)
    checked = rows[:20] + OFF_THRESHOLDS
    expected = explain(checked)
    expected = expected[..., 1] if expected.ndim == 3 else expected
    np.testing.assert_allclose(engine.summarize(checked).weights, expected, atol=1e-6)
    engine, explain = both_sides(model, background, response)
    times = {"shap": briefly(lambda: explain(rows))}
    if sys.version_info >= (3, 12):
        for backend in ("shapiq", "woodelf"):
            options = {"mode": "interventional", "class_index": 1, "backend": backend}
            other = require("shapiq").TreeExplainer(model, reference_dataset=background, **options)
            times[f"shapiq ({backend})"] = briefly(partial(other.explain_X, rows))
    print(f"{work}: {', '.join(f'{k} {duration(t)}' for k, t in times.items())}")
    quicker = min(times, key=times.get)
    return Race(work, quicker, briefly(lambda: engine.summarize(rows)), times[quicker], 8)


def enumerated(predict, row, background):
    kept = np.arange(2**COLUMNS)[:, None] >> np.arange(COLUMNS) & 1 == 1
    means = np.mean([predict(np.where(kept, row, other)) for other in background], axis=0)
    return shapley_by_loop(lambda players: means[sum(1 << j for j in players)], COLUMNS)


def sampled_race(work, model, background, rows, errors):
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
        if (ours := error([one.summarize(rows).weights for one in engines])) <= theirs:
            break
    engine = engines[0]
    errors.append((work, f"{ours:.1e}", f"{theirs:.1e}"))
    times = briefly(lambda: engine.summarize(rows)), briefly(lambda: peer(rows, silent=True))
    return Race(work, "shap", *times, 3)


def baseline_row(work, model, X, n_rows, response):
    def weights(background, seed=0):
        options = {"background": background, "response": response, "random_state": seed}
        engine = pw.TabularLime(model, X, kernel="shapley", progress=False, **options)
        return engine.summarize(range(n_rows)).matrix

    def spread(background):
        runs = np.array([weights(background, seed) for seed in range(SEEDS)])
        return f"{np.sqrt((runs - runs[0]).var(axis=0, ddof=1).mean()):.2g}"

    times = (duration(briefly(partial(weights, background))) for background in (None, 100))
    return work, f"{len(X):,}", *times, spread(None), spread(100)


def print_baselines(forest, booster, X):
    long = np.tile(X, (10, 1))
    rows = [
        baseline_row(work, model, table, ROWS, response)
        for work, model, response in (("Forest", forest, "auto"), ("Boosted raw", booster, "raw"))
        for table in (X[TRAINING_ROWS:], X, long)
    ]
    rows.append(baseline_row("Boosted probability", booster, X, 20, "auto"))
    print_table(("Model", "Rows of X", "All of X", "100 rows", "Spread", "With 100 rows"), rows)


def run():
    boosted = partial(require("lightgbm").LGBMClassifier, verbose=-1, random_state=0)
    X, y, _ = churn_codes()
    X, y, errors = X.to_numpy(), y[:TRAINING_ROWS], []
    training, rows = X[:TRAINING_ROWS], X[TRAINING_ROWS:][:ROWS]
    forest = RandomForestClassifier(100, random_state=0).fit(training, y)
    booster = boosted().fit(training, y)
    print_baselines(forest, booster, X)
    races = [
        exact_race("Exact, forest", forest, training[:100], rows, "auto"),
        exact_race("Exact, boosted raw score", booster, training[:100], rows, "raw"),
    ]
    columns = np.sort(np.argsort(forest.feature_importances_)[-COLUMNS:])
    training, rows = training[:, columns], rows[:SAMPLED_ROWS, columns]
    net = make_pipeline(
        StandardScaler(), MLPClassifier((64, 32), max_iter=400, tol=1e-3, random_state=0)
    )
    for work, model in (("Sampled, neural net", net), ("Sampled, boosted probability", boosted())):
        races.append(sampled_race(work, model.fit(training, y), training[:100], rows, errors))
    print_table(("Work", "Our error", "shap's"), errors)
    return print_races(races)
